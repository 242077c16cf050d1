"""Each case measures, and yields its rows."""

import json
import re
import statistics
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from panscan_torch import SettingError
from panscan_torch.media.probe import probe

from .clips import FFMPEG, KINDS, X264, Clips
from .measure import Run, medians, python, row, run, shell, times

if TYPE_CHECKING:
    from .__main__ import BenchmarkSettings

_TALL, _WIDE = "crop=round(ih*9/32)*2:ih", "crop=iw:round(iw*9/32)*2"
_KEYS = {
    "portrait to landscape": ("aspect=16:9",),
    "zoomed, with blurred padding": ("layout=crop", "penalty.aspect=0"),
}


class Bench:
    """The commands that the cases time."""

    def __init__(self, settings: "BenchmarkSettings", scratch: Path) -> None:
        self.settings, self.scratch = settings, scratch
        self.clips = Clips(settings.clip, settings.folder or scratch)
        self.output, self.device = scratch / "out.mp4", f"device={settings.device}"

    @cached_property
    def start_up(self) -> Run:
        return medians(self.settings.repeats, self.infer(self.clips.one_frame()))[0]

    def infer(self, video: Path | str, *keys: str) -> str:
        keys = (f"video={video}", f"output={self.output}", "overwrite=true", self.device, *keys)
        return python("-m", "panscan_torch.infer", *keys)

    def static_crop(self, video: Path | str, crop: str = _TALL, output: str | None = None) -> str:
        encoding = (*X264, "-crf", 18, "-pix_fmt", "yuv420p", "-c:a", "copy")
        return shell(*FFMPEG, "-i", video, "-vf", crop, *encoding, output or self.output)

    def decode(self, video: Path) -> str:
        return shell(*FFMPEG, "-i", video, "-an", "-f", "null", "-")

    def batch(self, folder: Path) -> str:
        results = self.scratch / "batch"
        keys = (f"videos={folder}", f"output={results}", "quiet=true", self.device)
        return f"{shell('rm', '-rf', results)} && {python('-m', 'panscan_torch.batch', *keys)}"

    def program(self, name: str, *arguments: object) -> str:
        return python("-m", "benchmarks.programs", name, self.settings.device, *arguments)


def startup(bench: Bench) -> Iterator[str]:
    repeats, infer = bench.settings.repeats, python("-m", "panscan_torch.infer")
    torch, help = medians(repeats, python("-c", "import torch"), f"{infer} --help")
    yield row("`import torch`", torch)
    extra = bench.start_up.wall - torch.wall
    yield row("Start-up: `infer` on one frame", bench.start_up, f"{extra:+.2f} s (target +0.6)")
    yield row("`--help`", help, "(target 0.5 s)")
    yield row("A mistyped key", medians(repeats, f"{infer} vidoe=x", status=2)[0], "(target 0.5 s)")


def infer(bench: Bench) -> Iterator[str]:
    clip, settings = bench.clips.main, bench.settings
    commands = [bench.decode(clip), bench.static_crop(clip), bench.infer(clip)]
    commands.append(bench.infer(clip, "output=null"))
    if settings.peer:
        output = shell(bench.scratch / "peer.mp4")
        commands.append(settings.peer.format(input=shell(clip), output=output))
    decode, crop, whole, plan, *peers = medians(settings.repeats, *commands)
    yield row("ffmpeg, decode only", decode)
    yield row("ffmpeg, static crop", crop)
    yield row("`infer`", whole, times(whole.wall, crop.wall, 1.5), _facts(whole))
    plan = plan.after(bench.start_up)
    yield row(
        "`infer output=null`, after start-up",
        plan,
        times(plan.wall, decode.wall, 2),
        "against decoding",
    )
    for peer in peers:
        lead = f"`infer` is {peer.wall / whole.wall:.1f} times as fast (target 3); other encoding"
        yield row("The peer", peer, times(peer.wall, crop.wall), lead)


