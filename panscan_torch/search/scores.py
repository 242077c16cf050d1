"""What each state of the search earns in a second (Eqs. 5 and 8 to 10, and the composition)."""

import math
from fractions import Fraction
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from ..config.camera import CameraConfig
from ..croppath import Box, Layout
from ..cues.custom import coverage
from .composition import EYE_LINE, misplacement, off_place, shown, wholeness
from .panes import MOST_PANES, ideal_panes
from .scene import Scene
from .states import States
from .subjects import main_peaks, ramp
from .sums import box_sums, integral_image, span_weights, sums_in
from .windows import CUT_GAP

_UNRIVALLED = 2.5  # further weight of a frame whose relevance fits one window
_BESIDE_CAST = 1.3  # most weight of a frame with a main person, whose head comes first
_USUALLY_HIDDEN = 0.684  # of 16:9 at 9:16, which the prices are set for
_SPILL = 0.1  # how much relevance counts that only a wider layout could hold
_UNFIT = 1.0  # price of a second of a split that does not suit the picture


class Scored(NamedTuple):
    """K analysed frames. S counts the sizes and then the P splits, which fill their Y and X."""

    scores: Tensor  # (K, S, Y, X) per second
    kept: Tensor  # (K, S, Y, X) share of the relevance that is shown
    may_cut: Tensor  # (K,) bool
    panes: Tensor  # (K, P, MOST_PANES, 4) ideal corners in pixels; NaN where a split is unfit

    def pick(self, rows: Tensor | slice) -> "Scored":
        return Scored(*(each[rows] for each in self))


