"""From small frames and sound to shots and cue maps."""

from .recipe import Recipe

__all__ = ["Recipe"]
