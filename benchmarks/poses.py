"""Train pose models from CAD alone and from 20 photos of each pose, and score both.

Usage: python benchmarks/poses.py HOME [--compare] [--only cad|photos] [--steps N] [PART...]

Without a PART it generates a bearing cap. The 20 photos are rendered with the training lights,
materials and backgrounds. Both models are scored on the same synthetic test photos, which use
none of those, and which set neither model's review threshold. An accepted photo of another part
or of an empty table counts as an error.
"""

import argparse
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from PIL import Image

from library_designs import build_bearing_cap
from partsight.datasets.samples import modelling
from partsight.execution.workers import LocalPool
from partsight.pose.dataset import open_pose_dataset
from partsight.pose.models import MODEL_FILE
from partsight.pose.recogniser import PosePrediction, PoseRecogniser
from partsight.pose.render_tasks import PosedMesh, render_photos
from partsight.pose.settings import PoseSettings
from partsight.storage.home import Home
from partsight_assets.launching import launch_pose_run

PHOTOS_PER_POSE = 20
PHOTO_SEED = 2027


def write_photos(dataset, output_directory):
    """Render JPEG photos of the dataset's CAD model into a subdirectory for each pose."""
    mesh, stable_poses = dataset.cad_model
    tasks = []
    for pose_index, pose_name in enumerate(dataset.pose_names):
        subject = PosedMesh(mesh, stable_poses[pose_index])
        for photo_index in range(PHOTOS_PER_POSE):
            seed = [PHOTO_SEED, pose_index, photo_index]
            task = partial(render_photos, subject, count=1, is_test=False, seed=seed)
            tasks.append((f"{pose_name}/{photo_index}.jpg", task))
    with LocalPool(worker_count=0, timeout_seconds=120) as pool:
        for relative_path, (photo,) in pool.run(tasks):
            path = output_directory / relative_path
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(photo).save(path, quality=90)


def train_and_score(home, settings, test_photos):
    """Train a model, and print its accuracy and review rates on `test_photos`."""
    start_time = time.perf_counter()
    model_directory = launch_pose_run(home, settings)
    seconds = time.perf_counter() - start_time

    recogniser = PoseRecogniser.load(model_directory / MODEL_FILE)
    rows = [recogniser.predict(photo) for photo in test_photos["photo"]]
    predictions = pd.DataFrame(rows, columns=PosePrediction._fields)
    shows_part = test_photos["label"].notna()
    is_correct = predictions["pose"] == test_photos["label"]
    is_accepted = ~predictions["needs_review"]
    print(
        f"{settings.name}: {len(recogniser.poses)} poses, "
        f"{is_correct[shows_part].mean():.1%} of {shows_part.sum()}; "
        f"{is_accepted[shows_part].mean():.1%} accepted, "
        f"{is_correct[is_accepted].sum()} of {is_accepted.sum()} accepted are correct; "
        f"{predictions['needs_review'][~shows_part].mean():.0%} of others flagged; {seconds:.0f} s",
        flush=True,
    )
    print(recogniser.review_rule.format_description(), flush=True)
    if settings.compare:
        columns = ["method", "accuracy", "training_seconds", "seconds_per_photo"]
        print(pd.read_parquet(model_directory / "accuracy.parquet")[columns].to_string())


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("home", type=Home)
    parser.add_argument("parts", nargs="*", type=Path)
    parser.add_argument("--compare", action="store_true")
    parser.add_argument("--only", choices=["cad", "photos"])
    parser.add_argument("--steps", type=int, help="training steps; default: the profile's")
    arguments = parser.parse_args()
    with TemporaryDirectory() as temporary_directory:
        bearing_cap_path = Path(temporary_directory, "bearing-cap.step")
        modelling.write_solid(build_bearing_cap(np.random.default_rng(0)), bearing_cap_path)
        for part_path in arguments.parts or [bearing_cap_path]:
            name = part_path.stem
            photo_directory = Path(temporary_directory, name)
            create_settings = partial(PoseSettings, training_steps=arguments.steps)
            cad_settings = create_settings(
                source=str(part_path), name=name, compare=arguments.compare
            )
            photo_settings = create_settings(source=str(photo_directory), name=f"{name} photos")
            with open_pose_dataset(arguments.home, cad_settings) as dataset:
                test_photos = dataset.test_photos
                if arguments.only != "cad":
                    write_photos(dataset, photo_directory)
            if arguments.only != "photos":
                train_and_score(arguments.home, cad_settings, test_photos)
            if arguments.only != "cad":
                train_and_score(arguments.home, photo_settings, test_photos)


if __name__ == "__main__":
    main()
