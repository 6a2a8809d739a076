"""Simple photos that need no renderer."""

import numpy as np
from PIL import Image, ImageDraw

WIDTH = 160
HEIGHT = 120


def draw_photo(pose, seed):
    """Return a noisy image of a rotated "ring" or "bar" on a table; for other poses, no part."""
    rng = np.random.default_rng(seed)
    background = int(rng.integers(150, 230))
    image = Image.new("L", (WIDTH, HEIGHT), background)
    canvas = ImageDraw.Draw(image)
    if pose == "ring":
        canvas.ellipse((45, 25, 115, 95), outline=60, width=14)
    elif pose == "bar":
        canvas.rectangle((40, 50, 120, 70), fill=60)
    rotated = image.rotate(rng.uniform(0, 360), Image.Resampling.BILINEAR, fillcolor=background)
    return Image.fromarray((rotated + rng.normal(0, 2, (HEIGHT, WIDTH))).astype(np.uint8))
