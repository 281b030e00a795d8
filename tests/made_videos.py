"""Small videos, written with PyAV."""

from fractions import Fraction

import av
import cv2
import numpy as np


def moving_frames(count, *, size=(64, 48), step=(2, 0), seed=0):
    """RGB frames of a smooth random texture that slides `step` pixels (right, down) a frame.

    `step` may also be a list with one pair for each frame. The texture changes with `seed`.
    """
    width, height = size
    coarse = np.random.default_rng(seed).integers(0, 256, (height // 6 + 2, width // 6 + 2, 3), np.uint8)
    texture = cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC)
    offsets = np.cumsum(np.broadcast_to(step, (count, 2)), axis=0)
    return [np.roll(texture, (down, right), axis=(0, 1)) for right, down in offsets]


def write_video(
    path,
    frames,
    *,
    codec="libx264",
    rate=25,
    pix_fmt="yuv420p",
    options=None,
    container=None,
    container_options=None,
    timestamps=None,
    prepare=lambda stream: None,
    edit=lambda packets: packets,
):
    """Write RGB `frames` (or that many moving ones) to `path`, making its folder, and return `path`.

    `timestamps` are in frame periods. `prepare` may change the stream before encoding, and `edit` the
    list of packets before they are written.
    """
    if isinstance(frames, int):
        frames = moving_frames(frames)
    path.parent.mkdir(parents=True, exist_ok=True)
    quiet = {"x265-params": "log-level=none:pools=none"} if codec == "libx265" else {}
    with av.open(path, "w", format=container, container_options=container_options or {}) as file:
        stream = file.add_stream(codec, rate=rate, options=quiet | (options or {}))
        encoder = stream.codec_context
        encoder.height, encoder.width = frames[0].shape[:2]
        encoder.pix_fmt, encoder.thread_count = pix_fmt, 1
        prepare(stream)
        packets = []
        for pixels, timestamp in zip(frames, timestamps or range(len(frames)), strict=True):
            picture = av.VideoFrame.from_ndarray(pixels, format="rgb24")
            picture.pts, picture.time_base = timestamp, 1 / Fraction(rate)
            packets += stream.encode(picture)
        file.mux(edit(packets + stream.encode()))
    return path
