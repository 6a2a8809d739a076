"""Render a pose model's synthetic training and test images, in batches on a worker pool."""

from collections.abc import Callable, Sequence
from enum import IntEnum
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter

from partsight.core.arrays import UInt8Array
from partsight.core.errors import PartsightError
from partsight.core.progress import track_progress
from partsight.execution.pools import TaskError
from partsight.execution.workers import LocalPool
from partsight.geometry.mesh import TriangleMesh
from partsight.pose.backgrounds import generate_test_texture, generate_training_texture
from partsight.pose.cropping import CROP_SIZE
from partsight.pose.distractors import generate_distractor
from partsight.pose.stable_poses import StablePose

_IMAGES_PER_TASK = 25
_MIN_CONTRAST = 0.12  # between the mean intensities of the part and the background, in [0, 1]
_PHOTO_HEIGHT = 240
_PHOTO_WIDTH = 320


class Purpose(IntEnum):
    """What images are rendered for. The value is part of their seed, so the sets are disjoint."""

    TRAINING = 0
    TEST = 1
    CALIBRATION = 2


class PosedMesh(NamedTuple):
    mesh: TriangleMesh
    pose: StablePose


# What the images of one class show. None is the "other" class, rendered from random distractors.
type Subject = PosedMesh | None


def render_training_cutouts(
    pool: LocalPool, subjects: Sequence[Subject], count: int, seed: int
) -> list[UInt8Array]:
    """Return (count, 2, CROP_SIZE, CROP_SIZE) intensity and alpha for each subject."""
    render_batch = partial(_render_subject_cutouts, size=CROP_SIZE)
    return _render_on_pool(pool, render_batch, subjects, count, seed, Purpose.TRAINING)


def render_held_out_photos(
    pool: LocalPool, subjects: Sequence[Subject], count: int, seed: int, purpose: Purpose
) -> list[UInt8Array]:
    """Return (count, 240, 320) synthetic photos for each subject, in the test appearance."""
    return _render_on_pool(pool, render_photos, subjects, count, seed, purpose)


def render_photos(subject: Subject, count: int, is_test: bool, seed: list[int]) -> UInt8Array:
    """Return (count, 240, 320) photos of `subject` on a textured table, with blur and noise.

    If `subject` is None, the photos alternate between an empty table and a distractor.
    """
    rng = np.random.default_rng(seed)
    size = int(rng.integers(_PHOTO_HEIGHT * 65 // 100, _PHOTO_HEIGHT))
    cutouts = _render_subject_cutouts(subject, count, size, is_test, seed) / 255
    generate_texture = generate_test_texture if is_test else generate_training_texture
    photos = np.empty((count, _PHOTO_HEIGHT, _PHOTO_WIDTH), np.uint8)
    for index, (intensity, alpha) in enumerate(cutouts):
        texture = generate_texture(_PHOTO_WIDTH, rng)[:_PHOTO_HEIGHT]
        photo = rng.uniform(0.2, 0.85) + rng.uniform(0.02, 0.12) * texture

        # A real measuring station's table contrasts with its part, so enforce _MIN_CONTRAST.
        is_opaque = alpha > 0.99
        part_mean = intensity[is_opaque].sum() / max(is_opaque.sum(), 1)
        contrast = photo.mean() - part_mean
        photo += np.copysign(max(_MIN_CONTRAST - abs(contrast), 0), contrast)

        top, left = (np.subtract(photo.shape, size) * rng.uniform(0.25, 0.75, 2)).astype(int)
        is_empty = subject is None and index % 2 == 0
        if not is_empty:
            region = photo[top : top + size, left : left + size]
            region[:] = intensity + (1 - alpha) * region

        blurred = gaussian_filter(photo, rng.uniform(0, 1.3))
        noise = rng.normal(0, rng.uniform(0, 0.02), photo.shape)
        photos[index] = np.clip(blurred + noise, 0, 1) * 255
    return photos


def _render_on_pool(
    pool: LocalPool,
    render_batch: Callable[..., UInt8Array],
    subjects: Sequence[Subject],
    count: int,
    seed: int,
    purpose: Purpose,
) -> list[UInt8Array]:
    """Return `count` images for each subject. Each task is seeded independently."""
    tasks = {}
    task_names_by_subject = []
    for subject_index, subject in enumerate(subjects):
        task_names = []
        for batch_index, start in enumerate(range(0, count, _IMAGES_PER_TASK)):
            task_name = f"{subject_index} {batch_index}"
            task_names.append(task_name)
            tasks[task_name] = partial(
                render_batch,
                subject,
                count=min(_IMAGES_PER_TASK, count - start),
                is_test=purpose != Purpose.TRAINING,
                seed=[seed, purpose.value, subject_index, batch_index],
            )
        task_names_by_subject.append(task_names)

    description = f"rendering {purpose.name.lower()} photos"
    results = dict(track_progress(pool.run(tasks.items()), description, len(tasks)))
    for result in results.values():
        if isinstance(result, TaskError):
            raise PartsightError(f"Rendering photos failed: it {result.reason}.")
    return [
        np.concatenate([results[task_name] for task_name in task_names])
        for task_names in task_names_by_subject
    ]


def _render_subject_cutouts(
    subject: Subject, count: int, size: int, is_test: bool, seed: list[int]
) -> UInt8Array:
    """Return (count, 2, size, size) cutouts. For None, each shows a different distractor."""
    from partsight.pose.scene_renderer import render_cutouts  # load OpenGL only in the workers

    if subject is not None:
        return render_cutouts(subject.mesh, subject.pose, count, size, is_test, seed)
    rng = np.random.default_rng(seed)
    any_axis_up = StablePose(up_vectors=np.eye(3), probabilities=np.ones(3))
    cutouts = [
        render_cutouts(generate_distractor(rng), any_axis_up, 1, size, is_test, [*seed, index])
        for index in range(count)
    ]
    return np.concatenate(cutouts)
