"""Inputs for the benchmarks, from the real sample videos."""

import struct
from itertools import cycle, islice
from pathlib import Path

import av

from benchmarks.commands import DATA


def ucf11(folder: Path, every: int = 1) -> Path:
    """A folder of links to every n-th clip."""
    folder = folder / f"ucf11-{every}"
    if not folder.exists():
        folder.mkdir(parents=True)
        for clip in sorted((DATA / "ucf11").rglob("*.avi"))[::every]:
            (folder / clip.name).symlink_to(clip)
    return folder


def copies(folder: Path, count: int) -> Path:
    """`count` UCF11 clips. Each ends in a padding chunk of its own, so that none is served from the bank."""
    folder.mkdir(parents=True)
    for number, clip in zip(range(count), cycle(sorted((DATA / "ucf11").rglob("*.avi")))):
        padding = b"JUNK" + struct.pack("<II", 4, number)
        (folder / f"{number}.avi").write_bytes(clip.read_bytes() + padding)
    return folder


def h264(path: Path, source: Path, *, frames: int, size: tuple[int, int], repeats: int = 1) -> Path:
    """`frames` frames of `source` as H.264 with B-frames at 25 a second, `repeats` times over."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(source) as original, av.open(path, "w") as container:
        pictures = [frame.reformat(*size, "yuv420p") for frame in islice(original.decode(video=0), frames)]
        stream = container.add_stream("libx264", 25, {"preset": "veryfast"}, width=size[0], height=size[1])
        packets = []
        for number, picture in enumerate(islice(cycle(pictures), frames)):
            picture.pts, picture.time_base, picture.pict_type = number, 1 / stream.codec_context.framerate, 0
            packets += stream.encode(picture)
        coded = [(bytes(p), p.pts, p.dts, p.time_base, p.is_keyframe) for p in packets + stream.encode()]
        for repeat in range(repeats):
            for content, pts, dts, time_base, is_keyframe in coded:
                packet = av.Packet(content)
                packet.pts, packet.dts, packet.duration = pts + repeat * frames, dts + repeat * frames, 1
                packet.stream, packet.time_base, packet.is_keyframe = stream, time_base, is_keyframe
                container.mux(packet)
    return path


def recording(path: Path, *, minutes: int, clip: int = 0) -> Path:
    """A long 320×240 video with a keyframe at least every ten seconds."""
    source = sorted((DATA / "ucf11").rglob("*.avi"))[clip]
    return h264(path, source, frames=250, size=(320, 240), repeats=6 * minutes)