class StateScorer:
    """Scores the layouts of one picture, from maps of a given (h, w) that cover `frame`."""

    def __init__(
        self,
        states: States,
        frame: Box,
        aspect: Fraction,
        camera: CameraConfig,
        grid: tuple[int, int],
        device: torch.device,
    ) -> None:
        windows, layouts, like = states.windows, states.layouts, torch.zeros(0, device=device)
        self._layouts, self._aspect, self._camera = layouts, aspect, camera
        x, y, w, h = windows.picture
        self._frame = like.new_tensor([frame.w, frame.h] * 2)
        self._picture = like.new_tensor([x, y, x + w, y + h])
        self._inside = coverage(torch.tensor([windows.picture]), frame, grid).to(like)
        self._penalties = windows.standing_penalties(camera).to(like)
        left, right = (
            (each / frame.w).to(like) for each in (windows.columns.low, windows.columns.high)
        )
        top, bottom = ((each / frame.h).to(like) for each in (windows.rows.low, windows.rows.high))
        self._edges = left[:, None], top[:, :, None], right[:, None], bottom[:, :, None]
        self._spans = [
            span_weights(low * cells, high * cells, cells)
            for low, high, cells in ((top, bottom, grid[0]), (left, right, grid[1]))
        ]
        share = windows.boxes[..., 2:].prod(-1) / (frame.w * frame.h)
        self._area = (share * math.prod(grid)).to(like)
        self._gap = like.new_tensor([windows.columns.side / frame.w, windows.rows.side / frame.h])
        self._gap *= CUT_GAP
        prices = [
            camera.stack * (each.panes / 2) ** 0.5 * (each.layout != Layout.SCREEN)
            for each in layouts.splits
        ]
        self._split_prices = like.new_tensor(prices)
        # A wide window can lose little, so what it loses counts for more.
        self._stakes = _USUALLY_HIDDEN / max(windows.hidden, _USUALLY_HIDDEN / 4)

    def __call__(self, scene: Scene) -> Scored:
        if not len(scene.relevance):  # as for most frames of a stream
            return Scored(*[scene.relevance] * 4)
        relevance = scene.relevance * self._inside
        total = relevance.sum((1, 2), keepdim=True).clamp(min=1e-12)
        shares = relevance / total
        kept = box_sums(integral_image(shares), *self._spans)
        panes = kept.new_zeros(len(kept), 0, MOST_PANES, 4)
        if self._camera.published:
            scores = kept * total[..., None] / self._area - self._penalties
            return Scored(scores, kept, torch.zeros_like(total[:, 0, 0]).bool(), panes)

        # A margin that reaches into a black bar could never be shown.
        corners = (self._picture / self._frame).view(2, 1, 2).repeat(1, 1, 2)
        content = scene.content[:, :4].clamp(*corners)
        scene = scene._replace(content=torch.cat([content, scene.content[:, 4:]], 1))
        two_people = self._two_people(scene)
        # The tightest layout that cuts nothing should win, so padding is earned by whole things,
        # and hardly by holding more of a relevance that is spread over the picture.
        best = kept.amax((2, 3), keepdim=True)
        enough = best[:, :1]
        weight = self._weight(scene, enough)
        scores = weight * self._stakes * (kept - (1 - _SPILL) * (best - enough))
        scores += wholeness(scene, self._camera, partial(shown, self._edges))
        misplaced = misplacement(scene.subjects, self._edges) + weight * self._off_peak(shares)
        scores -= self._camera.portrait * misplaced + self._penalties
        if self._layouts.splits:
            earned, held, fitness, panes = self._splits(scene, shares)
            earned = earned + fitness * weight * self._stakes * enough.lerp(held, _SPILL)
            sizes, shape = len(self._layouts.scales), (-1, -1, *kept.shape[2:])
            scores = torch.cat([scores[:, :sizes], earned.expand(shape)], 1)
            kept = torch.cat([kept[:, :sizes], held.expand(shape)], 1)
        return Scored(scores, kept, two_people, panes)

    def _weight(self, scene: Scene, best: Tensor) -> Tensor:
        """(K, 1, 1, 1) how much the relevance counts in each frame."""
        # With no subject in sight there is nothing to move for, and a slide is shown from a hold.
        weight = scene.relevance.amax((1, 2)) * (1 - 0.9 * scene.content[:, 4])
        # Where one window can hold everything, what slips out is surely missed.
        weight = weight * (1 + _UNRIVALLED * best.flatten() ** 3)
        weight = weight.lerp(weight.clamp(max=_BESIDE_CAST), scene.subjects.cast.amax(1))
        return weight.view(-1, 1, 1, 1)

    def _off_peak(self, shares: Tensor) -> Tensor:
        """As `misplacement`, for a lone peak of the relevance, which need not be a known thing."""
        peaks = main_peaks(shares)
        centre = []
        for profile in peaks.sum(1), peaks.sum(2):
            cells = profile.shape[1]
            centre.append(profile @ ((torch.arange(cells, device=peaks.device) + 0.5) / cells))
        middle = torch.stack(centre, 1)[:, None]
        alone = sums_in(peaks, torch.cat([middle - self._gap / 2, middle + self._gap / 2], 2)) ** 4
        x, y = middle.view(-1, 2, 1, 1, 1).unbind(1)
        left, top, right, bottom = self._edges
        off = off_place(x, left, right, 0.5) + off_place(y, top, bottom, EYE_LINE)
        return alone.view(-1, 1, 1, 1) * off.clamp(max=1)

    def _two_people(self, scene: Scene) -> Tensor:
        """(K,) whether a cut would read as a change of speaker, and not as a fault."""
        boxes, cast = scene.subjects.boxes, scene.subjects.cast > 0.4
        centres = (boxes[..., :2] + boxes[..., 2:]) / 2
        far = ((centres[:, None] - centres[:, :, None]).abs() > self._gap).any(3)
        return (far & cast[:, None] & cast[:, :, None]).flatten(1).any(1)

    def _splits(self, scene: Scene, shares: Tensor) -> tuple[Tensor, ...]:
        """For each split: (K, P, 1, 1) its composition, kept share and fitness, and its panes."""
        splits = self._layouts.splits
        ideal = [
            ideal_panes(each, scene, self._frame, self._picture, self._aspect) for each in splits
        ]
        panes, fitness = (torch.stack(each, 1) for each in zip(*ideal, strict=True))
        boxes = panes / self._frame
        edges = boxes[:, None, :, :, None].unbind(-1)

        def share(things: Tensor, slack: Tensor | float) -> Tensor:
            return shown(edges, things, slack).amax(3, keepdim=True)

        inside = sums_in(shares, boxes.flatten(1, 2)).view_as(boxes[..., 0])
        kept = torch.stack([inside[:, n, : each.panes].sum(1) for n, each in enumerate(splits)], 1)
        prices = self._split_prices + _UNFIT * (1 - fitness)
        earned = wholeness(scene, self._camera, share) * ramp(fitness, 0, 0.3)[..., None, None]
        earned = earned - prices[..., None, None]
        panes = panes.where(fitness[..., None, None] > 0.3, torch.nan)
        return earned, kept.clamp(max=1)[..., None, None], fitness[..., None, None], panes
