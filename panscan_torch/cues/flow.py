"""Pyramidal Horn–Schunck optical flow (§4.2), with or without the camera's own motion."""

from functools import lru_cache

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class HornSchunck(nn.Module):
    """Flow (K, 2, h, w) in pixels, x then y, between (K, 1, h, w) frames in [0, 1].

    Given the `camera_motion`, the flow is what remains beyond it.
    """

    def __init__(self, smoothness: float = 0.03, levels: int = 4, iterations: int = 8) -> None:
        super().__init__()
        self.smoothness, self.levels, self.iterations = smoothness, levels, iterations

    def forward(self, first: Tensor, second: Tensor, camera: Tensor | None = None) -> Tensor:
        camera = first.new_zeros(len(first), 2, 3) if camera is None else camera
        pyramid = _pyramid(first, second, self.levels)
        flow = torch.zeros_like(pyramid[0])
        for pair in pyramid:
            if flow.shape != pair.shape:
                flow = 2 * F.interpolate(flow, pair.shape[-2:], mode="bilinear")
            flow = self._refine_flow(pair, camera, flow)
        return flow

    def _refine_flow(self, pair: Tensor, camera: Tensor, flow: Tensor) -> Tensor:
        """Horn and Schunck's Jacobi iterations, linearised about `flow`."""
        gradient, change = linearise(pair, camera, flow)
        change = change - (gradient * flow).sum(1, keepdim=True)
        pull = gradient / (self.smoothness**2 + gradient.square().sum(1, keepdim=True))
        along_x, along_y = gradient.chunk(2, 1)
        for _ in range(self.iterations):
            around = F.pad(flow, (1, 1, 1, 1), mode="replicate")
            mean = around[..., 1:-1, 2:] + around[..., 1:-1, :-2]
            mean.add_(around[..., 2:, 1:-1]).add_(around[..., :-2, 1:-1]).mul_(0.25)
            error = change.addcmul(along_x, mean[:, :1]).addcmul_(along_y, mean[:, 1:])
            flow = mean.addcmul_(pull, error, value=-1)
        return flow


def camera_motion(first: Tensor, second: Tensor) -> Tensor:
    """(K, 2, 3): the background's displacement as an affine function of (x, y, 1) in [-1, 1]."""
    camera = first.new_zeros(len(first), 2, 3)
    for pair in _pyramid(first, second, 4)[:-1]:
        camera = refine_affine(pair, camera)
    return camera


def _pyramid(first: Tensor, second: Tensor, levels: int) -> list[Tensor]:
    """Pairs (K, 2, h, w), the coarsest first."""
    pyramid = [torch.cat([first, second], 1)]
    for _ in range(levels - 1):
        pyramid.insert(0, F.avg_pool2d(pyramid[0], 2, ceil_mode=True))
    return pyramid


@lru_cache(32)
def _positions(h: int, w: int, device: torch.device) -> Tensor:
    """(3, h, w): x and y of pixel centres in [-1, 1], and ones."""
    x, y = ((2 * torch.arange(n, device=device) + 1) / n - 1 for n in (w, h))
    return torch.stack(torch.broadcast_tensors(x, y[:, None], torch.ones_like(x)))


def linearise(pair: Tensor, camera: Tensor, flow: Tensor | None) -> tuple[Tensor, Tensor]:
    """The gradient (K, 2, h, w) and the change in brightness that the motion leaves unexplained.

    Both are zero where the motion leads out of the frame.
    """
    h, w = pair.shape[-2:]
    grid = _positions(h, w, pair.device)
    target = grid[:2] + (camera @ grid.flatten(1)).unflatten(2, (h, w))
    if flow is not None:
        target[:, 0].add_(flow[:, 0], alpha=2 / w)
        target[:, 1].add_(flow[:, 1], alpha=2 / h)
    first, second = pair.chunk(2, 1)
    warped = F.grid_sample(
        second, target.permute(0, 2, 3, 1), padding_mode="border", align_corners=False
    )
    x, y = target.abs().chunk(2, 1)
    seen = ((x < 1 - 0.5 / w) & (y < 1 - 0.5 / h)).to(pair.dtype)
    both = F.pad(first + warped, (1, 1, 1, 1), mode="replicate")
    slopes = both[..., 1:-1, 2:] - both[..., 1:-1, :-2], both[..., 2:, 1:-1] - both[..., :-2, 1:-1]
    return torch.cat(slopes, 1) * (seen / 4), (warped - first) * seen


def refine_affine(pair: Tensor, camera: Tensor, steps: int = 3) -> Tensor:
    """Gauss–Newton steps on an affine motion (K, 2, 3), which discount what moves otherwise."""
    h, w = pair.shape[-2:]
    grid = _positions(h, w, pair.device).flatten(1)
    for _ in range(steps):
        gradient, change = (each.flatten(2) for each in linearise(pair, camera, None))
        slope = gradient.square().sum(1, keepdim=True)
        jacobian = torch.cat(
            [gradient[:, :1] * grid * (w / 2), gradient[:, 1:] * grid * (h / 2)], 1
        )
        # Dividing by the slope gives each pixel one vote, so a bold subject can't outvote a
        # faint background.
        misfit = change.square() / (slope + 1e-4)
        weights = 1 / ((slope + 1e-4) * (1 + misfit / (misfit.mean(2, keepdim=True) + 1e-4)) ** 2)
        weighted = jacobian * weights
        # The damping assumes a still camera where the picture is too plain to tell.
        damping = torch.eye(6, device=pair.device) * (0.01 * h * w * h * w / 4)
        step = torch.linalg.solve_ex(weighted @ jacobian.mT + damping, weighted @ change.mT).result
        camera = camera - step.view(-1, 2, 3)
    return camera
