"""Directions as limits on the states of the dynamic program."""

import itertools
import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from ..config.plan import LAYOUTS, PlanSettings
from ..croppath import CropPath
from ..cues.executor import to_device
from ..errors import InputError
from ..files.directions import Direction
from .easing import reach
from .states import States

_PLACING = ("keep", "hold")
_OF_LAYOUTS = ("whole", "layout", "avoid", "max_zoom")
_NEEDLESS = 4.0  # price of a step at each larger size, while a direction places the window


def allowed_layouts(
    settings: PlanSettings, directions: Sequence[Direction]
) -> tuple[frozenset[str], float | None]:
    """The names of the layouts that a segment may have, and its `max_zoom`.

    Directions overrule the settings, and a later one overrules an earlier one.
    """
    names = {"crop", "wide"} if settings.layout == "crop" else set(LAYOUTS)
    names, max_zoom = names - set(settings.avoid), settings.max_zoom
    if max_zoom is not None:
        names.discard("screen")  # which shows its content whole
    for each in directions:
        if settings.method == "paper" and each.layouts not in ((), ("crop",), ("whole",)):
            raise InputError(f"{each.file}: {each} does not go with +method=paper")
        if each.kind in ("whole", "layout"):
            names = set(each.layouts or ["whole"])
            max_zoom = None if names & {"wide", "whole"} else max_zoom
        elif each.kind == "avoid":
            names -= set(each.layouts)
        elif each.kind == "max_zoom":
            max_zoom = each.max_zoom
            names |= set() if names - {"whole", "screen"} else {"crop"}
            names = (names - {"screen"}) | ({"wide"} if "crop" in names else set())
    return frozenset(names), max_zoom


def breaks(directions: Sequence[Direction], states: States, settings: PlanSettings) -> list[float]:
    """The times at which the window may jump, whatever the picture does.

    They are the cuts that were asked for, the ends of a layout's span, and the start of a
    direction that leaves no time to pan from the one before.
    """
    times = {each.start for each in directions if each.kind == "cut"}
    times |= {edge for d in directions if d.kind in _OF_LAYOUTS for edge in (d.start, d.end)}
    placing = sorted((d for d in directions if d.kind in _PLACING), key=lambda each: each.start)
    windows = states.windows
    tightest = {each: _windows_for(each, states)[0] for each in placing}
    longest_pan = max(windows.rows.travel, windows.columns.travel) / settings.max_speed
    # Prices, and the grid's whole cells, keep a pan below the speed limit.
    needed = math.inf if states.config.still else 2 * _margin(states) + 1.5 * longest_pan
    for first, second in itertools.combinations(placing, 2):
        may_meet = first.shot == second.shot or None in (first.shot, second.shot)
        in_reach = (tightest[first] & tightest[second]).any()
        if may_meet and 0 <= second.start - first.end < needed and not in_reach:
            times.add(second.start)
    # What is sure to fail is refused before any work.
    if not any(each.kind in _OF_LAYOUTS for each in directions):
        for shot in {each.shot for each in placing}:
            for start, end in itertools.pairwise([-math.inf, *sorted(times), math.inf]):
                own = (d for d in placing if d.shot == shot and d.start < end and start < d.end)
                Constraints(list(own), states)
    return sorted(times - {math.inf, -math.inf})


