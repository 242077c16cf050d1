"""The format of the RetargetVid data set: a line of whole x1,y1,x2,y2 for each frame."""

from pathlib import Path

import torch

from ..croppath import CropPath
from .keyframes import single_boxes


def write_retargetvid(path: CropPath, file: Path) -> None:
    corner, size = single_boxes(path).round().long().split(2, dim=1)
    frame = torch.tensor([path.source.width, path.source.height])
    rows = torch.cat([corner, (corner + size).minimum(frame)], dim=1).tolist()
    file.write_text("".join(",".join(map(str, row)) + "\n" for row in rows), encoding="utf-8")
