"""From cue maps to relevance."""

from .loglinear import LogLinear
from .untrained import WeightedSum

Scorer = LogLinear | WeightedSum

__all__ = ["LogLinear", "Scorer", "WeightedSum"]
