"""A pretrained encoder as the postprocessor of a stage."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from partsight.core.arrays import Record
from partsight.encoders.weights import PretrainedModel


class Embedder(NamedTuple):
    """A `Postprocessor` that converts a part's renders to embeddings.

    Torch is imported lazily, so a run whose embeddings are all cached never loads it.
    """

    model: PretrainedModel
    weights_directory: str | None

    @property
    def key(self) -> str | None:
        return self.model.get_content_key(self.weights_directory)

    def check_requirements(self) -> None:
        """Raise `PartsightError` if the weights are unavailable."""
        self.model.find_weights(self.weights_directory)

    def preload(self) -> None:
        from partsight.encoders.backbone import load_encoder

        load_encoder(self.weights_directory, self.model)

    @contextmanager
    def open_session(self) -> Iterator[Callable[[Record], Record]]:
        """Yield a thread-safe function from renders to embeddings. Each call uses one core."""
        from partsight.encoders.backbone import compute_embedding
        from partsight.nn.training import use_single_thread

        with use_single_thread():
            yield partial(
                compute_embedding, weights_directory=self.weights_directory, model=self.model
            )
