"""Zernike moments and Fourier descriptors of a silhouette, for the light field descriptor.

Zernike moments are linear combinations of geometric moments (the integrals of x^p y^q), which have
a closed form over each horizontal run of pixels. The Fourier descriptors are the spectrum of the
outer contour's distance from the centroid.
"""

from collections.abc import Iterable
from itertools import product
from math import factorial

import numpy as np

from partsight.core.arrays import ComplexArray, FloatArray, IntArray, UInt8Array, jit_compile
from partsight.rendering import simd
from partsight.rendering.simd import LANE_COUNT, TRUE_LANE_COUNTS, TRUE_LANE_INDICES

_MAX_ZERNIKE_ORDER = 10
_ORDER_COUNT = _MAX_ZERNIKE_ORDER + 1
_FOURIER_TERM_COUNT = 10
_CONTOUR_SAMPLE_COUNT = 128
_MAX_MAGNITUDE = 0.7  # quantised to 255; the few larger magnitudes are clipped

# The (row, column) offsets of a pixel's 8 neighbours, clockwise. Odd directions are diagonal.
_NEIGHBOUR_OFFSETS = np.array(
    [(0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1)]
)
_RIGHT = 0
_LEFT = 4
_STEP_LENGTHS = np.linalg.norm(_NEIGHBOUR_OFFSETS, axis=1)


