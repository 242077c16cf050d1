"""Each cue by name: how its maps are computed, and how many frames around it must see."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from . import saliency, speech, subject
from .maps import contrast, off_centre
from .view import LUMA_SCALE, RGB_SCALE, View, flow_gap

_STILL = 0.4  # cells a second; slower flow is mostly noise
_BRISK = 25.0  # cells a second that the published flow cue counts as 1


@dataclass(frozen=True)
class Cue:
    maps: Callable[[View], Tensor]  # (K, channels, h, w)
    # Frames needed before and after an analysed one, given the frame rate.
    context: Callable[[float], tuple[int, int]] = lambda rate: (0, 0)


def _normalised(view: View, maps: Tensor) -> Tensor:
    if view.model.recipe.published:
        return maps / maps.amax((2, 3), keepdim=True).clamp(min=1e-6)
    return contrast(maps, 1e-4)


def _saliency(view: View) -> Tensor:
    grey = view.grey(view.at[:, None], LUMA_SCALE)
    return _normalised(view, view.model.run(saliency.saliency, grey))


def _video_saliency(view: View) -> Tensor:
    frames = view.around(torch.arange(-saliency.VIDEO_REACH, saliency.VIDEO_REACH + 1))
    return _normalised(view, view.model.run(saliency.video_saliency, view.grey(frames, LUMA_SCALE)))


def _flow(view: View) -> Tensor:
    return view.speed / _BRISK if view.model.recipe.published else contrast(view.speed, _STILL)


def _flow_context(rate: float) -> tuple[int, int]:
    return (flow_gap(rate, published=False),) * 2


def _appearance(view: View) -> Tensor:
    rows = view.rgb.unflatten(1, (-1, RGB_SCALE)).sum(2, dtype=torch.int16)
    colours = F.avg_pool2d(rows.permute(0, 3, 1, 2).float(), (1, RGB_SCALE)) / (255 * RGB_SCALE)
    if view.model.recipe.published:
        return colours
    return colours - colours.mean((2, 3), keepdim=True)


def _position(view: View) -> Tensor:
    return off_centre(view.grid, view.rgb.device).expand(len(view.at), -1, -1, -1)


def _remembering(seconds: float) -> Callable[[float], tuple[int, int]]:
    return lambda rate: (round((seconds + 0.25) * rate), _flow_context(rate)[1])


CUES = {
    "saliency": Cue(_saliency),
    "video_saliency": Cue(_video_saliency, lambda rate: (saliency.VIDEO_REACH,) * 2),
    "flow": Cue(_flow, _flow_context),
    "appearance": Cue(_appearance),
    "position": Cue(_position),
    "subject": Cue(lambda view: view.subject, _remembering(subject.MEMORY)),
    "centre": Cue(subject.centre, _remembering(2 * subject.MEMORY)),
    "speech": Cue(speech.speech, _remembering(speech.MEMORY)),
}


def cue_maps(view: View) -> Tensor:
    """(K, C, h, w), the channels of the model's recipe."""
    return torch.cat([CUES[cue].maps(view) for cue in view.model.recipe.cues], 1)
