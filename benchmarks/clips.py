"""The clips of other kinds, all made from the one that is given."""

from pathlib import Path

from panscan_torch.media.container import fingerprint

from .measure import python, run, shell

FFMPEG = ("ffmpeg", "-nostdin", "-v", "error", "-y")
X264 = ("-c:v", "libx264", "-preset", "veryfast")
_HEVC = ("-c:v", "libx265", "-preset", "ultrafast", "-x265-params", "log-level=none")
_EVERY_OTHER_SECOND = "enable='mod(floor(t),2)'"
_MIRRORED = ",".join(f"{name}={_EVERY_OTHER_SECOND}" for name in ("hflip", "vflip", "negate"))
KINDS = {
    "60 fps": ("-vf", "setpts=PTS/2,fps=60", *X264),
    "10-bit HEVC": ("-pix_fmt", "yuv420p10le", *_HEVC),
    "portrait to landscape": ("-vf", "transpose", *X264),
    "a shot every second": ("-vf", _MIRRORED, *X264),
    "zoomed, with blurred padding": X264,
    "4K": ("-vf", "scale=3840:2160", *X264),
    "720p": ("-vf", "scale=1280:720", *X264),
    "360p": ("-vf", "scale=640:360", *X264),
}


class Clips:
    def __init__(self, clip: Path | None, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder.resolve()
        self.main = clip.resolve() if clip else self._folder / "sample.mp4"
        if not clip and not self.main.exists():
            run(
                python(
                    "-m", "panscan_torch.sample", f"output={self.main}", "height=1080", "seconds=55"
                )
            )
        self._prefix = fingerprint(self.main)

    def of_kind(self, kind: str, seconds: float) -> Path:
        source = ("-stream_loop", -1, "-i", self.main)
        return self._made(f"{kind}-{seconds:g}", *source, "-t", seconds, *KINDS[kind], "-crf", 20)

    def one_frame(self) -> Path:
        return self._made("frame", "-i", self.main, "-frames:v", 1, "-an", "-s", "320x180", *X264)

    def one_shot(self, seconds: float, height: int) -> Path:
        """The clip's first three seconds, forwards and backwards without a cut."""
        graph = f"scale=-2:{height},split[a][b];[b]reverse[c];[a][c]concat"
        loop = self._made(
            f"loop-{height}",
            "-t",
            3,
            "-i",
            self.main,
            "-vf",
            graph,
            "-af",
            "apad=whole_dur=6",
            *X264,
        )
        repeated = ("-stream_loop", -1, "-i", loop, "-t", seconds, "-c", "copy")
        return self._made(f"shot-{height}-{seconds:g}", *repeated)

    def folder_of(self, count: int, seconds: float, height: int) -> Path:
        """Up to ten different excerpts, linked under as many names as are wanted."""
        folder = self._folder / f"{self._prefix}-{count}x{seconds:g}-{height}"
        folder.mkdir(exist_ok=True)
        for number in range(count):
            source = ("-stream_loop", -1, "-i", self.main, "-ss", 5 * (number % 10), "-t", seconds)
            name = f"excerpt-{number % 10}-{seconds:g}-{height}"
            excerpt = self._made(name, *source, "-vf", f"scale=-2:{height}", *X264, "-crf", 20)
            if not (link := folder / f"{number:04}.mp4").exists():
                link.hardlink_to(excerpt)
        return folder

    def still(self, width: int) -> Path:
        scale = f"scale=1024:768,crop={width}:768"
        return self._made(
            f"still-{width}", "-i", self.main, "-frames:v", 1, "-vf", scale, suffix=".png"
        )

    def _made(self, name: str, *arguments: object, suffix: str = ".mp4") -> Path:
        path = self._folder / f"{self._prefix}-{name}{suffix}"
        if not path.exists():
            run(shell(*FFMPEG, *arguments, unfinished := self._folder / f"unfinished{suffix}"))
            unfinished.replace(path)
        return path
