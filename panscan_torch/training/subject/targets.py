"""What the still network should answer for each training picture.

People's labels are used where they exist. Elsewhere a DINOv2 teacher, fitted to those labels,
supplies gaze and object maps, and detectors supply boxes.
"""

import csv
import json
from collections import defaultdict
from pathlib import Path
from typing import TypedDict

import torch
import torch.nn.functional as F
from kornia.filters import gaussian_blur2d
from torch import Tensor, nn
from torchvision.io import ImageReadMode, decode_image
from torchvision.ops import box_iou, nms
from tqdm import tqdm

from .teachers import Boxes

_TOKENS = (16, 22)
_MAP = (64, 88)


class Picture(TypedDict):
    pixels: Tensor  # (3, H, W) uint8
    maps: Tensor  # (4, h, w) half: gaze with a mean of 1, object, body, trust in 'no text'
    faces: Tensor  # (F, 5) corners as shares of the picture; 1 for a face, 0 where teachers doubt


def build(teachers: Path, stills: Path) -> list[Picture]:
    boxes: dict[str, Boxes] = json.loads(teachers.read_text())
    files = [Path(name) for name in boxes]
    pixels = [decode_image(str(file), ImageReadMode.RGB) for file in files]
    faces = [_faces(each) for each in boxes.values()]
    bodies = torch.stack([_painted(_bodies(each)) for each in boxes.values()])
    human = torch.full((len(files), 2, *_MAP), torch.nan)
    fixations = _fixations(stills / "osie" / "fixations.csv")
    for row, file, picture in zip(human, files, pixels, strict=True):
        mask = file.parents[1] / "masks" / f"{file.stem}.png"
        if file.parents[1].name == "osie":
            row[0] = _density(torch.tensor(fixations[file.stem]), picture.shape[1:])
        elif mask.exists():
            row[1] = _resized(decode_image(str(mask), ImageReadMode.GRAY) / 255, _MAP)[0]
    hints = torch.stack([bodies, torch.stack([_painted(each) for each in faces])], 1)
    taught = _teach(_dino_features(pixels), hints, human)
    # Fifteen viewers are a noisy sample, so their density is shrunk towards the teacher's.
    trust = torch.tensor([0.6, 1.0]).view(2, 1, 1)
    gaze, objects = taught.lerp(human, trust).where(~human.isnan(), taught).unbind(1)
    # Only the photographs with masks can be trusted to hold no lettering.
    unlettered = torch.where(human[:, 1].isnan(), 0.08, 1)
    maps = torch.stack([gaze, objects, bodies.maximum(objects), unlettered], 1)
    return [
        Picture(pixels=each, maps=target.half(), faces=found)
        for each, target, found in zip(pixels, maps, faces, strict=True)
    ]


def _faces(boxes: Boxes) -> Tensor:
    """Faces that one teacher is sure of or both see, then doubtful ones, which training skips."""
    mtcnn, owl = (torch.tensor(boxes[key]).view(-1, 5) for key in ("mtcnn", "face"))
    agreed = (box_iou(mtcnn[:, :4], owl[:, :4]) > 0.2).any(1)
    sure = torch.cat([(mtcnn[:, 4] > 0.985) | agreed, owl[:, 4] > 0.13])
    corners = torch.cat([mtcnn, owl])[:, :4]
    rank = sure + torch.linspace(0.5, 0, len(sure))
    return torch.cat([corners, sure[:, None]], 1)[nms(corners, rank, 0.15)]


def _bodies(boxes: Boxes) -> Tensor:
    found = torch.tensor(boxes["body"]).view(-1, 5)
    return torch.cat([found[:, :4], ((found[:, 4:] - 0.04) / 0.08).clamp(max=1)], 1)


def _painted(boxes: Tensor) -> Tensor:
    """Rounded boxes (N, 5) as one map, each as strong as its last column."""
    y, x = ((torch.arange(n) + 0.5) / n for n in _MAP)
    x1, y1, x2, y2, strength = boxes[..., None, None].unbind(1)
    away = ((2 * x - x1 - x2) / (x2 - x1)) ** 4 + ((2 * y[:, None] - y1 - y2) / (y2 - y1)) ** 4
    return torch.cat([strength * (away < 1), torch.zeros(1, *_MAP)]).amax(0)


def _fixations(file: Path) -> dict[str, list[tuple[float, float]]]:
    points = defaultdict(list)
    with file.open() as lines:
        for row in csv.DictReader(lines):
            points[row["image"]].append((float(row["y"]), float(row["x"])))
    return points


def _density(points: Tensor, size: torch.Size) -> Tensor:
    counts = torch.histogramdd(points, list(_MAP), range=[0, size[0], 0, size[1]]).hist
    blurred = gaussian_blur2d(counts[None, None], (13, 13), (2.0, 2.0))[0, 0]
    return blurred / blurred.mean()


def _resized(maps: Tensor, size: tuple[int, int]) -> Tensor:
    return F.interpolate(maps[None], size, mode="bilinear", antialias=True)[0]


@torch.no_grad()
def _dino_features(pixels: list[Tensor]) -> Tensor:
    from transformers import AutoModel

    model = AutoModel.from_pretrained("facebook/dinov2-small", dtype=torch.bfloat16).eval()
    size = (14 * _TOKENS[0], 14 * _TOKENS[1])
    features = []
    for start in tqdm(range(0, len(pixels), 8), "DINOv2", mininterval=10):
        batch = torch.stack([_resized(each.float(), size) for each in pixels[start : start + 8]])
        tokens = model(((batch - 114) / 58).bfloat16()).last_hidden_state[:, 1:]
        features.append(tokens.unflatten(1, _TOKENS).permute(0, 3, 1, 2))
    return torch.cat(features)


def _teach(features: Tensor, hints: Tensor, human: Tensor, steps: int = 900) -> Tensor:
    """Fit a small head to people's gaze and object maps, and run it on every picture."""
    torch.manual_seed(0)
    reduce = nn.Sequential(nn.Dropout2d(0.1), nn.Conv2d(features.shape[1], 46, 1), nn.GELU())
    head = nn.Sequential(nn.Conv2d(48, 32, 3, padding=1), nn.GELU(), nn.Conv2d(32, 2, 3, padding=1))

    def logits(rows: Tensor) -> Tensor:
        boxes = 3 * F.adaptive_avg_pool2d(hints[rows], _TOKENS)
        coarse = head(torch.cat([reduce(features[rows].float()), boxes], 1))
        return F.interpolate(coarse, _MAP, mode="bilinear")

    optimiser = torch.optim.AdamW([*reduce.parameters(), *head.parameters()], weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=steps)
    labelled = [(~human[:, kind, 0, 0].isnan()).nonzero()[:, 0] for kind in range(2)]
    for _ in range(steps):
        gazed, masked = (rows[torch.randint(len(rows), (12,))] for rows in labelled)
        wanted = F.normalize(human[gazed, 0].flatten(1), p=1)
        loss = F.cross_entropy(logits(gazed)[:, 0].flatten(1), wanted)
        loss = loss + 2 * F.binary_cross_entropy_with_logits(logits(masked)[:, 1], human[masked, 1])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    reduce.eval()
    with torch.no_grad():
        gaze, objects = torch.cat([logits(r) for r in torch.arange(len(human)).split(64)]).unbind(1)
    gaze = gaze.flatten(1).softmax(1).view_as(gaze) * gaze[0].numel()
    return torch.stack([gaze, objects.sigmoid()], 1)
