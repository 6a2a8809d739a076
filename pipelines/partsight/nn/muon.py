"""The Muon optimizer (Jordan et al., 2024), for convolution kernels.

It replaces each momentum update by the nearest orthogonal matrix, so that rare directions are
learned as fast as dominant ones. `torch.optim.Muon` is no substitute: it accepts only matrices,
and orthogonalizes in bfloat16, which most CPUs emulate.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch.optim import Optimizer

_MOMENTUM = 0.9
# Of the quintic Newton-Schulz iteration, which drives every singular value towards 1.
_COEFFICIENTS = (3.4445, -4.775, 2.0315)
_ITERATION_COUNT = 4
# The root mean square of a typical AdamW update. Matching it lets both use one learning rate.
_UPDATE_RMS = 0.2


class Muon(Optimizer):
    """Nesterov momentum with orthogonalized updates and decoupled weight decay.

    Each parameter is treated as a matrix with one row for each output channel.
    """

    def __init__(
        self, parameters: Iterable[torch.Tensor], learning_rate: float, weight_decay: float
    ) -> None:
        super().__init__(parameters, {"lr": learning_rate, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for parameter in group["params"]:
                state = self.state[parameter]
                if not state:
                    state["momentum"] = torch.zeros_like(parameter)
                state["momentum"].lerp_(parameter.grad, 1 - _MOMENTUM)
                direction = parameter.grad.lerp(state["momentum"], _MOMENTUM).flatten(1)
                step_size = group["lr"] * _UPDATE_RMS * max(direction.shape) ** 0.5
                parameter.mul_(1 - group["lr"] * group["weight_decay"])
                parameter.sub_(orthogonalize(direction).view(parameter.shape), alpha=step_size)


def orthogonalize(matrix: torch.Tensor) -> torch.Tensor:
    """Return a matrix with the singular vectors of `matrix`, and singular values of about 1."""
    if matrix.shape[0] > matrix.shape[1]:  # the Gram matrix of the shorter side is cheaper
        return orthogonalize(matrix.T).T
    linear, cubic, quintic = _COEFFICIENTS
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(_ITERATION_COUNT):
        gram = matrix @ matrix.T
        polynomial = torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic)
        matrix = torch.addmm(matrix, polynomial, matrix, beta=linear)
    return matrix
