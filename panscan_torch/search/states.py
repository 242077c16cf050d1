"""The states that the search has in one picture, with their prices."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from fractions import Fraction

from ..config.plan import PlanSettings
from ..croppath import Box
from .layouts import Layouts, layouts_for
from .resumable import SearchConfig
from .timing import Timing
from .windows import Windows

_ENTRY = 0.18  # of the price of changing layout, for opening a shot in a layout new to the viewer


@dataclass(frozen=True, eq=False)
class States:
    layouts: Layouts
    windows: Windows
    config: SearchConfig

    @classmethod
    def of(
        cls,
        picture: Box,
        aspect: Fraction,
        names: Collection[str],
        max_zoom: float | None,
        settings: PlanSettings,
        timing: Timing,
    ) -> "States":
        camera, limit = settings.style, max_zoom or math.inf
        layouts = layouts_for(picture, aspect, names, settings.window, limit, camera.published)
        # Splits have no place of their own, so they need only one window to stand for it.
        windows = Windows(picture, aspect, layouts.scales or (math.inf,))
        moves, persistence = windows.moves(camera, timing.rate), camera.persistence * timing.rate
        still = settings.camera == "still"
        return cls(layouts, windows, SearchConfig(moves, timing, round(persistence), still))

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self.layouts), *self.windows.shape[1:]

    def look(self, layout: int) -> tuple[str, float]:
        """What tells one layout from another to a viewer, whatever the picture."""
        sizes = [*self.layouts.scales, *(split.panes for split in self.layouts.splits)]
        return self.layouts.name(layout), round(sizes[layout], 1)

    def entry_prices(self, before: tuple[str, float] | None) -> list[float]:
        """For each layout, so that padding or a split does not pop in for one short shot."""
        cut = self.config.moves.cut
        # A video's first shot breaks no habit, so it pays less.
        price = (_ENTRY * cut.layout if cut else 0.0) / (1 if before else 2)
        looks = map(self.look, range(len(self.layouts)))
        return [price * (look[0] != "crop" and look != before) for look in looks]
