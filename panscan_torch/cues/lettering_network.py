"""A small network that finds lines of text in any script, and tells screens from footage."""

from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from .inference import loaded
from .network import Normaliser, dense_layer, doubled

CELL_WIDTH, CELL_HEIGHT = 8, 4  # pixels; lines are long and thin
# The maps. Logits: the cell is on a line's middle; that line was laid over the picture, not
# filmed; the picture is a screen, slide or card (the same in every cell).
LINE, OVERLAY, SCREEN = 0, 1, 6
EDGES = slice(2, 6)  # cells from the cell's centre to the line's left, top, right and bottom
REACH = 3.0  # cells; an end that is farther away is given as this
_ON_LINE = 0.45


class LetteringNetwork(nn.Module):
    """Maps (B, 7, H / 4, W / 8) for luma (B, H, W) uint8, whose sides are multiples of 8."""

    def __init__(self) -> None:
        super().__init__()
        self.normalise = Normaliser(128, 64)
        self.down8 = nn.Sequential(dense_layer(16, 16), dense_layer(16, 32, 2), dense_layer(32, 32))
        self.down16 = nn.Sequential(dense_layer(32, 48, 2), dense_layer(48, 48))
        self.down32 = nn.Sequential(
            dense_layer(48, 64, 2), dense_layer(64, 64), dense_layer(64, 48)
        )
        self.up16 = dense_layer(48, 32, kernel=(3, 5))
        self.up8 = nn.Sequential(dense_layer(32, 32), dense_layer(32, 32, kernel=(1, 3)))
        self.heads = nn.Conv2d(32, 2 * SCREEN, 1)
        self.screen = nn.Sequential(nn.Linear(80, 32), nn.ReLU(), nn.Linear(32, 1))

    @classmethod
    def load(cls, file: Path, device: torch.device) -> Self:
        return loaded(cls(), file, device)

    def forward(self, luma: Tensor) -> Tensor:
        # Blocks of 4×4 pixels become channels. Each row of a block moves as one word.
        words = luma.contiguous().view(torch.int32).unflatten(1, (-1, 4))
        blocks = words.mT.contiguous().view(torch.uint8)
        fine = self.down8(self.normalise(blocks.permute(0, 3, 1, 2)))
        middle = self.down16(fine)
        coarse = self.down32(middle)
        screen = self.screen(torch.cat([fine.mean((2, 3)), coarse.mean((2, 3))], 1))
        middle = self.up16(middle + doubled(coarse, middle))
        maps = self.heads(self.up8(fine + doubled(middle, fine)))
        # Each position speaks for two cells, one above the other.
        maps = maps.unflatten(1, (SCREEN, 2)).transpose(2, 3).flatten(2, 3)
        return torch.cat([maps, screen[..., None, None].expand_as(maps[:, :1])], 1)


def find_lines(maps: Tensor) -> np.ndarray:
    """(L, 6) x1, y1, x2, y2 in pixels, confidence and probability of an overlay, from (7, h, w).

    Every run of cells along a row proposes a box, and proposals for one line are pooled. They are
    few, so this runs on the CPU, where `maps` must be.
    """
    (chance, laid_over), edges = maps[LINE : OVERLAY + 1].sigmoid().numpy(), maps[EDGES].numpy()
    steps = np.diff((chance > _ON_LINE).astype(np.int8), prepend=0, append=0)
    (row, first), (_, stop) = (steps > 0).nonzero(), (steps < 0).nonzero()
    if not len(row):
        return np.zeros((0, 6), np.float32)
    (left, top, right, bottom), chance = edges[:, row], chance[row]  # a row for each run
    columns, run = np.arange(maps.shape[2]), np.arange(len(row))
    values = np.stack([np.ones_like(top), top, bottom, chance, laid_over[row]])
    sums = (values * (chance * ((columns >= first[:, None]) & (columns < stop[:, None])))).sum(2)
    weight, (above, below, confidence, overlay) = sums[0], sums[1:] / sums[0]
    x1 = (first + 0.5 - left[run, first]) * CELL_WIDTH
    x2 = (stop - 0.5 + right[run, stop - 1]) * CELL_WIDTH
    y1, y2 = (row + 0.5 - above) * CELL_HEIGHT, (row + 0.5 + below) * CELL_HEIGHT
    runs = np.stack([x1, y1, x2, y2, confidence, overlay], 1)

    shared = np.minimum.outer(y2, y2) - np.maximum.outer(y1, y1)
    spanned = np.maximum.outer(y2, y2) - np.minimum.outer(y1, y1)
    gap = np.maximum.outer(x1, x1) - np.minimum.outer(x2, x2)
    members = groups((shared > 0.55 * spanned) & (gap < 0.8 * shared))
    totals = members @ weight
    lines = (members * weight) @ runs / totals[:, None]
    lines[:, 0] = np.where(members, x1, np.inf).min(1)
    lines[:, 2] = np.where(members, x2, -np.inf).max(1)
    return np.asarray(lines[totals > 1.5], np.float32)


def groups(linked: np.ndarray) -> np.ndarray:
    """(G, N) bool members of each connected group, from (N, N) symmetric links."""
    labels = np.arange(len(linked))
    while True:
        lowest = np.where(linked, labels, labels[:, None]).min(1)
        if np.array_equal(lowest, labels):
            return np.equal.outer(np.unique(labels), labels)
        labels = lowest[lowest]
