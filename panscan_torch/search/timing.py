"""How a look-ahead is shared among the cues, the search and the easing."""

import math
from dataclasses import dataclass

from ..config.plan import PlanSettings
from .easing import reach

_STRIDE = 1.2  # seconds decided at once, at the default look-ahead


@dataclass(frozen=True)
class Timing:
    """All in steps."""

    rate: float  # steps a second
    radius: int  # of the easing
    stride: int | None  # decided at once; None waits for the end of the shot
    horizon: int = 0  # seen beyond those

    @property
    def delay(self) -> float:
        """Seconds from a frame's evidence to its box, at most."""
        if self.stride is None:
            return math.inf
        return (self.stride - 1 + self.horizon + reach(self.radius) + 0.5) / self.rate


def timing_for(settings: PlanSettings, rate: float, frame_rate: float, cue_delay: int) -> Timing:
    """`rate` is in steps a second, and `cue_delay` in frames."""
    radius, lookahead = round(settings.easing * rate), settings.lookahead
    if lookahead is None:
        return Timing(rate, radius, None)
    if lookahead == "auto":
        if settings.horizon is None:
            return Timing(rate, radius, None)
        return Timing(rate, radius, math.ceil(_STRIDE * rate), math.ceil(settings.horizon * rate))
    if settings.method == "paper":  # a traceback every Δ frames, from where the last one ended
        return Timing(rate, radius, max(1, round(lookahead * rate / frame_rate)))
    # Easing comes first: a late camera is better than a jerky one.
    spare = math.floor((lookahead - cue_delay) * rate / frame_rate - 0.5)
    radius = min(radius, max(spare - reach(1) + 1, 1))
    spare = max(spare - reach(radius), 0)
    return Timing(rate, radius, 1 + spare // 5, spare - spare // 5)
