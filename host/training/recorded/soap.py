"""SOAP (Vyas and others, 2024): Adam, in the axes along which each layer's gradients vary independently."""

from collections.abc import Sequence

import torch
from torch import Tensor

MOMENTUM, MEMORY = 0.9, 0.99
REFRESH = 40  # steps between new axes, once the first few have settled them


class Soap:
    """For weights that are matrices. On these small networks it needs several times fewer steps than Adam."""

    def __init__(self, weights: Sequence[Tensor]) -> None:
        self._matrices = [_Matrix(weight.detach()) for weight in weights]
        self._count = 0

    @torch.inference_mode()
    def step(self, gradients: Sequence[Tensor], rate: float, decay: float) -> None:
        self._count += 1
        for matrix, gradient in zip(self._matrices, gradients, strict=True):
            matrix.weight.mul_(1 - rate * decay).sub_(matrix.direction(gradient, self._count), alpha=rate)


class _Matrix:
    def __init__(self, weight: Tensor) -> None:
        self.weight = weight
        self._mean, self._square = torch.zeros_like(weight), torch.zeros_like(weight)
        self._rows, self._columns = (torch.zeros(size, size) for size in weight.shape)

    def direction(self, gradient: Tensor, count: int) -> Tensor:
        self._rows.addmm_(gradient, gradient.T, beta=MEMORY)
        self._columns.addmm_(gradient.T, gradient, beta=MEMORY)
        if count in (1, 2, 5, 10) or count % REFRESH == 0:
            self._left, self._right = _axes(self._rows), _axes(self._columns)
        left, right = self._left, self._right
        self._mean.lerp_(gradient, 1 - MOMENTUM)
        self._square.lerp_((left.T @ gradient @ right).square_(), 1 - MEMORY)
        size = (self._square / (1 - MEMORY**count)).sqrt_().add_(1e-12)
        # Just after the axes turn, `size` can be far too small along some of them.
        return left @ (left.T @ self._mean @ right).div_(size).clamp_(-1, 1) @ right.T


def _axes(covariance: Tensor) -> Tensor:
    return torch.linalg.eigh(covariance.double()).eigenvectors.float()
