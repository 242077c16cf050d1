"""Features beyond the paper's: what viewers mind when a picture is cut, squashed or bent.

Each is 0 for a target that does no harm and grows with the harm. Most are one kind of harm,
averaged over one kind of content: `squashed_face` is the change of aspect where faces are.
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from .criteria import line_bows
from .pair import Pair
from .pixels import TINY, box_mean, gradients, length, positions, size_of, weighted_mean

SUBJECTS = ("face", "body", "object", "gaze")
_TRACE = 0.003  # share of the picture below which a subject counts for less and less
_TORN = 4.0  # source pixels per target pixel past which content is removed, not squeezed


def faults(pair: Pair) -> dict[str, Tensor]:
    original, found = pair.original, pair.match.found
    contents = {
        "important": original.energy,
        "detail": original.detail / (original.detail.mean() + 1e-4),
    }
    contents |= {name: original.subjects[name].square() for name in SUBJECTS}
    harms = deformation(pair)
    sliced = (pair.cut_edges + harms.pop("torn")) * found
    result = {"lost_area": 1 - pair.shown.mean()}
    for name, content in contents.items():
        mass, seen = content.mean() + _TRACE, pair.at_origin(content) * found
        result[f"lost_{name}"] = (content * (1 - pair.shown)).mean() / mass
        result[f"sliced_{name}"] = (seen * sliced).sum() / (mass * content.numel()).sqrt()
        for kind, harm in harms.items():
            result[f"{kind}_{name}"] = (seen * harm).mean() / (seen.mean() + _TRACE)
    bow, extent = line_bows(pair)
    diagonal = math.hypot(*size_of(original.lab))
    result["bowed_lines"] = (bow.clamp(max=diagonal / 40) * extent).sum() / diagonal**2
    result["unlike_blocks"] = _unlike_blocks(pair)
    result["off_centre"] = _off_centre(pair)
    return result


def deformation(pair: Pair) -> dict[str, Tensor]:
    """(h, w) maps of each way in which the target is locally not the source."""
    found = pair.match.found.float()
    inner = (box_mean(found, 1) > 0.999).float()
    raw = torch.cat(gradients(pair.match.origin))  # dx/du, dy/du, dx/dv, dy/dv
    jacobian = raw.clamp(-_TORN, _TORN)

    def around(radius: int, shrink: int = 1) -> Tensor:
        stack = torch.cat([jacobian * inner, inner[None]])
        coarse = box_mean(F.avg_pool2d(stack, shrink, ceil_mode=True), radius)
        smooth = F.interpolate(coarse[None], size_of(inner), mode="bilinear")[0]
        return smooth[:4] / (smooth[4] + TINY)

    fine, local, wide = around(1), around(2, 3), around(3, 8)
    a, c, b, d = local
    # A 2x2 matrix is a similarity plus a reflected one; their ratio is the change of shape.
    similar, unlike = torch.hypot(a + d, c - b) + TINY, torch.hypot(a - d, c + b)
    maps = {
        "squashed": (unlike / similar).clamp(max=1),
        "shrunk": (1 - (a * d - b * c).clamp(min=1).rsqrt()),
        "sheared": ((b.abs() + c.abs()) / similar).clamp(max=1),
        "jagged": (length(fine - local) / similar).clamp(max=1),
        "bent": (length(local - wide) / similar).clamp(max=1),
        "torn": ((raw.abs().amax(0) - _TORN) / _TORN).clamp(0, 1) / 2,
    }
    return {name: each * inner for name, each in maps.items()}


def _unlike_blocks(pair: Pair, side: int = 8) -> Tensor:
    """One less the aspect ratio similarity of Zhang et al. (2016), a block's shape and size."""
    energy = F.avg_pool2d(pair.original.energy[None], side, ceil_mode=True)[0]
    found = pair.match.found
    column, row = pair.nearest[:, found] // side
    block = (row * energy.shape[1] + column).expand(2, -1)
    places = positions(size_of(found), found.device)[:, found]
    high, low = (
        places.new_zeros(2, energy.numel()).scatter_reduce(1, block, each, how, include_self=False)
        for each, how in ((places + 1, "amax"), (places, "amin"))
    )
    wide, tall = (high - low) / side
    shape = (2 * wide * tall + 1e-6) / (wide.square() + tall.square() + 1e-6)
    size = torch.exp(-0.3 * ((wide + tall) / 2 - 1).square())
    return weighted_mean(1 - shape * size, energy.flatten())


def _off_centre(pair: Pair) -> Tensor:
    """How much further from the middle the important content sits than it did."""

    def distance(energy: Tensor) -> Tensor:
        size = energy.new_tensor(size_of(energy)[::-1])[:, None, None]
        place = (positions(size_of(energy), energy.device) + 0.5) / size - 0.5
        return ((place * energy).sum((1, 2)) / (energy.sum() + TINY)).norm()

    energy = pair.original.energy
    return (distance(pair.at_origin(energy) * pair.match.found) - distance(energy)).clamp(min=0)
