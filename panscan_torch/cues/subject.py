"""The subject cue: what a viewer would look at, judged from the picture and its motion."""

from pathlib import Path
from typing import TYPE_CHECKING, Self

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from .faces import paint_faces, prominence
from .maps import blurred, contrast, off_centre
from .network import MAPS, StillNet

if TYPE_CHECKING:
    from .view import View

MEMORY = 1.0  # seconds over which motion and doubt are averaged
INPUTS = 9
USUAL_DOUBT = 1 / 3
_FAINT, _CLEAR = 0.4, 0.7  # probabilities of a figure or lettering
_STIRRING, _MOVING = 2.0, 8.0  # cells a second


class Attention(nn.Conv2d):
    """Log density (K, 1, h, w) from (K, INPUTS, h, w) maps of content and motion.

    It is linear, because a few dozen clips teach a hidden layer nothing that holds on others.
    """

    def __init__(self) -> None:
        super().__init__(INPUTS, 1, 1, bias=False)

    def forward(self, input: Tensor) -> Tensor:
        logits = super().forward(input)
        return logits - logits.mean((2, 3), keepdim=True)


class SubjectNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.still, self.attention = StillNet(), Attention()

    @classmethod
    def load(cls, file: Path, device: torch.device) -> Self:
        network = cls()
        network.load_state_dict(load_file(file))
        network.requires_grad_(False).eval()
        for layer in network.still.modules():
            if device.type == "cpu" and getattr(layer, "kernel_size", None) == (1, 1):
                # It changes no result, but sends the layer to oneDNN, which is far faster here.
                layer.dilation = (2, 2)  # type: ignore[assignment]
        return network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]


def subject(view: "View") -> Tensor:
    """(K, 3, h, w): attention, faces, and people, animals and vehicles."""
    still = dict(zip(MAPS, view.still.chunk(len(MAPS), 1), strict=True))
    bells = paint_faces(view.faces, view.grid, 0.45)
    face = (bells * (view.faces[..., 4] * prominence(view.faces))[..., None, None]).amax(1, True)
    objects, bodies = still["object"].sigmoid(), still["body"].sigmoid()
    speed = blurred(view.speed)
    inputs = [
        contrast((still["gaze"] - still["gaze"].amax((2, 3), keepdim=True)).exp(), 0),
        contrast(objects, 0.005),
        objects,
        bodies,
        face,
        still["text"].sigmoid(),
        contrast(view.change, 0.002),
        contrast(view.lately("speed", speed, MEMORY), 0.2),
        (speed / 2).log1p(),
    ]
    attention = view.model.run(view.model.network.attention, torch.cat(inputs, 1))
    return torch.cat([attention, face, bodies], 1)


def centre(view: "View") -> Tensor:
    """(K, 1, h, w) distance from the middle, which matters as far as the subject is in doubt."""
    return from_centre(view.lately("doubt", doubt(view.subject[:, :1]), MEMORY), view.grid)


def doubt(attention: Tensor) -> Tensor:
    """(K,) the share of the picture that attention is spread over: its perplexity."""
    logs = attention.flatten(1).log_softmax(1)
    return (-logs.exp() * logs).sum(1).exp() / logs.shape[1]


def from_centre(doubts: Tensor, grid: tuple[int, int]) -> Tensor:
    return doubts.view(-1, 1, 1, 1) * off_centre(grid, doubts.device)[:1]


def sight(view: "View") -> Tensor:
    """(K, h, w) up to 1 near whatever can be a subject: a figure, lettering or movement."""
    seen = blurred(view.still[:, MAPS.index("body") :].sigmoid()).amax(1)
    speed = blurred(view.speed)[:, 0]
    speed = speed.maximum(view.lately("stirring", speed, MEMORY))
    kinds = (seen - _FAINT) / (_CLEAR - _FAINT), (speed - _STIRRING) / (_MOVING - _STIRRING)
    return torch.maximum(*kinds).clamp(0, 1)
