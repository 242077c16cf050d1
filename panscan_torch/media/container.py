"""Opening a file or a pipe as one container, and its packets on an unbroken clock."""

import hashlib
import math
import os
import stat
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any, BinaryIO

import av
from av.codec.hwaccel import HWAccel
from av.container import InputContainer
from av.stream import Discard, Disposition, Stream

from ..errors import InputError

MAX_PIXELS = 8192 * 8192
MAX_SIDE = 16384
_PLAYLISTS = (b"#EXTM3U", b"ffconcat", b"<MPD", b"[playlist]", b"<CompositionPlaylist")
_TEXT_CODECS = {"ansi", "bintext", "xbin", "idf"}  # FFmpeg can "play" text files
_DISCONTINUOUS = 0x200  # AVFMT_TS_DISCONT
_LARGEST_GAP = 10  # seconds; a longer one in a broadcast stream is a jump of its clock
# PyAV 18 refuses a tag that is not UTF-8 unless told otherwise; 19 takes it, and has no keyword.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__[:3] == "18." else {}


def open_file(path: Path) -> BinaryIO:
    """A regular, non-empty local file."""
    try:
        status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            raise InputError(f"{path}: is a folder; panscan_torch.batch takes folders")
        if not stat.S_ISREG(status.st_mode):
            raise InputError(f"{path}: is not a regular file; video=- reads a stream")
        if not status.st_size:
            raise InputError(f"{path}: the file is empty")
        return path.open("rb", buffering=0)
    except FileNotFoundError:
        hint = "; only local files are opened" if ":/" in str(path) else ""
        raise InputError(f"{path}: no such file{hint}") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None


@contextmanager
def open_container(
    origin: Path | BinaryIO, hwaccel: HWAccel | None = None
) -> Iterator[InputContainer]:
    """FFmpeg gets these bytes and no protocol, so a playlist can open nothing else."""
    if not isinstance(origin, Path):
        with _open(origin, hwaccel, {"analyzeduration": "500000"}) as container:
            yield container
        return
    with open_file(origin) as file:
        head = file.read(1024)
        file.seek(0)
        if b"\0" not in head and any(mark in head for mark in _PLAYLISTS):
            raise InputError(f"{origin}: is a playlist, not a video")
        with _open(file, hwaccel, {}, origin, head) as container:
            yield container


def _open(
    file: BinaryIO,
    hwaccel: HWAccel | None,
    options: dict[str, str],
    name: Path | str = "standard input",
    head: bytes = b"",
) -> InputContainer:
    try:
        return av.open(
            file,
            "r",
            container_options={"protocol_whitelist": "none", **options},
            buffer_size=1 << 17,
            hwaccel=hwaccel,
            **_ANY_TAGS,
        )
    except (av.FFmpegError, OSError) as error:
        cause = "not a video, or damaged from 0:00.00 on"
        if head[4:8] == b"ftyp":
            cause = "truncated: its index is missing, so nothing plays from 0:00.00 on"
        raise InputError(f"{name}: {cause}") from error


def picture_stream(container: InputContainer, name: str) -> av.VideoStream:
    """The video proper: never cover art, a thumbnail or a depth map beside it."""
    extras = Disposition.attached_pic | Disposition.timed_thumbnails
    streams = [each for each in container.streams.video if not each.disposition & extras]
    if not streams:
        cause = "has sound but no picture" if container.streams.audio else "not a video"
        raise InputError(f"{name}: {cause}")
    streams = [each for each in streams if each.codec_context]
    if not streams:
        raise InputError(f"{name}: its video codec cannot be decoded")
    stream = max(streams, key=lambda each: (is_default(each), math.prod(_size(each))))
    if stream.codec_context.name in _TEXT_CODECS:
        raise InputError(f"{name}: not a video")
    check_size(*_size(stream), name)
    return stream


def _size(stream: av.VideoStream) -> tuple[int, int]:
    return stream.codec_context.width, stream.codec_context.height


def fraction(ratio: Any) -> Fraction | None:
    """PyAV 18 gives a Fraction or None, and 19 a type of its own that is false when unset."""
    return Fraction(ratio) if ratio else None


def is_default(stream: Stream) -> bool:
    return bool(stream.disposition & Disposition.default)


def check_size(width: int, height: int, name: str) -> None:
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE:
        raise InputError(
            f"{name}: {width}x{height} is too large; the limit is the area of 8192x8192, "
            f"and {MAX_SIDE} on a side"
        )


def clock_can_jump(container: InputContainer) -> bool:
    return bool(container.format.flags & _DISCONTINUOUS)


def packets(container: InputContainer) -> Iterator[av.Packet]:
    """Every packet. Where recordings were joined end to end, the later ones' times follow on."""
    mend = clock_can_jump(container)
    offset = 0.0
    latest: dict[int, tuple[float, float]] = {}  # each stream's last time, and the next expected
    for packet in container.demux():
        if not packet.size:
            continue
        if mend and packet.dts is not None:
            tick = float(packet.time_base)
            time = packet.dts * tick + offset
            if container.streams[packet.stream_index].type in ("video", "audio"):
                last, expected = latest.get(packet.stream_index, (time, time))
                jump = time - expected
                if not -0.25 < jump < _LARGEST_GAP:
                    offset, time = offset - jump, time - jump
                step = (packet.duration or 0) * tick or time - last
                latest[packet.stream_index] = time, time + step
            packet.dts += round(offset / tick)
            if packet.pts is not None:
                packet.pts += round(offset / tick)
        yield packet


def packet_time(packet: av.Packet) -> float | None:
    stamp = packet.dts if packet.pts is None else packet.pts
    return None if stamp is None else stamp * float(packet.time_base)


class Feed:
    """Some streams' packets, handed out as the picture reaches their time."""

    def __init__(self, streams: list[Stream], source: Iterator[av.Packet] | None = None) -> None:
        self._wanted = {stream.index for stream in streams}
        self._source = source if source and streams else iter(())
        self._waiting: deque[av.Packet] = deque()

    @classmethod
    def from_container(cls, container: InputContainer, streams: list[Stream]) -> "Feed":
        """Reads by itself, so it does not matter how the file is interleaved."""
        if not clock_can_jump(container):  # else every reader must see the same jumps
            for stream in container.streams:
                stream.discard = Discard.default if stream in streams else Discard.all
        return cls(streams, packets(container))

    def offer(self, packet: av.Packet) -> None:
        """Take a packet from another reader, as one must from a pipe."""
        if packet.stream_index in self._wanted:
            self._waiting.append(packet)

    def until(self, time: float) -> Iterator[av.Packet]:
        while self._waiting or self._read():
            if (packet_time(self._waiting[0]) or time) > time:
                return
            yield self._waiting.popleft()

    def _read(self) -> bool:
        try:
            for packet in self._source:
                self.offer(packet)
                if self._waiting:
                    return True
        except av.FFmpegError:
            pass  # the picture's reader meets the same damage, and reports it with its time
        return False


def fingerprint(path: Path) -> str:
    """Identifies a file's content, whatever its name, from its size and 16 pieces of it."""
    with open_file(path) as file:
        size, piece = file.seek(0, os.SEEK_END), 1 << 14
        digest = hashlib.sha256(str(size).encode())
        for step in range(16):
            file.seek(max(0, size - piece) * step // 15)
            digest.update(file.read(piece))
    return digest.hexdigest()[:16]
