"""Generated bars, sections, keys, bearings and gears, as lists of bodies or single bodies."""

import numpy as np
import trimesh
from manifold3d import CrossSection, JoinType, Manifold

from partsight.geometry.mesh import TriangleMesh
from partsight.standard_parts.recognition import identify_part, measure_families
from tests.shapes import build_part, transform_randomly

INCH = 25.4


def load_in_random_pose(model, scale=1.0, seed=0):
    """Return the aligned mesh of a body or a list of bodies, as read from a binary STL file."""
    meshes = [body.to_mesh64() for body in (model if isinstance(model, list) else [model])]
    combined = trimesh.util.concatenate(
        [
            trimesh.Trimesh(np.array(mesh.vert_properties), np.array(mesh.tri_verts))
            for mesh in meshes
        ]
    )
    aligned, radius = build_part(transform_randomly(combined, seed, scale)).scaled_mesh
    return TriangleMesh(aligned.vertices * radius, aligned.faces)


def identify_model(model, seed=0):
    """Return the identification of a model that is known to be in millimetres."""
    measurements = measure_families(load_in_random_pose(model, seed=seed))
    return identify_part(measurements, 1.0, is_unit_assumed=False).identification


def build_polygon(points):
    return CrossSection.even_odd([np.array(points, float)])


def build_cylinder(diameter, length, side_count=32, chamfer=0.0):
    body = Manifold.cylinder(length - 2 * chamfer, diameter / 2, -1, side_count, center=True)
    core = Manifold.cylinder(length, diameter / 2 - chamfer, -1, side_count, center=True)
    return Manifold.batch_hull([body, core]) if chamfer else body


def build_box(*extents):
    return Manifold.cube(extents, center=True)


def build_rounded_rectangle(width, height, radius, side_count=32):
    if not radius:
        return CrossSection.square((width, height), center=True)
    corner = CrossSection.circle(radius, side_count)
    x, y = width / 2 - radius, height / 2 - radius
    offsets = [(x, y), (-x, y), (x, -y), (-x, -y)]
    return CrossSection.batch_hull([corner.translate(offset) for offset in offsets])


def build_round_tube(diameter, wall, length, side_count=32):
    bore = build_cylinder(diameter - 2 * wall, 2 * length, side_count)
    return build_cylinder(diameter, length, side_count) - bore


def build_rectangular_tube(width, height, wall, length, radius=0.0, side_count=32):
    outer = build_rounded_rectangle(width, height, radius, side_count)
    inner_radius = max(radius - wall, 0)
    inner = build_rounded_rectangle(width - 2 * wall, height - 2 * wall, inner_radius, side_count)
    return (outer - inner).extrude(length)


def build_section(kind, height, width, web, flange, length, radius=0.0, slope=0.0, side_count=32):
    """Return an `angle`, `channel`, `tee` or `i_beam`, with a root `radius` and flange `slope`."""
    is_centred = kind in ("tee", "i_beam")
    reach = width / 2 if is_centred else width
    web_edge = web / 2 if is_centred else web
    web_height = height / 2 if kind in ("channel", "i_beam") else height
    toe = flange - slope * reach / 2
    root = toe + slope * (reach - web_edge)
    points = [(0, 0), (reach, 0), (reach, toe), (web_edge, root), (web_edge, web_height)]
    section = build_polygon([*points, (0, web_height)])
    if is_centred:
        section = _join_with_mirror_image(section, (1, 0))
    if kind in ("channel", "i_beam"):
        section = _join_with_mirror_image(section.translate((0, -web_height)), (0, 1))
    if radius:
        section = section.offset(radius, JoinType.Miter).offset(-radius, quality=side_count)
    return section.extrude(length)


def _join_with_mirror_image(section, normal):
    """Return the union of `section` and its reflection, which overlap slightly at the mirror."""
    shifted = section.translate(np.multiply(normal, (-1e-4, 1e-4)))
    return (shifted + shifted.mirror(normal)).simplify(1e-3)


def build_round_ended_key(width, height, length, side_count=32):
    return build_rounded_rectangle(length, width, width / 2, side_count).extrude(height)


def build_woodruff_key(width, height, diameter, side_count=48):
    band = CrossSection.square((diameter, height)).translate((-diameter / 2, -diameter / 2))
    return (CrossSection.circle(diameter / 2, side_count) ^ band).extrude(width)


def build_ring(inner_diameter, outer_diameter, width, side_count=32, offset=0.0):
    wall = (outer_diameter - inner_diameter) / 2
    return build_round_tube(outer_diameter, wall, width, side_count).translate((0, 0, offset))


def build_shielded_bearing(bore, diameter, width, side_count=32, flange_diameter=None):
    thickness = diameter - bore
    body = build_ring(bore, diameter, width, side_count)
    if flange_diameter:
        body += build_ring(diameter * 0.95, flange_diameter, width / 4, side_count, width * 3 / 8)
    recess = build_ring(bore + thickness / 4, diameter - thickness / 4, width / 10, side_count)
    return body - recess.translate((0, 0, width / 2)) - recess.translate((0, 0, -width / 2))


