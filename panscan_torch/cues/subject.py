"""The subject cue: what a viewer would look at, judged from the picture and its motion."""

from pathlib import Path
from typing import TYPE_CHECKING, Self

import torch
import torch.nn.functional as F
from safetensors.torch import load_file
from torch import Tensor, nn

from .faces import paint_faces, prominence
from .maps import blurred, contrast
from .network import MAPS, StillNet

if TYPE_CHECKING:
    from .view import View

MEMORY = 1.0  # seconds over which motion is averaged
INPUTS = 10
_HIDDEN = 16


class Attention(nn.Module):
    """Log density (K, 1, h, w) from (K, INPUTS, h, w) maps of content and motion.

    Each cell also hears from the whole frame: a moving object matters less beside a face.
    """

    def __init__(self) -> None:
        super().__init__()
        self.direct = nn.Conv2d(INPUTS, 1, 1, bias=False)
        self.local = nn.Conv2d(INPUTS, _HIDDEN, 1)
        self.mixed = nn.Conv2d(_HIDDEN, _HIDDEN, 1)
        self.scene = nn.Conv2d(2 * _HIDDEN, _HIDDEN, 1)
        self.out = nn.Conv2d(_HIDDEN, 1, 1, bias=False)

    def forward(self, inputs: Tensor) -> Tensor:
        local = F.silu(self.local(inputs))
        scene = torch.cat([local.mean((2, 3), keepdim=True), local.amax((2, 3), keepdim=True)], 1)
        logits: Tensor = self.direct(inputs) + self.out(
            F.silu(self.mixed(local) + self.scene(scene))
        )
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
        return network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]


def subject(view: "View") -> Tensor:
    """(K, 3, h, w): attention, faces, and people, animals and vehicles."""
    still = dict(zip(MAPS, view.still.chunk(len(MAPS), 1), strict=True))
    bells = paint_faces(view.faces, view.grid, 0.45)
    face = (bells * (view.faces[..., 4] * prominence(view.faces))[..., None, None]).amax(1, True)
    objects, bodies = still["object"].sigmoid(), still["body"].sigmoid()
    speed = blurred(view.speed)
    earlier, counts = view.recall("speed", speed, MEMORY)
    lately = torch.einsum("kt,ktchw->kchw", F.normalize(counts, p=1), earlier)
    inputs = [
        contrast((still["gaze"] - still["gaze"].amax((2, 3), keepdim=True)).exp(), 0),
        contrast(objects, 0.005),
        objects,
        bodies,
        face,
        still["text"].sigmoid(),
        contrast(view.speed, 0.4),
        contrast(speed, 0.2),
        contrast(lately, 0.2),
        (speed / 2).log1p(),
    ]
    attention = view.model.run(view.model.network.attention, torch.cat(inputs, 1))
    return torch.cat([attention, face, bodies], 1)