class Constraints:
    """The `keep` and `hold` directions of one segment, which are refused if they cannot be met.

    A mask holds a little longer than its direction, so that easing averages allowed boxes only.
    """

    def __init__(self, directions: Sequence[Direction], states: States) -> None:
        self._states, self._margin = states, _margin(states)
        self._masks = {d: _windows_for(d, states) for d in directions if d.kind in _PLACING}
        for each, mask in self._masks.items():
            if not mask.any():
                w, h = states.windows.boxes[-1, 0, 0, 2:].tolist()
                cause = (
                    f"does not fit the {w:.0f}x{h:.0f} window; shrink the region, raise max_zoom "
                    "or use 'whole'"
                    if states.layouts.scales
                    else "needs one window, but the layout that is asked for there has several"
                )
                raise InputError(f"{each.file}: {each} {cause}")
        for each in self._masks:
            # A hold must suit all that overlaps it, and any other direction all that it starts in.
            end = each.end if each.kind == "hold" else math.nextafter(each.start, math.inf)
            together = [d for d in self._masks if d.start < end and each.start < d.end]
            # The whole picture is as near to any centre as it can be, but obeys no two of them.
            sizes = 1 if sum(bool(d.centre) for d in together) > 1 else None
            if not torch.stack([self._masks[d][:sizes] for d in together]).all(0).any():
                names = " and ".join(map(str, sorted(together, key=lambda each: each.line)))
                raise InputError(f"{each.file}: {names} contradict each other")

    def allowed(self, times: list[float], last_frame: float) -> np.ndarray:
        """(T, 2, S, Y, X) for moving and for holding; S, Y and X are 1 where all is allowed."""
        near = {d: steps for d, steps in self._steps(times).items() if d.start <= last_frame}
        if not near:
            return np.ones((len(times), 2, 1, 1, 1), bool)
        result = torch.ones(len(times), 2, *self._states.shape, dtype=torch.bool)
        for each, steps in near.items():
            result[steps] &= self._masks[each]
            if each.kind == "hold":
                result[steps, 0] = False
        return result.numpy()

    def charge(self, scores: Tensor, times: list[float]) -> None:
        """Lower the scores, so that a directed window is no wider than it must be."""
        placed = [steps for d, steps in self._steps(times).items() if d.region or d.centre]
        if placed:
            prices = _NEEDLESS * torch.stack(placed).any(0)[:, None] * torch.arange(scores.shape[1])
            scores -= to_device(prices, scores.device)[..., None, None]

    def enforce(self, path: CropPath) -> CropPath:
        """Keep regions in view in the frames around a cut too, where easing extrapolates."""
        for each in (each for each in self._masks if each.region):
            region, boxes = torch.tensor(each.region, dtype=torch.float64), path.boxes
            corner = boxes[:, :2].maximum(region[:2] + region[2:] - boxes[:, 2:])
            moved = torch.cat([corner.minimum(region[:2]), boxes[:, 2:]], 1)
            during = (path.times >= each.start) & (path.times < each.end)
            moved = self._states.windows.confine(moved).round(decimals=2)
            path.panes[during] = moved[during, None]
        return path

    def _steps(self, times: list[float]) -> dict[Direction, Tensor]:
        """The directions that hold at any of these times, and (T,) at which."""
        if not self._masks:
            return {}
        clock, margin = torch.tensor(times, dtype=torch.float64), self._margin
        return {
            each: (clock >= each.start - margin) & (clock < each.end + margin)
            for each in self._masks
            if times and each.start - margin <= times[-1] and times[0] < each.end + margin
        }


def _margin(states: States) -> float:
    timing = states.config.timing
    return (reach(timing.radius) + 1) / timing.rate


def _windows_for(direction: Direction, states: States) -> Tensor:
    """(S, Y, X) bool: the states that obey a `keep` or a `hold`. No split does."""
    corner, size = states.windows.boxes.split(2, -1)
    obeys = torch.ones(states.windows.shape, dtype=torch.bool)
    if direction.region:
        near, extent = torch.tensor(direction.region).split(2)
        origin, sides = torch.tensor(states.windows.picture).split(2)
        # Black bars, and an odd last row or column of pixels, are outside every window.
        near, far = near.maximum(origin), (near + extent).minimum(origin + sides)
        obeys = ((corner <= near) & (corner + size >= far - 1)).all(-1)
    elif direction.centre:
        away = (corner + size / 2 - torch.tensor(direction.centre)).abs().sum(-1)
        obeys = away <= away.amin((1, 2), keepdim=True)
    sizes = len(states.layouts.scales)
    return torch.cat([obeys[:sizes], obeys.new_zeros(len(states.layouts.splits), *obeys.shape[1:])])
