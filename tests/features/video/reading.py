"""What the tests of the reader share: whole videos as arrays, by framebank and by the ffmpeg command."""

import shutil
import subprocess

import numpy as np
import pytest

from framebank.errors import BadVideo
from framebank.features.video.reader import VideoReader
from framebank.features.views import View


def native(frame):
    return frame.render(View(frame.width, frame.height))


def read(path):
    """Every frame at its own size, and the timeline."""
    with VideoReader(str(path)) as reader:
        return [native(frame) for frame in reader.frames()], reader.timeline


def refusal(path):
    with pytest.raises(BadVideo) as caught:
        read(path)
    return caught.value


def ffmpeg(*arguments):
    if shutil.which("ffmpeg") is None:
        pytest.skip("the ffmpeg command is not installed")
    command = ["ffmpeg", "-v", "error", "-nostdin", "-y", "-threads", "1", *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True).stdout


def ffmpeg_frames(path, shape, *options):
    raw = ffmpeg("-i", path, *options, "-vsync", "passthrough", "-pix_fmt", "rgb24", "-f", "rawvideo", "-")
    return np.frombuffer(raw, np.uint8).reshape(-1, *shape)


def distance(pixels, others):
    assert np.shape(pixels) == np.shape(others)
    return np.abs(np.asarray(pixels, float) - others).mean()
