"""Simulated scans of trimesh meshes, for the tests in this package."""

import numpy as np

from partsight.scans.simulator import Damage, simulate
from tests.shapes import build_part


def simulate_scan(mesh, damage=None, seed=0):
    """Return a (4000, 3) scan of `mesh`, with the default `Damage` unless one is passed."""
    return simulate(build_part(mesh).mesh, 4000, damage or Damage(), np.random.default_rng(seed))


def write_scan(path, mesh, seed=0):
    """Write a scan of `mesh` to the XYZ file `path`, and return `path` as a string."""
    np.savetxt(path, simulate_scan(mesh, seed=seed), "%.5f")
    return str(path)
