"""A baseline from off-the-shelf components: pyrender views, frozen DINOv2, logistic regression."""

from pathlib import Path

import numpy as np
import timm
import torch
import trimesh
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from partsight.nn.training import select_device, select_fastest_dtype
from partsight.rendering.viewpoints import VIEW_ANGLES, VIEW_CAMERAS
from peers import PyrenderLoop

IMAGE_SIZE = 224
CAMERA_LATITUDE_DEGREES = 30


class DinoFeatureExtractor:
    """Embeds a mesh file from 12 views at one latitude, without aligning the mesh."""

    def __init__(self) -> None:
        cameras = VIEW_CAMERAS[VIEW_ANGLES[:, 0] == CAMERA_LATITUDE_DEGREES]
        self._render_views = PyrenderLoop(IMAGE_SIZE, cameras)
        encoder = timm.create_model(
            "vit_small_patch14_dinov2.lvd142m", pretrained=True, img_size=IMAGE_SIZE
        )
        self._encoder = encoder.eval().to(select_device(), select_fastest_dtype())

    @torch.inference_mode()
    def __call__(self, path: Path) -> np.ndarray:
        """Return a (768,) embedding: the mean and the maximum of the features over the views."""
        mesh = trimesh.load(path, force="mesh")
        views = torch.from_numpy(self._render_views(mesh))[:, None] / 255
        mean = torch.tensor(self._encoder.pretrained_cfg["mean"])[:, None, None]
        std = torch.tensor(self._encoder.pretrained_cfg["std"])[:, None, None]
        images = ((views - mean) / std).to(select_device(), select_fastest_dtype())
        features = self._encoder(images).float()
        return torch.cat([features.mean(0), features.amax(0)]).cpu().numpy()


def build_classifier() -> Pipeline:
    return make_pipeline(StandardScaler(), LogisticRegression(alpha=10, max_iter=1000))
