"""Lettering: its lines, which of them are captions, and what must be shown whole."""

import math
from collections import deque
from collections.abc import Callable
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from .lettering_network import SCREEN, find_lines
from .lettering_tracks import UNMOVED, Line, LineTracker, Track, around, blocks
from .screens import ScreenTracker

MOST_LINES = 16

# Least seconds between runs of the network, unless an overlay or a shot ends: within `_LULL`
# seconds of a caption, and otherwise.
_PERIOD, _IDLE_PERIOD, _LULL = 0.35, 0.55, 15.0
_CHANGE, _CHANGED = 24, 12  # grey levels, and how many sampled pixels make a picture new
# Confidence: of any line, of a caption where subtitles usually are, and of one elsewhere.
_SURE, _SUBTITLE, _CAPTION = 0.65, 0.72, 0.88
_STILL = 0.28  # seconds in one place, which tickers and things in motion do not manage
_FOLLOWS = 1.0  # seconds after a caption in which a briefer one may take its place
_OVERLAY = 0.6  # probability, for a caption
_TITLE, _TITLE_OVERLAY = 0.9, 0.7  # likewise for a title that stands still
_BEYOND_DOUBT = 0.95  # both, for any title
_TITLE_WIDTH, _TITLE_HEIGHT = 0.25, 0.05  # least shares of the frame, of it and of a line
_TOP, _BOTTOM = 0.22, 0.62  # captions lie above or below these shares of the height
_SUBTITLES_FROM = 0.7  # of the height, downwards
_CENTRED, _LOWER_THIRD = 0.07, 0.16  # of the width: how near the middle, and how long at least
_OVER_SCREEN = 0.045  # of the height; a program's own text is smaller than subtitles
_LEFT_CORNER, _RIGHT_CORNER = 0.24, 0.69  # what stays beyond these is a logo


class Lettering(NamedTuple):
    """For K analysed frames, on the CPU. Positions are shares of the frame; unused rows are 0."""

    lines: Tensor  # (K, L, 6) x1, y1, x2, y2, confidence, and 1 for a caption
    captions: Tensor  # (K, C, 7) float64 identity, x1, y1, x2, y2, start, end (inf while it is up)
    content: Tensor  # (K, 5) x1, y1, x2, y2, confidence of what must be shown whole
    inset: Tensor  # (K, 5) likewise, a presenter's picture inside another

    @classmethod
    def none(cls, count: int) -> "Lettering":
        captions = torch.zeros(count, 2 * MOST_LINES, 7, dtype=torch.float64)
        return cls(torch.zeros(count, MOST_LINES, 6), captions, *torch.zeros(2, count, 5))


