"""The training loop that all networks use, device and dtype selection, and weight export."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial

import numpy as np
import torch
from torch import nn
from torch.optim import AdamW
from torch.optim.lr_scheduler import LambdaLR, LRScheduler, OneCycleLR, StepLR

from partsight.core.arrays import FloatArray, Record
from partsight.core.progress import track_progress
from partsight.nn.muon import Muon
from partsight.nn.training_config import TrainingConfig

_WEIGHT_DECAY = 0.05
_WARMUP_FRACTION = 0.15
_DECAY_INTERVAL_COUNT = 10


@cache
def select_device() -> torch.device:
    """Return the CUDA device if this build of torch can run a kernel on it, else the CPU.

    A GPU that is too old for the build still counts as available.
    """
    if torch.cuda.is_available():
        with suppress(RuntimeError):
            torch.ones(1, device="cuda").add(1).item()
            return torch.device("cuda")
    return torch.device("cpu")


def select_fastest_dtype() -> torch.dtype:
    """Return bfloat16 if the device supports it natively, else float16 (GPU) or float32 (CPU).

    Emulated bfloat16 is far slower than float32.
    """
    if select_device().type == "cuda":
        has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if has_bfloat16 else torch.float16
    return torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else torch.float32


def move_to_device(network: nn.Module) -> nn.Module:
    """Return `network` on the selected device, in the channels-last memory format."""
    return network.to(select_device()).to(memory_format=torch.channels_last)


@contextmanager
def fork_seeded_rng(seed: int) -> Iterator[None]:
    """Make torch deterministic inside the context, and restore its RNG state on exit."""
    cuda_devices: list[int] | None = None if select_device().type == "cuda" else []
    with (
        torch.random.fork_rng(cuda_devices),
        torch.backends.cudnn.flags(enabled=True, deterministic=True),
    ):
        torch.manual_seed(seed)
        yield


@contextmanager
def use_single_thread() -> Iterator[None]:
    """Disable torch's intra-op parallelism, so that each calling thread uses one core."""
    previous_thread_count = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(previous_thread_count)


def train_network(
    network: nn.Module,
    compute_batch_loss: Callable[[], torch.Tensor],
    config: TrainingConfig,
    description: str,
    after_step: Callable[[int], None] | None = None,
) -> FloatArray:
    """Train `network` in place, and return the (config.steps,) loss of each step.

    `compute_batch_loss` samples a batch and returns its loss. `description` labels the progress
    bar. `after_step` is called with the number of completed steps.
    """
    network.train()
    schedulers = _build_schedulers(network, config)
    use_bfloat16 = not config.is_published and select_fastest_dtype() == torch.bfloat16

    losses = torch.empty(config.steps, device=select_device())
    for step in track_progress(range(config.steps), description, config.steps):
        with torch.autocast(select_device().type, torch.bfloat16, enabled=use_bfloat16):
            loss = compute_batch_loss()
        loss.backward()
        for scheduler in schedulers:
            scheduler.optimizer.step()
            scheduler.optimizer.zero_grad()
            scheduler.step()
        losses[step] = loss.detach()
        if after_step:
            after_step(step + 1)
    return np.asarray(losses.cpu().numpy())


def export_weights(network: nn.Module) -> Record:
    """Return the state dict of `network` as NumPy arrays."""
    return {name: tensor.cpu().numpy() for name, tensor in network.state_dict().items()}


def restore_network(build_network: Callable[[], nn.Module], weights: Record) -> nn.Module:
    """Return a network with `weights`, on the selected device and in evaluation mode."""
    # The meta device skips allocating and initializing weights that would be replaced at once.
    with torch.device("meta"):
        network = build_network()
    state_dict = {name: torch.from_numpy(weights[name]) for name in network.state_dict()}
    network.load_state_dict(state_dict, assign=True)
    return move_to_device(network).eval()


def _build_schedulers(network: nn.Module, config: TrainingConfig) -> list[LRScheduler]:
    """Return the learning rate scheduler of each optimizer that `config` specifies."""
    learning_rate = config.learning_rate
    parameters = list(network.parameters())
    if config.optimizer:
        optimizer = getattr(torch.optim, config.optimizer)(parameters, learning_rate)
        decay_interval = math.ceil(config.steps / _DECAY_INTERVAL_COUNT)
        return [StepLR(optimizer, decay_interval, config.learning_rate_decay)]

    build_adamw = partial(AdamW, lr=learning_rate, weight_decay=_WEIGHT_DECAY, fused=True)
    if not config.uses_muon:
        adamw = build_adamw(parameters)
        return [OneCycleLR(adamw, learning_rate, config.steps + 1, pct_start=_WARMUP_FRACTION)]

    def compute_rate_factor(step: int) -> float:
        warmup_steps = _WARMUP_FRACTION * config.steps
        rising_factor = (step + 1) / warmup_steps
        falling_factor = (config.steps - step) / (config.steps - warmup_steps)
        return min(rising_factor, falling_factor, 1)

    kernels = [parameter for parameter in parameters if parameter.ndim > 2]
    other_parameters = [parameter for parameter in parameters if parameter.ndim <= 2]
    optimizers = [Muon(kernels, learning_rate, _WEIGHT_DECAY), build_adamw(other_parameters)]
    return [LambdaLR(optimizer, compute_rate_factor) for optimizer in optimizers]
