"""What matching derives from a single part, so that it is computed once for all of its pairs."""

from collections.abc import Callable
from functools import cached_property

from partsight.core.arrays import FloatArray
from partsight.geometry.exact import ExactGeometry
from partsight.geometry.facets import compute_max_distances
from partsight.geometry.mesh import ScaledMesh
from partsight.geometry.registration import RegistrationMesh
from partsight.geometry.signatures import compute_signature

type ExactGeometryLoader = Callable[[ScaledMesh], ExactGeometry | None]


class PreparedPart:
    """One side of any number of comparisons. A B-rep has a `load_exact`, which takes its mesh."""

    def __init__(self, mesh: ScaledMesh, load_exact: ExactGeometryLoader | None = None) -> None:
        self.mesh = mesh
        self._load_exact = load_exact

    def load_exact_geometry(self) -> ExactGeometry | None:
        return self._load_exact(self.mesh) if self._load_exact else None

    @cached_property
    def registration_mesh(self) -> RegistrationMesh:
        return RegistrationMesh(self.mesh.aligned)

    @cached_property
    def signature(self) -> FloatArray:
        return compute_signature(self.mesh.aligned)

    @cached_property
    def euler_characteristic(self) -> int | None:
        """V - E + F, which each through hole reduces by 2.

        None if it is uninformative: for an open mesh, or if it is odd (a non-manifold mesh).
        """
        mesh = self.registration_mesh.mesh
        characteristic = len(mesh.vertices) - len(mesh.edges) + len(mesh.faces)
        is_closed = not len(mesh.boundary_edges)
        return characteristic if is_closed and characteristic % 2 == 0 else None

    def estimate_signature_uncertainty(self, tolerance: float) -> float:
        """Return how much tessellation may change `signature`: the relative volume error."""
        return 1e-3 + (self._mean_sagitta + tolerance) * self._area_to_volume_ratio

    @cached_property
    def _mean_sagitta(self) -> float:
        areas = self.registration_mesh.mesh.areas
        # A facet error is four times the expected sagitta.
        sagittas = compute_max_distances(self.registration_mesh.facet_errors) / 4
        return float(sagittas @ areas / areas.sum())

    @cached_property
    def _area_to_volume_ratio(self) -> float:
        mesh = self.registration_mesh.mesh
        area = mesh.areas.sum()
        return float(area / max(abs(mesh.signed_volumes.sum()), 1e-3 * area))
