"""The path as JSON, for programs: every frame's boxes, and the keyframes that stand for them."""

import json
from pathlib import Path
from typing import Any

import torch

from ..croppath import CropPath, Layout
from ..media.video import Video
from .keyframes import simplify, stretches


def write_json(path: CropPath, video: Video, file: Path, size: tuple[int, int]) -> None:
    source = path.source
    document = {
        "version": path.version,
        "source": {
            "name": Path(video.name).name,
            "width": source.width,
            "height": source.height,
            "picture": source.picture._asdict(),
            "rate": str(source.rate),
            "timecode": video.timecode,
            "fingerprint": source.fingerprint,
        },
        "aspect": f"{path.aspect.numerator}:{path.aspect.denominator}",
        "size": size,
        "clips": [_clip(path[a:b]) for a, b in stretches(path, torch.arange(len(path)))],
        "frames": _frames(path),
    }
    with file.open("w", encoding="utf-8") as stream:
        json.dump(document, stream, separators=(",", ":"))


def _clip(path: CropPath) -> dict[str, Any]:
    keys = simplify(path.panes.flatten(1), float(path.source.rate), lambda boxes: boxes)
    return {
        "shot": int(path.shots[0]),
        "layout": Layout(int(path.layouts[0])).name.lower(),
        "first_frame": path.first_frame,
        "last_frame": path.first_frame + len(path) - 1,
        "keyframes": [_frames(path[key : key + 1])[0] for key in keys],
    }


def _frames(path: CropPath) -> list[dict[str, Any]]:
    rows = zip(path.times.tolist(), path.layouts.tolist(), path.panes.tolist(), strict=True)
    return [
        {"frame": frame, "time": round(time, 6), "panes": panes[: 1 + (layout == Layout.STACK)]}
        for frame, (time, layout, panes) in enumerate(rows, path.first_frame)
    ]
