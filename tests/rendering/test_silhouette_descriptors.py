import numpy as np
import pytest
from PIL import Image, ImageDraw

from partsight.rendering.silhouette_descriptors import compute_silhouette_descriptors

ZERNIKE_TERM_COUNT = 35


def compute_polygon_descriptor(vertices, angle=0, scale=100, centre=128):
    """Return the (45,) descriptor of a filled polygon whose `vertices` are complex numbers."""
    points = np.array(vertices) * np.exp(1j * angle) * scale + centre * (1 + 1j)
    image = Image.new("L", (256, 256))
    ImageDraw.Draw(image).polygon([(point.real, point.imag) for point in points], 255)
    return compute_silhouette_descriptors(np.array(image)[None])[0].astype(int)


def test_disc_has_only_rotationally_symmetric_terms():
    magnitudes = compute_polygon_descriptor(np.exp(2j * np.pi * np.arange(90) / 90))
    assert len(magnitudes) == 45
    assert magnitudes[0] == pytest.approx(255 * 0.5 / 0.7, rel=0.03)
    assert np.flatnonzero(magnitudes > 8).tolist() == [0, 1, 5, 11, 19, 29]  # the terms with m = 0
    assert magnitudes[ZERNIKE_TERM_COUNT:].max() <= 1


def test_square_has_fourier_terms_of_order_four_and_eight():
    fourier_terms = compute_polygon_descriptor([1, 1j, -1, -1j])[ZERNIKE_TERM_COUNT:]
    orders = np.flatnonzero(fourier_terms > 1) + 1
    assert orders.tolist() == [4, 8]


def test_descriptor_is_invariant_to_translation_rotation_and_scale():
    arrow = [1, 0.5j, -0.2, -0.8 + 0.3j, -0.7j]
    original = compute_polygon_descriptor(arrow)
    transformed = compute_polygon_descriptor(arrow, angle=1, scale=80, centre=110)
    assert abs(original - transformed).max() <= 8


def test_empty_and_single_pixel_silhouettes_have_no_fourier_terms():
    images = np.zeros((2, 16, 16), np.uint8)
    images[1, 7, 8] = 255
    empty, single_pixel = compute_silhouette_descriptors(images)
    assert not empty.any()
    assert single_pixel[0] == 232  # an area of 4 squared radii: 255 * (4 / 2 pi) / 0.7
    assert not single_pixel[ZERNIKE_TERM_COUNT:].any()
