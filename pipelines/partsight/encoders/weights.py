"""Locate and download pretrained weights. The download request is the only network access."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

from partsight.core.errors import PartsightError
from partsight.storage.keys import compute_content_key, get_stat_signature

_HUB_FILE_NAME = "model.safetensors"


class PretrainedModel(NamedTuple):
    """A timm model on the Hugging Face Hub.

    In the methods, `weights_directory` is the `weights` setting: a directory that contains
    `file_name`, the path of the file itself, or None to use the Hub.
    """

    architecture: str  # timm's model name
    tag: str  # timm's pretrained tag
    revision: str  # the Hub commit that has the published file
    file_name: str  # in the user's weights directory
    # The content key of the file on the Hub, so that cached results are found without Hub access.
    published_key: str

    @property
    def repository(self) -> str:
        return f"timm/{self.architecture}.{self.tag}"

    @property
    def download_instructions(self) -> str:
        """How to supply the weights manually, for error messages."""
        return (
            f"Download https://huggingface.co/{self.repository}/resolve/{self.revision}/"
            f"{_HUB_FILE_NAME} on any machine, save it as {self.file_name}, and specify its "
            "directory with --weights DIR, or as `weights` in partsight.toml."
        )

    def get_content_key(self, weights_directory: str | None) -> str | None:
        """Return the content key of the weights file, or None if a local file is missing."""
        if weights_directory is None:
            return self.published_key
        path = self._resolve_local_path(weights_directory)
        if not path.is_file():
            return None
        return _compute_cached_content_key(path, get_stat_signature(path))

    def find_weights(self, weights_directory: str | None) -> Path:
        """Return the path of the weights file. Raise `PartsightError` if it is unavailable."""
        if weights_directory is None:
            return self._fetch_from_hub()
        path = self._resolve_local_path(weights_directory)
        if not path.is_file():
            raise PartsightError(
                f"Weights file does not exist: {path}. {self.download_instructions}"
            )
        return path

    def _resolve_local_path(self, weights_directory: str) -> Path:
        path = Path(weights_directory)
        return path if path.is_file() else path / self.file_name

    def _fetch_from_hub(self) -> Path:
        """Return the verified file in the Hub's cache, downloading it if absent or damaged."""
        from huggingface_hub import try_to_load_from_cache

        cached_path = try_to_load_from_cache(
            self.repository, _HUB_FILE_NAME, revision=self.revision
        )
        if isinstance(cached_path, str) and self._is_published_file(Path(cached_path)):
            return Path(cached_path)
        path = self._download(overwrite=isinstance(cached_path, str))
        if not self._is_published_file(path):
            raise PartsightError(
                f"The checksum of {path} differs from that of the published file. "
                f"{self.download_instructions}"
            )
        return path

    def _download(self, overwrite: bool) -> Path:
        """Download the file without the user's Hub token and without telemetry."""
        from huggingface_hub import constants, hf_hub_download

        # The environment variable is read only when the library is first imported.
        constants.HF_HUB_DISABLE_TELEMETRY = True
        try:
            path = hf_hub_download(
                self.repository,
                _HUB_FILE_NAME,
                revision=self.revision,
                token=False,
                force_download=overwrite,
            )
        except Exception as error:  # Hub, HTTP client and OS errors have no narrower base class
            cause = type(error).__name__
            if isinstance(error, OSError) and error.filename:
                cause = f"{error.strerror}: {error.filename}; HF_HOME sets the cache directory"
            raise PartsightError(
                f"The pretrained weights could not be downloaded ({cause}). "
                f"{self.download_instructions}"
            ) from None
        return Path(path)

    def _is_published_file(self, path: Path) -> bool:
        return _compute_cached_content_key(path, get_stat_signature(path)) == self.published_key


DINO = PretrainedModel(
    architecture="vit_small_patch14_dinov2",
    tag="lvd142m",
    revision="4610ca143709d58a633b6397a74412c2c3842454",
    file_name=_HUB_FILE_NAME,
    published_key="04d27f3400d059fc0cfd7d17dd1909a7",
)
INCEPTION = PretrainedModel(
    architecture="inception_v3",
    tag="tv_in1k",
    revision="393d84cc85c467d8fbc0dc81a65c04e87a32572c",
    file_name="inception_v3.safetensors",
    published_key="9c452c63a67fd03a38a78c401ba12d4b",
)
VGG = PretrainedModel(
    architecture="vgg16",
    tag="tv_in1k",
    revision="b8d8aa2dd860af9233c8c67385a8097fd6c35d3f",
    file_name="vgg16.safetensors",
    published_key="57b026918159a6bf9faf8405c3a55190",
)


@cache
def _compute_cached_content_key(path: Path, _stat_signature: str) -> str:
    """Return the content key of `path`. `_stat_signature` only invalidates the cache."""
    return compute_content_key(path)