class LetteringAnalyser:
    """Takes every frame of one video in order. It all happens on the CPU but `network`.

    When that is needed for a frame, it is given `at_once`: that one and the next analysed ones.
    """

    def __init__(self, network: Callable[[Tensor], Tensor], at_once: int = 1) -> None:
        self._network, self._at_once = network, at_once
        self._waiting: deque[np.ndarray] = deque()
        self._tracker, self._screens = LineTracker(), ScreenTracker()
        self._lines: list[Line] = []  # as the network last found them
        self._screen = 0.0
        self._seen = np.zeros(0, np.int16)  # a sample of that frame's pixels
        self._seen_at, self._caption_at, self._shot = -math.inf, -math.inf, -1
        self._recent: list[Track] = []  # captions that stood still, and ended lately

    def feed(self, luma: Tensor) -> None:
        """Keep (N, h, w) frames until `push`. A file's frames are on the CPU to begin with."""
        self._waiting.extend(luma.cpu().numpy())

    def push(self, times: Tensor, shots: Tensor, sampled: list[int], faces: Tensor) -> Lettering:
        """Go through the next frames that were fed. `faces` (K, F, 5) is of the `sampled` ones."""
        result, people = Lettering.none(len(sampled)), faces.tolist()
        rows = {index: row for row, index in enumerate(sampled)}
        frames = [self._waiting.popleft() for _ in range(len(times))]
        ahead: dict[int, Tensor] = {}

        def maps_of(row: int) -> Tensor:
            if row not in ahead:
                batch = np.stack([frames[index] for index in sampled[row : row + self._at_once]])
                ahead.update(enumerate(self._network(torch.from_numpy(batch)), row))
            return ahead.pop(row)

        for index, (time, shot) in enumerate(zip(times.tolist(), shots.tolist(), strict=True)):
            self._tracker.see(frames[index], time)
            if (row := rows.get(index)) is not None:
                found = self._analyse(frames[index], partial(maps_of, row), time, shot, people[row])
                for table, values in zip(result, found, strict=True):
                    if values:
                        table.numpy()[row, : len(values)] = values
        return result

    def _analyse(
        self,
        frame: np.ndarray,
        maps: Callable[[], Tensor],
        time: float,
        shot: int,
        faces: list[list[float]],
    ) -> tuple[list, ...]:
        ended = self._tracker.take_ended()
        stood = [each for each in ended if each.is_caption or each.end - each.start >= _STILL]
        urgent = shot != self._shot or any(each.line.overlay > _OVERLAY for each in stood)
        period = _PERIOD if time - self._caption_at < _LULL else _IDLE_PERIOD
        if urgent or time - self._seen_at > period:
            self._detect(frame, maps, time, urgent)
        ended = [each for each in ended + self._tracker.take_ended() if each.is_caption]
        self._recent += [each for each in ended if each.end - each.start >= _STILL]
        self._recent = [each for each in self._recent if time - each.end < _FOLLOWS]
        self._shot, tracks = shot, self._tracker.tracks

        content, inset = self._screens.push(frame, time, shot, self._screen, self._lines, faces)
        title = self._classify(time, frame.shape[1] / frame.shape[0], self._screens.is_screen)
        known = [each.line for each in tracks + ended]
        untracked = (each for each in self._lines if not any(map(each.overlaps, known)))
        lines = [[*each.line[:5], each.is_caption] for each in tracks[:MOST_LINES]]
        lines += [[*each[:5], False] for each in islice(untracked, MOST_LINES - len(lines))]
        captions = [
            [t.identity, *t.line[:4], t.start, t.end] for t in ended + tracks if t.is_caption
        ]
        self._caption_at = time if captions else self._caption_at
        return lines, captions[-2 * MOST_LINES :], content or title, inset

    def _detect(
        self, frame: np.ndarray, its_maps: Callable[[], Tensor], time: float, urgent: bool
    ) -> None:
        pixels = frame[::3, ::3].astype(np.int16)
        if urgent or (abs(pixels - self._seen) > _CHANGE).sum() >= _CHANGED:
            maps = its_maps()
            found = find_lines(maps)
            found[:, :4] = (found[:, :4] / np.array(frame.shape[::-1] * 2, np.float32)).clip(0, 1)
            lines = (Line(*each) for each in found.tolist())
            sure = [
                each
                for each in lines
                if each.confidence > _SURE and min(each.width, each.height) > 0
            ]
            self._lines = sorted(sure, key=lambda each: -each.width * each.height)
            self._screen, self._seen = float(maps[SCREEN, 0, 0].sigmoid()), pixels
        self._seen_at = time
        self._tracker.update(self._lines)

    def _classify(self, time: float, aspect: float, on_screen: bool) -> list[float]:
        """Mark the tracks that are captions. Returns the box of a title over footage, if any."""

        def settled(track: Track) -> bool:
            follows = any(track.line.overlaps(each.line) for each in self._recent)
            return time - track.start >= (UNMOVED if follows else _STILL)

        # One sure line speaks for a block, unless the others are clearly part of the scene.
        tracks = [each for each in self._tracker.tracks if each.line.overlay > _OVERLAY / 2]
        tracks = [each for each in tracks if each.is_caption or settled(each)]
        inner = [each.line for each in tracks if not _is_in_corner(each.line)]
        tracks = [each for each in tracks if any(_is_under(each.line, n, aspect) for n in inner)]
        # A title may be on the move, and then only the network can vouch for it.
        titles = [
            each for each in self._lines if min(each.confidence, each.overlay) > _BEYOND_DOUBT
        ]
        for indices in blocks([each.line for each in tracks], aspect):
            members = [tracks[index] for index in indices]
            lines = [each.line for each in members]
            block = around(lines)
            least = _SUBTITLE if _is_centred(block) and block.y1 > _SUBTITLES_FROM else _CAPTION
            least = _BEYOND_DOUBT if block.x1 > 0.5 else least  # few lower thirds start there
            sure = any(each.confidence > least and each.overlay > _OVERLAY for each in lines)
            if sure and _is_caption(block, lines, on_screen):
                for each in members:
                    each.is_caption = True
            elif any(each.confidence > _TITLE and each.overlay > _TITLE_OVERLAY for each in lines):
                titles += lines
        found = [[titles[index] for index in each] for each in blocks(titles, aspect)]
        titles = [around(lines) for lines in found if _is_title(lines)]
        return [*around(titles)[:4], 1.0] if titles else []


def _is_centred(line: Line) -> bool:
    return abs(line.x1 + line.x2 - 1) < 2 * _CENTRED


def _is_in_corner(line: Line) -> bool:
    return line.x2 < _LEFT_CORNER or line.x1 > _RIGHT_CORNER


def _is_under(line: Line, other: Line, aspect: float) -> bool:
    """Or over it. A short line in a corner is a logo, unless it heads or ends a longer one."""
    return other.x1 < (line.x1 + line.x2) / 2 < other.x2 and line.adjoins(other, aspect)


def _is_caption(block: Line, lines: list[Line], on_screen: bool) -> bool:
    """Subtitles are centred at the top or the bottom. Lower thirds need not be centred."""
    low = block.y1 + block.y2 > 2 * _BOTTOM and block.y1 > 0.5
    centred = _is_centred(block)
    if on_screen:
        return (
            centred
            and block.y1 > _SUBTITLES_FROM
            and min(each.height for each in lines) > _OVER_SCREEN
        )
    if centred:
        # What runs from side to side along the top is on a wall or a hoarding.
        return low or (block.y1 + block.y2 < 2 * _TOP and block.width < 0.95)
    return low and max(each.width for each in lines) > _LOWER_THIRD


def _is_title(lines: list[Line]) -> bool:
    block = around(lines)
    large = block.width > _TITLE_WIDTH and max(each.height for each in lines) > _TITLE_HEIGHT
    amid = block.y2 > _TOP and block.y1 < _BOTTOM
    return large and amid and not _is_caption(block, lines, on_screen=False)
