"""Spectral-residual saliency (Eqs. 1 to 3), of frames and of short volumes of video (§4.1)."""

import torch
from torch import Tensor

from .maps import blurred

VIDEO_REACH = 31  # frames before and after the frame of interest


def spectral_residual(signal: Tensor, dims: tuple[int, ...]) -> Tensor:
    """|F⁻¹(exp(R + iP))|² over `dims`, where R is the log amplitude less its local mean."""
    spectrum = torch.fft.fftn(signal - signal.mean(dims, keepdim=True), dim=dims)
    amplitude = torch.view_as_real(spectrum).square().sum(-1).sqrt()
    # Flat shapes have exact zeros in their spectra, whose logarithms would swamp the residual.
    local_mean = (amplitude + 0.02 * amplitude.mean(dims, keepdim=True) + 1e-4).log()
    for dim in dims:  # g₂, a box of three; the spectrum is periodic
        local_mean = (local_mean.roll(1, dim) + local_mean + local_mean.roll(-1, dim)) / 3
    whitened = torch.fft.ifftn(spectrum * (-local_mean).exp(), dim=dims, norm="ortho")
    return torch.view_as_real(whitened).square().sum(-1)


def saliency(grey: Tensor) -> Tensor:
    """(K, 1, h, w) saliency of (K, 1, h, w) frames about 64 pixels wide."""
    return blurred(spectral_residual(grey, (-2, -1)))  # the blur is g₁


def video_saliency(volumes: Tensor) -> Tensor:
    """(K, 1, h, w) saliency of the middle frame of each of (K, T, h, w) volumes."""
    middle = volumes.shape[1] // 2
    changes = volumes - volumes.mean(1, keepdim=True)  # what stands still is not salient here
    return blurred(spectral_residual(changes, (-3, -2, -1))[:, middle : middle + 1])
