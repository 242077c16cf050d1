"""Lifting captions that the picture's panes would cut: which ones, and on which frames."""

import bisect
import math
from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch

from ..croppath import Box, CropPath, Pane
from ..cues.analysis import Features
from ..files.directions import Direction
from .caption_blocks import Block, CaptionBlocks
from .strips import StripPlacer, View, overlap

_FORESIGHT = 0.5  # seconds of the path that are seen before a caption is left in the picture
_HORIZON = 1.5  # seconds of captions and faces that are seen, if the search waits as long anyway
_BRIEFEST = 0.3  # seconds; a strip that would come so near its caption's end is only a flash
_LASTING = 7.0  # seconds; what is up for longer is no subtitle, and is judged anew at each cut
# Within `_PAUSE` seconds of a strip, a line stays in the picture only if it takes no more than
# `_SHORT` of the window. A longer one would be a jump in size for no gain.
_PAUSE, _SHORT = 2.0, 0.75
_MOST_STRIPS = 3
_WHOLE = 0.985


class _Frames(NamedTuple):
    times: list[float]
    shots: list[int]
    layouts: list[int]
    panes: list[list[Pane]]

    def until(self, row: int, time: float) -> range:
        return range(row, max(bisect.bisect_left(self.times, time), row + 1))


class CaptionLifter:
    """Follows the search for one aspect: `observe` all features, and `push` the decided path.

    `frame` is the part of the source that was analysed. `patience` is the search's own delay in
    seconds, and `foresees` says whether the path may be held back beyond that.
    """

    def __init__(
        self,
        placer: StripPlacer,
        frame: Box,
        directions: Sequence[Direction] = (),
        *,
        lifts: bool = True,
        patience: float = math.inf,
        foresees: bool = True,
    ) -> None:
        self._placer, self._frame, self._lifts = placer, frame, lifts
        self._directions = [each for each in directions if each.kind in ("lift", "ignore")]
        self.delay = _FORESIGHT * foresees  # seconds, on top of the search's
        self._horizon = max(self.delay, min(_HORIZON, 0.9 * patience))
        self._reports: deque[tuple[float, list[list[float]]]] = deque()
        self._faces: deque[tuple[float, int, list[Box]]] = deque()
        self._observed = -math.inf
        self._blocks = CaptionBlocks(frame)
        self._lifted_at = -math.inf
        self._held: CropPath | None = None
        self._framing = (-1, -1)  # the last frame's shot and layout

    def observe(self, features: Features) -> None:
        x, y, w, h = self._frame
        times = features.times[features.sampled].tolist()
        shots, people = features.shots[features.sampled].tolist(), features.faces.tolist()
        captions = features.captions.numpy()
        for time, shot, rows, faces in zip(times, shots, captions, people, strict=True):
            self._reports.append((time, rows[rows[:, 0] > 0].tolist()))
            boxes = [
                Box(x + (cx - fw / 2) * w, y + (cy - fh / 2) * h, fw * w, fh * h)
                for cx, cy, fw, fh, confidence in faces
                if confidence > 0.5
            ]
            self._faces.append((time, shot, boxes))
        self._observed = float(features.times[-1])

    def push(self, piece: CropPath, last: bool = False) -> CropPath:
        """The frames whose captions are now decided."""
        path = piece if self._held is None else CropPath.join([self._held, piece])
        times = path.times.tolist()
        count = len(times)
        if times and not last:
            count = bisect.bisect_right(
                times, min(times[-1] - self.delay, self._observed - self._horizon)
            )
        self._held = path[count:]
        frames = _Frames(
            times, path.shots.tolist(), path.layouts.tolist(), list(path.frame_panes())
        )
        strips = [self._strips(frames, row) for row in range(count)]
        most = max(map(len, strips), default=0)
        if not most:
            return path[:count]
        rows = [each + [(0.0,) * 8] * (most - len(each)) for each in strips]
        return path[:count].with_lifted(*torch.tensor(rows, dtype=torch.float64).chunk(2, 2))

    def _strips(self, frames: _Frames, row: int) -> list[tuple[float, ...]]:
        """The box and the place of each strip of a frame."""
        time, framing = frames.times[row], (frames.shots[row], frames.layouts[row])
        is_cut, self._framing = framing != self._framing, framing
        # Only what was reported within a fixed horizon counts, so that chunking changes nothing.
        while self._reports and self._reports[0][0] <= time + self._horizon:
            self._blocks.report(self._reports.popleft()[1])
        while len(self._faces) > 1 and self._faces[1][0] <= time:
            self._faces.popleft()
        directed = [each for each in self._directions if each.during(framing[0], time, time)]
        asked = [each.enabled for each in directed if each.kind == "lift"]
        self._blocks.advance(time, [each.region for each in directed if each.region])
        if not (asked[-1] if asked else self._lifts):
            self._blocks.current.clear()

        for block in self._blocks.current:
            lapses = is_cut and time - block.start > _LASTING
            if lapses:
                block.slot = block.place = None
            ahead = frames.until(row, min(block.end, time + self.delay + 1e-6))
            # A new caption is lifted if it is going to be cut, an older one once it is.
            watched = ahead if lapses or block.start == time else ahead[:1]
            in_time = is_cut or block.start == time or block.end - time > _BRIEFEST
            busy = [each.slot for each in self._blocks.current if each.slot]
            if not block.slot and len(busy) < _MOST_STRIPS:
                follows = block.start == time and time - self._lifted_at < _PAUSE
                widest = _SHORT if follows else 1
                cut = not all(_is_whole(block.text, frames.panes[at], widest) for at in watched)
                if asked or (cut and in_time):
                    block.slot = self._placer.slot(
                        block.strip, block.line_height, time, busy, self._blocks.lengths
                    )
            if block.slot and (is_cut or not block.place):
                view, is_up = self._view(frames, ahead, block), block.continues or bool(block.place)
                block.place = self._placer.place(
                    block.strip, block.slot, view, is_up and not lapses
                )
            if block.slot:
                block.slot.used = self._lifted_at = time
        return [(*each.strip, *each.place) for each in self._blocks.current if each.place]

    def _view(self, frames: _Frames, ahead: range, block: Block) -> View:
        row, panes = ahead[0], frames.panes[ahead[0]]
        taken: list[Box] = []
        for other in (each for each in self._blocks.current if each is not block):
            if other.place:
                taken.append(other.place)
            elif not other.slot and _is_whole(other.text, panes):
                taken += self._placer.shown(other.text, panes)
        return View(
            frames.shots[row], panes, list(self._faces_shown(frames, ahead, block.end)), taken
        )

    def _faces_shown(self, frames: _Frames, ahead: range, end: float) -> Iterator[Box]:
        """Where this shot's faces are in the output until `end`, as far as the path is known."""
        now, shot = frames.times[ahead[0]], frames.shots[ahead[0]]
        rows = [row for row in ahead if frames.shots[row] == shot]
        for time, own_shot, faces in self._faces:
            if time > min(end, now + self._horizon):
                break
            row = next((row for row in rows if frames.times[row] >= time), rows[-1])
            for face in faces if own_shot == shot else ():
                yield from self._placer.shown(face, frames.panes[row])


def _is_whole(text: Box, panes: list[Pane], widest: float = 1) -> bool:
    boxes = (pane.box for pane in panes)
    return any(overlap(text, box) >= _WHOLE and text.w <= widest * box[2] for box in boxes)
