"""Boxes from large teacher models, for pictures that people did not label with boxes."""

import itertools
import json
from collections.abc import Iterator
from pathlib import Path

import av
import torch
from PIL import Image
from torch import Tensor
from torchvision.ops import nms
from tqdm import tqdm

OWL = "google/owlvit-base-patch32"
OWL_SIDE = 768
PROMPTS = {
    "face": ["a human face", "the face of a cartoon character"],
    "body": [
        "a person",
        "a cartoon character",
        "an animal",
        "a bird",
        "a car",
        "an airplane",
        "a motorcycle",
        "a boat",
        "a ball",
    ],
}
LOWEST_SCORE = 0.04
FRAMES_PER_CLIP = 24

Boxes = dict[str, list[list[float]]]  # by kind: x1, y1, x2, y2 as shares of the picture, score


def extract_frames(clips: Path, folder: Path) -> list[Path]:
    """Save frames spread over each clip, at most two a second."""
    folder.mkdir(parents=True, exist_ok=True)
    for clip in sorted(clips.glob("*/*.mp4")):
        with av.open(str(clip)) as container:
            stream = container.streams.video[0]
            gap = max(stream.frames // FRAMES_PER_CLIP, round((stream.average_rate or 25) / 2))
            for index, frame in enumerate(container.decode(stream)):
                if index % gap == gap // 2:
                    image = frame.to_image()
                    image.thumbnail((OWL_SIDE, OWL_SIDE))
                    image.save(folder / f"{clip.stem}.{index:05}.jpg", quality=92)
    return sorted(folder.glob("*.jpg"))


def label(stills: list[Path], frames: list[Path], output: Path) -> None:
    """Write each picture's boxes to a JSON file, keyed by the picture's path."""
    from facenet_pytorch import MTCNN

    detector = MTCNN(min_face_size=20)
    found = itertools.chain(_owl_boxes(frames, 1), _owl_boxes(stills, 2))
    boxes = {}
    for file, owl in tqdm(found, "teachers", len(stills) + len(frames), mininterval=10):
        image = Image.open(file).convert("RGB")
        scale = max(1, 400 / max(image.size))
        image = image.resize((round(image.width * scale), round(image.height * scale)))
        corners, scores = detector.detect(image)
        faces = [] if corners is None else zip(corners / (image.size * 2), scores, strict=True)
        boxes[str(file)] = {**owl, "mtcnn": [[*map(float, box), float(p)] for box, p in faces]}
    output.write_text(json.dumps(boxes))


@torch.inference_mode()
def _owl_boxes(files: list[Path], columns: int) -> Iterator[tuple[Path, Boxes]]:
    """OWL-ViT's input is far larger than the pictures, so it sees two rows of them at once."""
    from transformers import AutoProcessor, OwlViTForObjectDetection

    model = OwlViTForObjectDetection.from_pretrained(OWL, dtype=torch.bfloat16).eval()
    processor = AutoProcessor.from_pretrained(OWL)
    prompts = [prompt for group in PROMPTS.values() for prompt in group]
    tile = (OWL_SIDE // columns, OWL_SIDE // 2)
    for start in range(0, len(files), 2 * columns):
        group = files[start : start + 2 * columns]
        cells = [(at % columns, at // columns) for at in range(len(group))]
        sheet = Image.new("RGB", (OWL_SIDE, OWL_SIDE))
        for file, (column, row) in zip(group, cells, strict=True):
            sheet.paste(Image.open(file).resize(tile), (column * tile[0], row * tile[1]))
        inputs = processor(text=[prompts], images=sheet, return_tensors="pt")
        result = model(**inputs.to(torch.bfloat16))
        scores = result.logits[0].float().sigmoid().split([len(p) for p in PROMPTS.values()], 1)
        centres, sizes = (result.pred_boxes[0].float() * torch.tensor([columns, 2] * 2)).chunk(2, 1)
        for file, cell in zip(group, cells, strict=True):
            local = centres - torch.tensor(cell)
            inside = ((local > 0) & (local < 1) & (sizes < 1.1)).all(1)
            corners = torch.cat([local - sizes / 2, local + sizes / 2], 1).clamp(0, 1)
            best = [_best(corners, each.amax(1) * inside) for each in scores]
            yield file, dict(zip(PROMPTS, best, strict=True))


def _best(corners: Tensor, scores: Tensor) -> list[list[float]]:
    kept = nms(corners, scores, 0.35)
    kept = kept[scores[kept] > LOWEST_SCORE]
    return torch.cat([corners[kept], scores[kept, None]], 1).tolist()
