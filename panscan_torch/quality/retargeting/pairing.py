"""Bringing a target to its source's scale, and matching the two."""

from dataclasses import dataclass

import torch
from torch import Tensor

from .matching import THRESHOLD, match_pixels
from .padding import unpadded
from .pair import Original, Pair
from .pixels import Match, box_mean, gradients, length, positions, resize, sample, size_of, to_lab
from .registration import register

_SMALLEST = 0.5  # a target is shown at this share of the largest size that fits, or more
_ZOOMS = (1.0, 0.6, 0.36)  # tried in turn, as a share of that size
_CLOSE = 0.33  # a misfit, over the target's own contrast, that ends the search
_UNRELATED = 0.62


class Unrelated(ValueError):
    """The target was not made from the source."""


@dataclass(frozen=True)
class _Attempt:
    origin: Tensor  # (2, h, w) for the part of the target inside `frame`
    frame: tuple[float, float, float, float]  # top, bottom, left, right, as shares of the target
    plain: bool
    misfit: float


def pair_up(original: Original, target: Tensor, *, paper: bool, scale: float | None) -> Pair:
    """Match (3, h, w) RGB. `scale` relates its pixels to `original`'s; None fits it inside."""
    room = size_of(original.lab)
    fitting = min(room[0] / target.shape[1], room[1] / target.shape[2])
    scale = max(scale or fitting, _SMALLEST * fitting)
    scale = fitting if scale > 0.99 * fitting else scale
    fitted = to_lab(resize(target, size_of(target, fitting)).to(original.lab.device))
    best = _best_attempt(original.lab, fitted, scale / fitting)
    if best.misfit > _UNRELATED:
        raise Unrelated
    # Enlarging adds nothing, so an enlarged target is scored at the size of what it shows.
    across, down = gradients(best.origin)
    top, bottom, left, right = best.frame
    extent = max(
        float(across[0].median()) * best.origin.shape[2] / (right - left) / target.shape[2],
        float(down[1].median()) * best.origin.shape[1] / (bottom - top) / target.shape[1],
    )
    size = size_of(target, extent if fitting / 5 < extent < 0.9 * scale else scale)
    lab = to_lab(resize(target, size).to(fitted.device))
    inside = (
        slice(round(top * size[0]), round(bottom * size[0])),
        slice(round(left * size[1]), round(right * size[1])),
    )
    part = lab[:, inside[0], inside[1]]
    match = match_pixels(original.lab, part) if paper else _match(original.lab, part, best.origin)
    origin, found = lab.new_zeros(2, *size), torch.zeros_like(lab[0], dtype=torch.bool)
    padding = ~found
    origin[:, inside[0], inside[1]], found[inside] = match.origin, match.found
    padding[inside] = _outside(match.origin, room) if best.plain else False
    return Pair(original, lab, Match(origin, found & ~padding), padding)


def exact_pair(original: Original, panes: Tensor, places: Tensor, size: tuple[int, int]) -> Pair:
    """The target of `size` that shows each source box of `panes` in its box of `places`."""
    here = positions(size, original.lab.device) + 0.5
    origin, found = torch.zeros_like(here), torch.zeros_like(here[0], dtype=torch.bool)
    for pane, place in zip(
        panes.to(here)[..., None, None], places.to(here)[..., None, None], strict=True
    ):
        share = (here - place[:2]) / place[2:]
        inside = ((share >= 0) & (share < 1)).all(0)
        origin, found = (
            torch.where(inside, pane[:2] + share * pane[2:] - 0.5, origin),
            found | inside,
        )
    found &= ~_outside(origin, size_of(original.lab))
    return Pair(original, sample(original.lab, origin) * found, Match(origin, found), ~found)


def check_related(pair: Pair, rgb: Tensor) -> None:
    """Raise Unrelated unless (3, h, w) `rgb` is the target of `pair`, whatever its padding."""
    if _misfit(pair.target, to_lab(rgb.to(pair.target.device)) * pair.match.found) > _UNRELATED:
        raise Unrelated


def _best_attempt(source: Tensor, fitted: Tensor, given: float) -> _Attempt:
    """Register with and without the bars that the target seems to have, at several zooms."""
    height, width = size_of(fitted)
    frames = [(slice(None), slice(None)), *filter(None, [unpadded(fitted)])]
    attempts = []
    for zoom in dict.fromkeys(round(each, 2) for each in (given, *_ZOOMS)):
        for rows, columns in frames:
            part = fitted[:, rows, columns]
            (top, bottom, _), (left, right, _) = rows.indices(height), columns.indices(width)
            frame = (top / height, bottom / height, left / width, right / width)
            # Bars are added to make room, so what is between them has probably shrunk.
            grown = min(source.shape[1] / part.shape[1], source.shape[2] / part.shape[2])
            part = resize(part, size_of(part, zoom * grown))
            origin, plain = register(source, part)
            attempts.append(_Attempt(origin, frame, plain, _misfit(sample(source, origin), part)))
            if plain and attempts[-1].misfit < _CLOSE:
                return attempts[-1]
        if min(each.misfit for each in attempts) < _CLOSE:
            break
    return min(attempts, key=lambda each: each.misfit)


def _misfit(seen: Tensor, target: Tensor) -> float:
    """How much of the target's shading the match fails to explain, whatever its exposure."""
    shading = [box_mean(each, 1) - box_mean(each, 4) for each in (seen, target)]
    return float(length(shading[0] - shading[1]).mean() / (length(shading[1]).mean() + 0.002))


def _match(source: Tensor, target: Tensor, origin: Tensor) -> Match:
    """The registration `origin`, made at another size, for `target`."""
    here, size = positions(size_of(origin), origin.device), size_of(target)
    step = origin.new_tensor([origin.shape[2] / size[1], origin.shape[1] / size[0]])[:, None, None]
    origin = resize(origin - here, size) + (positions(size, origin.device) + 0.5) * step - 0.5
    return Match(origin, box_mean(length(sample(source, origin) - target), 2) < THRESHOLD)


def _outside(origin: Tensor, size: tuple[int, int]) -> Tensor:
    return (origin < -1.5).any(0) | (origin[0] > size[1] + 0.5) | (origin[1] > size[0] + 0.5)
