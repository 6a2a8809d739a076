"""The poses of one part, and the real and synthetic images for training, calibration and tests."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from partsight.classifiers.calibration import compute_min_group_count
from partsight.config.settings import Settings, load_settings
from partsight.core.arrays import UInt8Array
from partsight.core.errors import PartsightError
from partsight.datasets.split import TEST, TRAIN
from partsight.execution.pools import TaskError
from partsight.execution.workers import LocalPool
from partsight.geometry.mesh import TriangleMesh
from partsight.pose.models import get_model_directory
from partsight.pose.photo_directory import (
    CALIBRATION,
    REAL,
    SYNTHETIC,
    PhotoDirectory,
    read_photo_directory,
    reserve_calibration_photos,
)
from partsight.pose.render_tasks import (
    PosedMesh,
    Purpose,
    Subject,
    render_held_out_photos,
    render_training_cutouts,
)
from partsight.pose.settings import PoseSettings
from partsight.pose.stable_poses import StablePose, find_stable_poses, normalise_mesh
from partsight.readers.files import read
from partsight.storage.home import Home
from partsight.storage.keys import compute_content_key, compute_key

if TYPE_CHECKING:
    from partsight.pose.training_samples import TrainingSampler

_TEST_PHOTOS_PER_TRAINING_RENDER = 0.25  # for each class
_CALIBRATION_PHOTOS_PER_TRAINING_RENDER = 6  # for all classes together
_MAX_CALIBRATION_PHOTOS = 10_000
_CAD_POSE_COLUMNS = ["chance", "up_x", "up_y", "up_z"]


class CadModel(NamedTuple):
    mesh: TriangleMesh  # scaled into the unit sphere
    stable_poses: list[StablePose]


class PoseDataset:
    """The data of one training run, from a CAD file, a directory of photos, or both.

    Each property is computed on first use and cached, so any of them can be requested alone.
    """

    def __init__(
        self, home: Home, settings: PoseSettings, home_settings: Settings, pool: LocalPool
    ) -> None:
        self.home = home
        self.settings = settings
        self.precision = settings.precision or home_settings.precision
        self.weights_directory = home_settings.weights
        self._pool = pool
        self.source = Path(settings.source or "").absolute()
        self.has_cad_model = not self.source.is_dir()
        self.name = settings.name or self._get_default_name()
        self.model_directory = get_model_directory(home, self.name)
        if not self.has_cad_model and (settings.photos or settings.pose_names):
            raise PartsightError(
                "--photos and --pose-names require a CAD model as the source, not a directory."
            )

    def _get_default_name(self) -> str:
        if not self.settings.source:
            return "unnamed"
        return self.source.stem if self.has_cad_model else self.source.resolve().name

    @cached_property
    def cad_model(self) -> CadModel:
        """The source file's mesh and poses, read in a worker: the CAD kernel can crash or hang."""
        task = ("", partial(_read_cad_model, self.source))
        [(_, result)] = self._pool.run([task])
        if isinstance(result, TaskError):
            raise PartsightError(f"Cannot use {self.source}: {result.reason}.")
        return CadModel(*result)

    @cached_property
    def poses(self) -> pd.DataFrame:
        """One row per class: `pose`, its probability `chance`, and its up vector `up_x`...`up_z`.

        The up vector is in the file's axes. Without a CAD model, only `pose` is filled in.
        """
        return (
            self._build_cad_pose_table() if self.has_cad_model else self._build_photo_pose_table()
        )

    def _build_cad_pose_table(self) -> pd.DataFrame:
        rows = [
            (pose.probabilities.sum(), *pose.up_vectors[0]) for pose in self.cad_model.stable_poses
        ]
        pose_count = len(rows)
        names = self.settings.pose_names or [f"pose-{index + 1}" for index in range(pose_count)]
        distinct_names = {name.casefold() for name in names if name}
        if len(names) != pose_count or len(distinct_names) != pose_count:
            raise PartsightError(
                f"The part has {pose_count} poses, so it needs {pose_count} different names. "
                "`partsight pose sheet` draws them."
            )
        return pd.DataFrame(rows, columns=_CAD_POSE_COLUMNS).assign(pose=names)

    def _build_photo_pose_table(self) -> pd.DataFrame:
        names = sorted(set(self.photo_directory.photos["label"]))
        if len(names) < 2:
            raise PartsightError(
                f"{self.source} needs a subdirectory of photos for each of two poses or more."
            )
        return pd.DataFrame({"pose": names}).reindex(columns=["pose", *_CAD_POSE_COLUMNS])

    @property
    def pose_names(self) -> list[str]:
        """The names, in the order of the class indices."""
        return list(self.poses["pose"])

    @cached_property
    def photo_directory(self) -> PhotoDirectory:
        """The real photos: those of `source` if it is a directory, or else those of `photos`."""
        if not self.has_cad_model:
            return read_photo_directory(self.source, self.settings.seed)
        directory = Path(self.settings.photos) if self.settings.photos else None
        return read_photo_directory(directory, self.settings.seed)

    @cached_property
    def real_photos(self) -> pd.DataFrame:
        """`photo_directory.photos`, with the calibration photos marked in `split`.

        Each `label` is matched case-insensitively to a pose name.
        """
        photos = self.photo_directory.photos
        names = self.pose_names
        name_by_casefold = {name.casefold(): name for name in names}
        labels = []
        for label in photos["label"]:
            if label.casefold() not in name_by_casefold:
                raise PartsightError(
                    f"The subdirectory '{label}' matches none of the poses {', '.join(names)}. "
                    "`partsight pose sheet` draws them."
                )
            labels.append(label if label in names else name_by_casefold[label.casefold()])
        split = reserve_calibration_photos(
            photos, compute_min_group_count(self.precision), self.has_cad_model, self.settings.seed
        )
        return photos.assign(label=labels, split=split)

    @cached_property
    def key(self) -> str:
        """The cache key of everything that training depends on, which excludes the pose names."""
        photos = self.real_photos
        targets = photos["label"].map(self.pose_names.index)
        return compute_key(
            compute_content_key(self.source) if self.has_cad_model else False,
            list(zip(photos["key"], targets.tolist(), photos["split"], strict=True)),
            self.settings.model_dump(include={"profile", "seed", "training_steps", "renders"}),
        )

    @property
    def _subjects(self) -> list[Subject]:
        """What to render: each pose of the CAD model, if there is one, then the "other" class."""
        if not self.has_cad_model:
            return [None]
        mesh, stable_poses = self.cad_model
        return [*(PosedMesh(mesh, pose) for pose in stable_poses), None]

    @cached_property
    def cutouts(self) -> list[UInt8Array]:
        """An (n, 2, height, width) array for each pose, then for the "other" class.

        Without a CAD model, n is 0 for the poses.
        """
        cutouts = render_training_cutouts(
            self._pool, self._subjects, self.settings.renders, self.settings.seed
        )
        if self.has_cad_model:
            return cutouts
        [distractor_cutouts] = cutouts
        no_cutouts = distractor_cutouts[:0]
        return [*(no_cutouts for _ in self.pose_names), distractor_cutouts]

    def build_sampler(self) -> TrainingSampler:
        """Return a sampler of the cutouts and the training split of the real photos."""
        from partsight.pose.training_samples import TrainingSampler  # imports torch

        photos = self.real_photos[self.real_photos["split"] == TRAIN]
        photos_by_pose = [
            photos["photo"][photos["label"] == name].tolist() for name in self.pose_names
        ]
        return TrainingSampler(self.cutouts, photos_by_pose, self.settings.seed)

    @cached_property
    def test_photos(self) -> pd.DataFrame:
        """The photos that the report scores, as `_collect_held_out_photos` returns them."""
        count = math.ceil(self.settings.renders * _TEST_PHOTOS_PER_TRAINING_RENDER)
        return self._collect_held_out_photos(TEST, Purpose.TEST, count)

    @cached_property
    def calibration_photos(self) -> pd.DataFrame:
        """The photos that set the review threshold, with the same columns as `test_photos`."""
        total_count = self.settings.renders * _CALIBRATION_PHOTOS_PER_TRAINING_RENDER
        count = math.ceil(min(total_count, _MAX_CALIBRATION_PHOTOS) / len(self._subjects))
        return self._collect_held_out_photos(CALIBRATION, Purpose.CALIBRATION, count)

    def _collect_held_out_photos(
        self, split: str, purpose: Purpose, renders_per_class: int
    ) -> pd.DataFrame:
        """Return `path`, `kind`, `label`, `group` and `photo` of real and synthetic photos.

        `label` is NA for the "other" class, and `path` is NA for a synthetic photo. Near-duplicates
        have the same `group`.
        """
        tables = [self.real_photos[self.real_photos["split"] == split].assign(kind=REAL)]
        if self.has_cad_model:
            rendered = render_held_out_photos(
                self._pool, self._subjects, renders_per_class, self.settings.seed, purpose
            )
            for label, images in zip([*self.pose_names, None], rendered, strict=True):
                columns = {"photo": list(images), "label": label, "kind": SYNTHETIC}
                tables.append(pd.DataFrame(columns))
        photos = pd.concat(tables, ignore_index=True)[["path", "kind", "label", "group", "photo"]]
        unique_groups = pd.Series(len(self.real_photos) + photos.index)
        return photos.assign(group=photos["group"].fillna(unique_groups).astype(int))


@contextmanager
def open_pose_dataset(home: Home, settings: PoseSettings) -> Iterator[PoseDataset]:
    """Yield a dataset with a worker pool, which the home's settings configure."""
    home_settings = load_settings(home.root, {})
    with LocalPool.from_settings(home_settings) as pool:
        yield PoseDataset(home, settings, home_settings, pool)


def _read_cad_model(path: Path) -> CadModel:
    part = read(path)
    mesh = normalise_mesh(part)
    return CadModel(mesh, find_stable_poses(mesh, is_solid=part.volume is not None))
