"""The `export.*` keys. Nothing here imports torch."""

from dataclasses import asdict, dataclass
from pathlib import Path

from .. import options as parse


def file_option(help: str) -> Path | None:
    return parse.option(None, parse.optional(parse.path), help)


@dataclass(frozen=True)
class Exports:
    fcpxml: Path | None = file_option("Keyframes for Final Cut Pro (.fcpxml).")
    premiere: Path | None = file_option("Keyframes for Premiere Pro (.xml).")
    resolve: Path | None = file_option("Keyframes for DaVinci Resolve (.xml).")
    json: Path | None = file_option("The path and its keyframes as JSON.")
    sendcmd: Path | None = file_option("A script for ffmpeg's sendcmd filter.")
    retargetvid: Path | None = file_option(
        "A line of x1,y1,x2,y2 per frame, as RetargetVid has it."
    )

    def files(self) -> dict[str, Path]:
        """The files that were asked for, by format."""
        return {name: file for name, file in asdict(self).items() if file}