def calls(bench: Bench) -> Iterator[str]:
    clip = bench.clips.main
    stream = shell(*FFMPEG, "-i", clip, "-c", "copy", "-f", "mpegts", "-")
    crop, whole, halves, live = medians(
        bench.settings.long_repeats,
        bench.static_crop(clip),
        bench.program("reframe", clip, bench.output),
        bench.program("halves", clip, bench.output),
        f"{stream} | {bench.infer('-', 'output=-')} > /dev/null",
    )
    stages = "seconds in stages, which overlap: " + _seconds(whole)
    yield row("Python, `reframe`", whole, times(whole.wall, crop.wall), stages)
    yield row(
        "Python, `plan` then `render`", halves, times(halves.wall, crop.wall), _seconds(halves)
    )
    frames = int(re.findall(r"(\d+) frames", live.output)[-1])
    yield row(
        "Live, pipe to pipe",
        live,
        times(live.wall, crop.wall),
        f"{frames / live.wall:.0f} frames a second",
    )


def views(bench: Bench) -> Iterator[str]:
    yield from _views_of(bench, bench.clips.main, "")
    yield from _views_of(bench, bench.clips.of_kind("360p", bench.settings.seconds), ", 360p")


def _views_of(bench: Bench, clip: Path, kind: str) -> Iterator[str]:
    crops = bench.scratch / "path.csv"
    run(bench.infer(clip, "output=null", f"crops={crops}"))
    saved, keys = f"from_crops={crops}", {"report": "look.html", "preview": "look.mp4"}
    others = (
        bench.infer(clip, saved, "output=null", f"{k}={bench.scratch / v}") for k, v in keys.items()
    )
    repeats = bench.settings.long_repeats
    crop, render, *runs = medians(
        repeats, bench.static_crop(clip), bench.infer(clip, saved), *others
    )
    yield row(f"Rendering from a crop file{kind}", render, times(render.wall, crop.wall))
    for key, result in zip(keys, runs, strict=True):
        ratio = times(result.wall, render.wall, 1)
        yield row(f"`{key}=` from it", result, ratio, "against that rendering")


