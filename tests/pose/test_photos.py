"""Reading photos in the formats that cameras and phones write."""

import numpy as np
import pytest
from PIL import ExifTags, Image

from partsight import UnreadableError
from partsight.pose.cropping import extract_crops
from partsight.pose.photos import read_photo
from tests.pose.sample_photos import draw_photo

EXIF_ROTATE_90_CLOCKWISE = 6


@pytest.mark.parametrize(
    ("file_name", "mode"),
    [
        ("a.png", "RGB"),
        ("a.BMP", "RGB"),
        ("a.tiff", "RGB"),
        ("a.pgm", "L"),
        ("a.png", "12 bits"),
        ("a.tif", "12 bits"),
        ("a.pgm", "12 bits"),
    ],
)
def test_every_format_decodes_to_the_same_pixels(tmp_path, file_name, mode):
    image = draw_photo("bar", 0)
    image.save(tmp_path / "expected.png")
    if mode == "12 bits":
        converted = Image.fromarray(np.asarray(image, np.uint16) * 16)
    else:
        converted = image.convert(mode)
    converted.save(tmp_path / file_name)
    expected = read_photo(tmp_path / "expected.png")
    difference = read_photo(tmp_path / file_name).astype(int) - expected
    assert abs(difference).max() <= 1


@pytest.mark.parametrize("file_name", ["phone.HEIC", "phone.heif", "renamed.jpg"])
def test_a_heic_photo_is_rejected_with_the_export_that_works(tmp_path, file_name):
    (tmp_path / file_name).write_bytes(b"\0\0\0\x18ftypheic\0\0\0\0mif1heic" + bytes(100))
    with pytest.raises(UnreadableError, match=r"HEIC.* not supported: export them as JPEG"):
        read_photo(tmp_path / file_name)


def test_exif_orientation_is_applied_to_a_large_jpeg(tmp_path):
    image = draw_photo("bar", 0)
    image.save(tmp_path / "expected.png")
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = EXIF_ROTATE_90_CLOCKWISE
    rotated = image.resize((4000, 3000)).rotate(90, expand=True)
    rotated.convert("RGB").save(tmp_path / "phone.jpg", exif=exif)

    _, _, expected_crop = extract_crops(read_photo(tmp_path / "expected.png"))
    _, _, actual_crop = extract_crops(read_photo(tmp_path / "phone.jpg"))
    assert np.corrcoef(expected_crop.ravel(), actual_crop.ravel())[0, 1] > 0.98