def build_balls(pitch_diameter, ball_diameter, ball_count):
    ball = Manifold.sphere(ball_diameter / 2, 12).translate((pitch_diameter / 2, 0, 0))
    return [ball.rotate((0, 0, 360 * index / ball_count)) for index in range(ball_count)]


def build_open_bearing(bore, diameter, width, side_count=32, ball_count=7):
    """Return the rings, the cage and the balls as separate bodies."""
    pitch_diameter, ball_diameter = (
        (bore + diameter) / 2,
        min(0.28 * (diameter - bore), width * 0.7),
    )
    raceway = CrossSection.circle(0.52 * ball_diameter, 16).translate((pitch_diameter / 2, 0))
    gap = 0.6 * ball_diameter
    rings = build_ring(bore, diameter, width, side_count) - raceway.revolve(side_count)
    rings -= build_ring(pitch_diameter - gap, pitch_diameter + gap, 2 * width, side_count)
    cage = build_ring(pitch_diameter - gap / 2, pitch_diameter + gap / 2, gap / 3, side_count)
    return [rings, cage, *build_balls(pitch_diameter, ball_diameter, ball_count)]


def build_thrust_bearing(bore, diameter, width, side_count=32):
    return [
        build_ring(bore, diameter, 0.3 * width, side_count, 0.35 * width),
        build_ring(bore + 1, diameter, 0.3 * width, side_count, -0.35 * width),
        *build_balls((bore + diameter) / 2, 0.45 * width, 9),
    ]


def build_linear_bearing(bore, diameter, length, side_count=32):
    groove = build_ring(0.95 * diameter, 2 * diameter, length / 22, side_count)
    body = build_ring(bore, diameter, length, side_count)
    return body - groove.translate((0, 0, length / 3)) - groove.translate((0, 0, -length / 3))


def build_toothed_outline(tooth_count, radii, half_angles):
    """Return an outline whose teeth span twice `half_angles` at the ascending `radii`."""
    flank = np.multiply(radii, np.exp(-1j * np.asarray(half_angles)))
    tooth = np.concatenate([flank, flank[::-1].conj()])
    points = np.outer(np.exp(2j * np.pi * np.arange(tooth_count) / tooth_count), tooth).ravel()
    return build_polygon(np.column_stack([points.real, points.imag]))


def build_gear_outline(module, tooth_count, pressure_angle=20, flank_point_count=6, depth=2.25):
    """Return involute teeth of `depth` modules, with radial flanks below the base circle."""
    pitch_radius = module * tooth_count / 2
    addendum = module * depth / 2.25
    radii = pitch_radius + addendum * np.linspace(-1.25, 1, flank_point_count)
    base_radius = pitch_radius * np.cos(np.radians(pressure_angle))
    angles = np.arccos(np.minimum(base_radius / np.append(radii, pitch_radius), 1))
    involutes = np.tan(angles) - angles
    half_angles = np.pi / (2 * tooth_count) + involutes[-1] - involutes[:-1]
    return build_toothed_outline(tooth_count, radii, half_angles)


def build_gear(outline, face_width, has_hub=False, twist_degrees=0, scale_top=1.0):
    """Return an extruded `outline` with a bore and a keyway, and optionally a drilled hub."""
    diameter = 2 * outline.bounds()[2]
    gear = outline.extrude(face_width, 6 if twist_degrees else 0, twist_degrees, (scale_top,) * 2)
    if has_hub:
        hub = build_cylinder(0.6 * diameter, 1.5 * face_width)
        hole = build_cylinder(face_width / 3, diameter, 16).rotate((90, 0, 0))
        hub -= hole.translate((0, diameter / 2, -face_width / 3))
        gear += hub.translate((0, 0, -face_width / 2))
    keyway = build_box(diameter / 6, diameter / 14, 9 * face_width).translate((diameter / 12, 0, 0))
    return gear - build_cylinder(diameter / 4, 9 * face_width) - keyway


def build_sprocket_outline(pitch, tooth_count):
    """Return an ANSI roller chain sprocket: roller seats, and flanks about the adjacent roller."""
    pitch_radius = pitch / 2 / np.sin(np.pi / tooth_count)
    outline = CrossSection.circle(
        pitch * (0.3 + 0.5 / np.tan(np.pi / tooth_count)), 8 * tooth_count
    )
    roller = CrossSection.circle(0.315 * pitch, 16)
    gap = CrossSection.batch_hull([roller, roller.scale((1.9, 1.9)).translate((0.6 * pitch, 0))])
    for index in range(tooth_count):
        outline -= gap.translate((pitch_radius, 0)).rotate(360 * index / tooth_count)
    return outline
