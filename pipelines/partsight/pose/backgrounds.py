"""Procedural textures for the table under a part. Training and testing share none of them."""

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter

from partsight.core.arrays import FloatArray


def generate_training_texture(size: int, rng: Generator) -> FloatArray:
    """Return a random (size, size) texture with values in [-1, 1]."""
    x, y = _sample_rotated_grid(size, rng) * rng.uniform(10, 120)
    match rng.integers(5):
        case 0:  # stripes
            texture = np.tanh(np.sin(x) * rng.uniform(1, 8))
        case 1:  # grid lines
            texture = np.maximum(np.sin(x), np.sin(y)) ** 9
        case 2:  # clutter
            texture = _draw_random_triangles(size, rng)
        case _:
            texture = _generate_smooth_noise(size, 2 ** rng.uniform(-1, 4), rng)
    return np.asarray(texture / (abs(texture).max() + 1e-9))


def generate_test_texture(size: int, rng: Generator) -> FloatArray:
    """Return a random (size, size) texture in [-1, 1], of a type that training never uses."""
    x, y = _sample_rotated_grid(size, rng) * rng.uniform(20, 70)
    match rng.integers(4):
        case 0:  # tiles
            texture = np.sign(np.sin(x) * np.sin(y))
        case 1:  # wood grain
            rings = np.hypot(x + 40, y / 4) / 4 + 0.1 * _generate_smooth_noise(size, 6, rng)
            texture = rings % 1 * 2 - 1
        case 2:  # perforated sheet
            texture = np.where(np.hypot(np.sin(x), np.sin(y)) < 0.6, -1.0, 1.0)
        case _:  # terrazzo
            texture = np.clip(np.round(_generate_smooth_noise(size, 2.5, rng)), -1, 1)
    return np.asarray(texture)


def _sample_rotated_grid(size: int, rng: Generator) -> FloatArray:
    """Return the (2, size, size) x and y of a unit square, randomly shifted and rotated."""
    coordinates = np.linspace(-0.5, 0.5, size)
    complex_grid = coordinates + 1j * coordinates[:, None] + rng.normal(0, 0.3)
    rotated = complex_grid * np.exp(2j * np.pi * rng.random())
    return np.array([rotated.real, rotated.imag])


def _draw_random_triangles(size: int, rng: Generator) -> FloatArray:
    """Return a (size, size) image of triangles with intensities in [-1, 1], on 0."""
    image = Image.new("F", (size, size))
    canvas = ImageDraw.Draw(image)
    for _ in range(rng.integers(3, 40)):
        centre = rng.uniform(0, size, 2)
        spread = size * rng.uniform(0.02, 0.3)
        corners = centre + rng.normal(0, spread, (3, 2))
        canvas.polygon(corners.ravel().tolist(), rng.uniform(-1, 1))
    return np.asarray(image)


def _generate_smooth_noise(size: int, sigma: float, rng: Generator) -> FloatArray:
    """Return (size, size) noise of unit variance, blurred by a Gaussian of `sigma` pixels."""
    noise = gaussian_filter(rng.normal(size=(size, size)), sigma)
    return np.asarray(noise / noise.std())