def _build_zernike_coefficients() -> ComplexArray:
    """Return (35, 11, 11) coefficients that convert geometric moments to Zernike moments."""
    polynomials = []
    for n, m in product(range(_ORDER_COUNT), repeat=2):
        if m > n or (n - m) % 2 or n == 1:  # order 1 is zero about the centroid
            continue
        coefficients = np.zeros((_ORDER_COUNT, _ORDER_COUNT), complex)
        for s in range((n - m) // 2 + 1):
            z_exponent = (n - m) // 2 - s
            conjugate_exponent = (n + m) // 2 - s
            denominator = factorial(s) * factorial(z_exponent) * factorial(conjugate_exponent)
            radial_coefficient = (-1) ** s * factorial(n - s) / denominator
            # Expand (x + iy)^z_exponent (x - iy)^conjugate_exponent in descending powers of x.
            roots = [-1j] * z_exponent + [1j] * conjugate_exponent
            expansion = np.atleast_1d(np.poly(roots))
            y_exponents = np.arange(len(expansion))
            coefficients[y_exponents[::-1], y_exponents] += radial_coefficient * expansion
        polynomials.append(coefficients * (n + 1) / np.pi / (2 if n == 0 else 1))
    return np.array(polynomials)


# (121, 70), with real and imaginary parts in alternating columns: a real product is twice as fast.
_ZERNIKE_MATRIX = _build_zernike_coefficients().reshape(-1, _ORDER_COUNT**2).T.copy().view(float)


def compute_silhouette_descriptors(silhouettes: Iterable[UInt8Array]) -> UInt8Array:
    """Return (n, 45) quantised magnitudes: 35 Zernike moments, then 10 Fourier descriptors.

    They are invariant to translation, rotation and scale. Each of the n `silhouettes` is
    (size, size), with `size` a multiple of 8: 255 on the part, and 0 elsewhere and on its border.
    """
    measurements = [_measure_silhouette(image) for image in silhouettes]
    geometric_moments = np.array([moments.ravel() for moments, _ in measurements])
    contour_radii = np.array([radii for _, radii in measurements])

    zernike = abs((geometric_moments @ _ZERNIKE_MATRIX).view(np.complex128))
    spectrum = abs(np.fft.rfft(contour_radii))
    fourier = spectrum[:, 1 : _FOURIER_TERM_COUNT + 1] / np.maximum(spectrum[:, :1], 1e-9)
    magnitudes = np.hstack([zernike, fourier]) / _MAX_MAGNITUDE
    return np.asarray(np.rint(255 * np.minimum(magnitudes, 1)), np.uint8)


def _measure_silhouette(image: UInt8Array) -> tuple[FloatArray, FloatArray]:
    """Return the (11, 11) geometric moments and the (128,) contour radii in pixels.

    The moments are those of the silhouette centred on its centroid and scaled into the unit circle.
    The radii are distances from the centroid to the outer contour, evenly spaced in arc length.
    """
    size = len(image)
    pixels = image.ravel()
    moments = np.zeros((_ORDER_COUNT, _ORDER_COUNT))
    contour_radii = np.zeros(_CONTOUR_SAMPLE_COUNT)
    transitions = np.empty(len(pixels), np.int32)
    # Each run is the start and the exclusive end of consecutive foreground `pixels`.
    runs = transitions[: _find_transitions(pixels, transitions)].reshape(-1, 2)
    if len(runs):
        centroid, radius, contour_start = _locate_silhouette(runs, size)
        _integrate_runs(runs, size, centroid, radius, moments)
        # Tracing visits a pixel at most once per side that borders the background.
        contour = np.empty((2 * len(pixels), 2))
        point_count = _trace_contour(pixels, size, contour_start, centroid, contour)
        _resample_contour(contour[:point_count], contour_radii)
    return moments, contour_radii


@jit_compile
def _find_transitions(pixels: UInt8Array, transitions: IntArray) -> int:
    """Write the indices of the `pixels` that differ from their predecessor; return their count."""
    transition_count = 0
    for index in range(LANE_COUNT, len(pixels), LANE_COUNT):  # the first pixels are on the border
        bits = simd.pack_bits(simd.load(pixels, index) != simd.load(pixels, index - 1))
        if bits:
            indices = simd.load(TRUE_LANE_INDICES, (bits, 0)) + index
            simd.store(transitions, transition_count, indices)
            transition_count += TRUE_LANE_COUNTS[bits]
    return transition_count


@simd.inline
def _decode_run(runs: IntArray, run: int, size: int) -> tuple[int, float, float]:
    """Return the row of a run, and the x of its left and right pixel borders."""
    row = runs[run, 0] // size
    return row, runs[run, 0] - row * size - 0.5, runs[run, 1] - row * size - 0.5


@jit_compile
def _locate_silhouette(
    runs: IntArray, size: int
) -> tuple[tuple[float, float], float, tuple[int, int]]:
    """Return the centroid (x, y), the largest distance from it, and where to start the contour.

    The contour starts at the flat index of the farthest pixel, which is never on a hole's contour,
    with the direction of one of its background neighbours.
    """
    area = x_sum = y_sum = 0.0
    for run in range(len(runs)):
        row, left, right = _decode_run(runs, run, size)
        area += right - left
        x_sum += right * right - left * left
        y_sum += (right - left) * row
    centroid_x, centroid_y = x_sum / (2 * area), y_sum / area

    max_squared_radius = 0.0
    contour_start = (0, 0)
    for run in range(len(runs)):
        row, left, right = _decode_run(runs, run, size)
        is_left_end = centroid_x - left > right - centroid_x
        x = centroid_x - left if is_left_end else right - centroid_x
        y = row - centroid_y
        if x * x + y * y > max_squared_radius:
            max_squared_radius = x * x + y * y
            first_pixel, last_pixel = int(runs[run, 0]), int(runs[run, 1]) - 1
            contour_start = (first_pixel, _LEFT) if is_left_end else (last_pixel, _RIGHT)
    return (centroid_x, centroid_y), np.sqrt(max_squared_radius), contour_start


@jit_compile
def _integrate_runs(
    runs: IntArray, size: int, centroid: tuple[float, float], radius: float, moments: FloatArray
) -> None:
    """Add the integral of x^p y^q over `runs` to `moments[p, q]`, for p + q up to 10.

    Coordinates are relative to `centroid`, in units of `radius`.
    """
    scale = 1 / radius
    for run in range(len(runs)):
        row, left, right = _decode_run(runs, run, size)
        left, right = (left - centroid[0]) * scale, (right - centroid[0]) * scale
        y = (row - centroid[1]) * scale
        left_power, right_power = left, right
        for p in range(_ORDER_COUNT):
            x_integral = (right_power - left_power) * (scale / (p + 1))
            y_power = 1.0
            for q in range(_ORDER_COUNT - p):
                moments[p, q] += x_integral * y_power
                y_power *= y
            left_power *= left
            right_power *= right


@jit_compile
def _trace_contour(
    pixels: UInt8Array,
    size: int,
    start: tuple[int, int],
    centroid: tuple[float, float],
    contour: FloatArray,
) -> int:
    """Write `contour` rows of arc length and distance from `centroid`; return the row count.

    Moore-neighbour tracing begins at `start`, from `_locate_silhouette`, and stops when it would
    repeat its first move. `pixels` is the flattened (size, size) image.
    """
    index, background_direction = start
    x, y = index % size - centroid[0], index // size - centroid[1]
    arc_length = 0.0
    first_direction = -1
    for point in range(len(contour)):
        contour[point, 0] = arc_length
        contour[point, 1] = np.sqrt(x * x + y * y)
        for offset in range(1, 8):
            direction = (background_direction + offset) & 7
            step = _NEIGHBOUR_OFFSETS[direction, 0] * size + _NEIGHBOUR_OFFSETS[direction, 1]
            if pixels[np.uint64(index + step)]:
                break
        else:  # an isolated pixel
            break
        if index == start[0] and direction == first_direction:
            break
        if point == 0:
            first_direction = direction
        index += step
        y += _NEIGHBOUR_OFFSETS[direction, 0]
        x += _NEIGHBOUR_OFFSETS[direction, 1]
        arc_length += _STEP_LENGTHS[direction]
        # The last background pixel tested, as seen from the new position.
        background_direction = (direction + 6 - (direction & 1)) & 7
    return point + 1


@jit_compile
def _resample_contour(contour: FloatArray, radii: FloatArray) -> None:
    """Write `radii`: the distances in `contour`, interpolated at evenly spaced arc lengths."""
    if len(contour) == 1:  # an isolated pixel has a constant radius, so its spectrum is 0
        return
    point = 0
    for sample in range(len(radii)):
        arc_length = sample * contour[-1, 0] / len(radii)
        while contour[point + 1, 0] <= arc_length:
            point += 1
        start, end = contour[point], contour[point + 1]
        slope = (end[1] - start[1]) / (end[0] - start[0])
        radii[sample] = start[1] + slope * (arc_length - start[0])
