"""Composed frames whose lettering, content and inset are known exactly."""

from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image, ImageDraw, ImageFont

from panscan_torch.config.options import build
from panscan_torch.config.plan import PlanSettings
from panscan_torch.cues.frames import luma_of, resized
from panscan_torch.cues.lettering import LetteringAnalyser
from panscan_torch.media.scene import Scene
from panscan_torch.planning.model import Model

WIDTH, HEIGHT, RATE = 640, 360, 30
SIZE = np.array([WIDTH, HEIGHT] * 2)


class Words(NamedTuple):
    text: str
    first: int = 0
    stop: int = 10**6
    at: tuple[float, float] = (320, 325)
    size: int = 22
    anchor: str = "mm"
    speed: float = 0  # pixels a frame, to the left

    def draw(self, picture, number, fill="white", outline=2):
        at = self.at[0] - self.speed * number, self.at[1]
        font = ImageFont.load_default(self.size)
        style = {"stroke_width": outline, "stroke_fill": "black"}
        ImageDraw.Draw(picture).text(at, self.text, fill, font, self.anchor, **style)

    @property
    def box(self):
        """x1, y1, x2, y2 of the ink."""
        ink = ImageFont.load_default(self.size).getbbox(self.text, anchor=self.anchor)
        return np.add(ink, self.at * 2)


@cache
def footage(count):
    """A pan, and after 60% of the frames a cut."""
    scene = Scene(0, count / RATE, HEIGHT)
    return [scene.frame(number) for number in range(count)]


def subtitled(count, lines):
    pictures = [Image.fromarray(frame) for frame in footage(count)]
    for words in lines:
        for number in range(words.first, min(words.stop, count)):
            words.draw(pictures[number], number)
    return pictures


def slide(lines):
    picture = Image.new("RGB", (WIDTH, HEIGHT), "white")
    for words in lines:
        words.draw(picture, 0, "navy", outline=0)
    return picture


def as_frames(pictures):
    return torch.from_numpy(np.stack(pictures))


@cache
def _extractor():
    return Model.load(build(PlanSettings, device="cpu")).extractor


@torch.no_grad()
def lettering(pictures, face=(0, 0, 0, 0, 0), at_once=1):
    """The lettering cues of one shot, in which a face is where the caller says."""
    luma = luma_of(resized(as_frames(pictures), (512, 288)))
    times, sampled = torch.arange(len(luma)).double() / RATE, list(range(0, len(luma), 6))
    faces = torch.tensor(face).float().expand(len(sampled), 1, 5)
    analyser = LetteringAnalyser(_extractor().lettering_maps, at_once)
    analyser.feed(luma)
    return analyser.push(times, torch.zeros(len(luma)).long(), sampled, faces)
