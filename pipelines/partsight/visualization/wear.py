"""Wear maps: a model coloured by the signed depth of a scan below its surface."""

import numpy as np
from matplotlib import colormaps
from PIL import Image
from scipy.spatial import KDTree

from partsight.geometry.mesh import TriangleMesh
from partsight.rendering.technical_views import render_corner_previews
from partsight.scans.wear import WearMap

_COLOURMAP = colormaps["RdYlBu_r"]
_UNSCANNED_COLOUR = (0.62, 0.62, 0.62)
_MIN_COLOUR_LIMIT_MM = 0.01


def compute_colour_limit_mm(wear: WearMap) -> float:
    """Return the absolute depth at the ends of the colour scale, set so that noise stays pale."""
    max_depth_mm = float(abs(wear.depths_mm).max())
    return max(max_depth_mm, 2 * wear.uncertainty_mm, _MIN_COLOUR_LIMIT_MM)


def render_wear_views(aligned: TriangleMesh, wear: WearMap) -> list[Image.Image]:
    """Return four corner views: red where material is missing, blue if added, gray if unscanned."""
    tree = KDTree(wear.points)
    # A pixel counts as unscanned if it is farther from any scan point than the point spacing
    # explains. The spacing is the distance to the fifth neighbour, on a sample of the points.
    spacings = tree.query(wear.points[:1000], 6)[0][:, -1]
    max_distance = 1.5 * np.quantile(spacings, 0.9)

    point_colours = _COLOURMAP(0.5 + wear.depths_mm / compute_colour_limit_mm(wear) / 2)[:, :3]
    # The tree returns the index `len(wear.points)` where no point is within `max_distance`.
    colours = np.vstack([point_colours, _UNSCANNED_COLOUR])

    images = []
    for grayscale, mask, surface_points in render_corner_previews(aligned):
        nearest_indices = tree.query(surface_points, distance_upper_bound=max_distance)[1]
        brightness = np.minimum(0.15 + 1.1 * grayscale[mask], 1)
        pixels = np.ones((*grayscale.shape, 3))
        pixels[mask] = colours[nearest_indices] * brightness[:, None]
        images.append(Image.fromarray((pixels * 255).astype(np.uint8)))
    return images


def render_colour_bar(width: int, height: int) -> Image.Image:
    """Return the colour scale, from added material at the top to missing material at the bottom."""
    column = _COLOURMAP(np.linspace(0, 1, height), bytes=True)[:, None, :3]
    return Image.fromarray(column.repeat(width, axis=1))