def real(bench: Bench) -> Iterator[str]:
    """Clips that nothing was derived from: ten large ones in turn, then all of them as a batch."""
    if not (folder := bench.settings.videos):
        raise SettingError("the case real needs videos=FOLDER")
    clips = sorted(folder.resolve().rglob("*.mp4"))
    large = [each for each in clips if probe(each).geometry.height >= 720]
    ratios = []
    for clip in large[:: max(len(large) // 10, 1)][:10]:
        crop, ours = medians(
            bench.settings.long_repeats, bench.static_crop(clip), bench.infer(clip)
        )
        ratios.append(ours.after(bench.start_up).wall / crop.wall)
    name = f"After start-up: the median of {len(ratios)} clips of 720p or more"
    spread = f"from {min(ratios):.2f} to {max(ratios):.2f}"
    yield row(name, None, times(statistics.median(ratios), 1, 1.5), spread)

    (links := bench.scratch / "real").mkdir()
    for number, clip in enumerate(clips):
        (links / f"{number}.mp4").symlink_to(clip)
    yield from _batch_rows(bench, links, f"{len(clips)} real clips")


def kinds(bench: Bench) -> Iterator[str]:
    for kind in KINDS:
        yield _against_crop(bench, kind, bench.clips.of_kind(kind, bench.settings.seconds))


def long(bench: Bench) -> Iterator[str]:
    minutes = bench.settings.minutes / 6
    yield _against_crop(
        bench, f"a shot of {minutes:g} minutes", bench.clips.one_shot(60 * minutes, 1080)
    )


def length(bench: Bench) -> Iterator[str]:
    """Small frames, so that whatever grows with length shows most."""
    minutes = bench.settings.minutes / 10, bench.settings.minutes
    crops = f"crops={bench.scratch / 'out.csv'}"
    short, whole = (
        run(bench.infer(bench.clips.one_shot(60 * each, 180), crops)) for each in minutes
    )
    yield row(f"A 180p shot of {minutes[0]:g} minutes", short)
    time = times(whole.after(bench.start_up).wall, short.after(bench.start_up).wall)
    memory = f"memory {times(whole.peak, short.peak, 1.1)}"
    yield row(f"A 180p shot of {minutes[1]:g} minutes", whole, memory, f"time {time}")


def batch(bench: Bench) -> Iterator[str]:
    count = bench.settings.files
    folder = bench.clips.folder_of(count, 5, 720)
    yield from _batch_rows(bench, folder, f"{count} five-second 720p clips")


def _batch_rows(bench: Bench, folder: Path, name: str) -> Iterator[str]:
    each = bench.static_crop(f"{folder}/{{}}", output=f"{bench.scratch}/crop-{{}}")
    pairs = f"{shell('ls', folder)} | xargs -P2 -I{{}} {each}"
    crop, ours = medians(bench.settings.long_repeats, pairs, bench.batch(folder))
    yield row(f"ffmpeg, two at a time, {name}", crop)
    yield row("`batch`, the same clips", ours, times(ours.wall, crop.wall))


def many(bench: Bench) -> Iterator[str]:
    counts = bench.settings.files, 10 * bench.settings.files
    few, lots = (run(bench.batch(bench.clips.folder_of(count, 0.5, 180))) for count in counts)
    yield row(f"`batch`, {counts[0]} half-second 180p clips", few)
    yield row(f"`batch`, {counts[1]} of them", lots, f"memory {times(lots.peak, few.peak)}")


def train(bench: Bench) -> Iterator[str]:
    labels = f"labels={bench.scratch / 'labels'}"
    run(python("-m", "panscan_torch.sample", labels, "overwrite=true"))
    places = [f"{key}={bench.scratch / key}" for key in ("runs", "cache")]
    output = f"output={bench.scratch / 'mine.safetensors'}"
    result = run(python("-m", "panscan_torch.train", labels, *places, output))
    yield row("`train`, 12 painted frames, nothing cached", result, "(target 30 s)")


def assess(bench: Bench) -> Iterator[str]:
    pair = f"source={bench.clips.still(1024)}", f"target={bench.clips.still(768)}"
    (result,) = medians(bench.settings.long_repeats, python("-m", "panscan_torch.assess", *pair))
    yield row("`assess`, 1024×768 to 768×768", result)


def search(bench: Bench) -> Iterator[str]:
    facts = _json(run(bench.program("search")))
    notes = (
        f"{facts['states']} states: {1e3 * facts['ours']:.3f} ms a step "
        f"against {1e3 * facts['dense']:.1f}; {'the same' if facts['same'] else 'ANOTHER'} path"
    )
    lead = f"{facts['dense'] / facts['ours']:.0f} times as fast (target 20)"
    yield row("The dynamic program, against a dense Viterbi", None, lead, notes)


def device(bench: Bench) -> Iterator[str]:
    result = run(bench.program("device"))
    facts = _json(result)
    notes = (
        f"{facts['streams']} videos on {facts['device']}; for each frame, "
        f"{facts['together']:.1f} operations ({facts['alone']:.1f} for one video alone) "
        f"and {facts['reads']:.3f} reads from the device"
    )
    yield row(
        "Small frames on the device to boxes", None, f"{facts['rate']:.0f} frames a second", notes
    )


def _against_crop(bench: Bench, kind: str, clip: Path) -> str:
    baseline = bench.static_crop(clip, _WIDE if kind.startswith("portrait") else _TALL)
    repeats = bench.settings.long_repeats
    commands = bench.infer(clip, *_KEYS.get(kind, ())), bench.infer(bench.clips.one_frame())
    crop, ours, start_up = medians(repeats, baseline, *commands)
    limit, notes = crop.wall, f"static crop {crop.wall:.1f} s ({crop.cpu:.1f} CPU)"
    if "decoded twice" in ours.output:
        limit += medians(repeats, bench.decode(clip))[0].wall
        notes += f", {limit:.1f} s with the second decode"
    ours = ours.after(start_up)
    return row(f"After start-up: {kind}", ours, times(ours.wall, limit), f"{notes}; {_facts(ours)}")


def _facts(result: Run) -> str:
    return ", ".join(re.findall(r"\d+ shots?|\d+% of frames padded|NV\w+|\w+_nvenc", result.output))


def _json(result: Run) -> dict:
    return json.loads(result.output.splitlines()[-1])


def _seconds(result: Run) -> str:
    return ", ".join(f"{name} {seconds:.1f}" for name, seconds in _json(result).items())


_ALL = (startup, infer, calls, views, kinds, batch, train, assess, search, device)
_ALL += (real, long, length, many)
CASES: dict[str, Callable[[Bench], Iterator[str]]] = {case.__name__: case for case in _ALL}
