"""Random training batches: rendered cutouts and real photos, augmented and put on backgrounds."""

from collections.abc import Sequence

import numpy as np
import torch
from torchvision.transforms import InterpolationMode, v2

from partsight.core.arrays import UInt8Array
from partsight.pose.backgrounds import generate_training_texture
from partsight.pose.cropping import CROP_SIZE, extract_background, extract_crops

_TEXTURE_COUNT = 400
_MAX_REAL_BACKGROUNDS = 400
# Images that have the same augmentation parameters: torchvision samples them once per call.
_CHUNK_SIZE = 4

_OTHER_PROBABILITY = 0.15  # that an image is of the "other" class
_EMPTY_PROBABILITY = 0.25  # that an image of the "other" class shows no part
_REAL_PHOTO_PROBABILITY = 0.35  # where a pose has both real photos and cutouts
_WIDE_CROP_PROBABILITY = 0.15  # that a real photo gives its wide crop instead of its tight crop
_REAL_BACKGROUND_PROBABILITY = 0.5  # where there are real photos


def _build_affine_transform(min_scale: float, max_scale: float) -> v2.Transform:
    # No flips: a part's two sides are often mirror images of each other.
    return v2.RandomAffine(
        degrees=180,
        translate=(0.06, 0.06),
        scale=(min_scale, max_scale),
        shear=4,
        interpolation=InterpolationMode.BILINEAR,
    )


_CUTOUT_TRANSFORM = _build_affine_transform(0.78, 1.18)
_PHOTO_TRANSFORM = _build_affine_transform(0.88, 1.2)
_PHOTOMETRIC_TRANSFORM = v2.Compose(
    [
        v2.RandomApply([v2.GaussianBlur(5, (0.3, 1.3))], 0.5),
        v2.ColorJitter(brightness=(0.7, 1.3)),
        v2.RandomInvert(0.2),
    ]
)


class TrainingSampler:
    """Samples augmented images. The classes are the poses, then "other": another part, or none.

    `cutouts` has an (n, 2, CROP_SIZE, CROP_SIZE) array for each class, as `render_cutouts` returns
    it; those of the poses are empty without a CAD model. `photos` has a list for each pose. `seed`
    seeds only the background textures: sampling uses torch's global random state.
    """

    def __init__(
        self, cutouts: Sequence[UInt8Array], photos: Sequence[Sequence[UInt8Array]], seed: int
    ) -> None:
        self.has_renders = len(cutouts[0]) > 0
        self.image_count = sum(len(images) for images in [*cutouts, *photos])
        self._other_class = len(cutouts) - 1
        self._cutouts = [torch.from_numpy(class_cutouts) for class_cutouts in cutouts]

        self._photo_crops: list[list[torch.Tensor]] = []
        backgrounds = []
        for pose_photos in photos:
            crops = [torch.from_numpy(extract_crops(photo)) for photo in pose_photos]
            self._photo_crops.append(crops)
            for photo in pose_photos[: _MAX_REAL_BACKGROUNDS // len(photos)]:
                backgrounds.append(extract_background(photo))
        self._photo_crops.append([])  # the "other" class has no real photos
        self._real_backgrounds = torch.from_numpy(np.array(backgrounds, np.float32) / 255)[:, None]

        rng = np.random.default_rng(seed)
        textures = [generate_training_texture(CROP_SIZE, rng) for _ in range(_TEXTURE_COUNT)]
        self._textures = torch.from_numpy(np.array(textures, np.float32))[:, None]

    def sample_batch(self, batch_size: int) -> tuple[torch.Tensor, torch.Tensor]:
        """Return (n, 1, CROP_SIZE, CROP_SIZE) images in about [0, 1], and (n,) class indices.

        n is `batch_size`, rounded down to a multiple of 4.
        """
        chunks = [self._sample_chunk() for _ in range(batch_size // _CHUNK_SIZE)]
        images, targets = zip(*chunks, strict=True)
        return torch.cat(images), torch.cat(targets)

    def _sample_chunk(self) -> tuple[torch.Tensor, torch.Tensor]:
        targets = torch.randint(self._other_class, (_CHUNK_SIZE,))
        targets[torch.rand(_CHUNK_SIZE) < _OTHER_PROBABILITY] = self._other_class
        use_photos = _sample_bool(_REAL_PHOTO_PROBABILITY) or not self.has_renders

        foregrounds = [self._sample_foreground(int(target), use_photos) for target in targets]
        transform = _PHOTO_TRANSFORM if use_photos else _CUTOUT_TRANSFORM
        intensity, alpha = transform(torch.stack(foregrounds) / 255).split(1, dim=1)
        images = intensity + (1 - alpha) * self._sample_backgrounds()
        if use_photos:
            # A small photo set has few backgrounds and stains, which the network could overfit.
            images += 0.15 * _sample_uniform() ** 2 * self._sample_textures()

        gamma = 2 ** (_sample_uniform() - 0.5)
        images = _PHOTOMETRIC_TRANSFORM(images.clamp(0, 1) ** gamma)
        noise = 0.025 * _sample_uniform() ** 2 * torch.randn(CROP_SIZE, CROP_SIZE)
        return images + noise, targets

    def _sample_foreground(self, target: int, use_photos: bool) -> torch.Tensor:
        """Return (2, CROP_SIZE, CROP_SIZE) uint8: premultiplied intensity, and alpha."""
        photo_crops = self._photo_crops[target]
        if use_photos and photo_crops:
            tight_crop, wide_crop, _ = photo_crops[torch.randint(len(photo_crops), ())]
            crop = wide_crop if _sample_bool(_WIDE_CROP_PROBABILITY) else tight_crop
            return torch.stack([crop, torch.full_like(crop, 255)])
        is_empty = target == self._other_class and _sample_bool(_EMPTY_PROBABILITY)
        cutouts = self._cutouts[target]
        cutout = cutouts[torch.randint(len(cutouts), ())]
        return torch.zeros_like(cutout) if is_empty else cutout

    def _sample_backgrounds(self) -> torch.Tensor:
        """Return (_CHUNK_SIZE, 1, CROP_SIZE, CROP_SIZE) backgrounds, real or procedural."""
        real_count = len(self._real_backgrounds)
        if real_count and _sample_bool(_REAL_BACKGROUND_PROBABILITY):
            return self._real_backgrounds[torch.randint(real_count, (_CHUNK_SIZE,))]
        brightness = _sample_uniform()
        strong_texture = 0.3 * _sample_uniform() ** 2 * self._sample_textures()
        faint_texture = 0.1 * _sample_uniform() ** 3 * self._sample_textures()
        return brightness + strong_texture + faint_texture

    def _sample_textures(self) -> torch.Tensor:
        """Return (_CHUNK_SIZE, 1, CROP_SIZE, CROP_SIZE) textures in [-1, 1]."""
        textures = self._textures[torch.randint(_TEXTURE_COUNT, (_CHUNK_SIZE,))]
        quarter_turns = int(torch.randint(4, ()))
        return textures.rot90(quarter_turns, (2, 3))


def _sample_bool(probability: float) -> bool:
    return bool(torch.rand(()) < probability)


def _sample_uniform() -> torch.Tensor:
    """Return a value in [0, 1) for each image of a chunk, shaped to broadcast over its pixels."""
    return torch.rand(_CHUNK_SIZE, 1, 1, 1)
