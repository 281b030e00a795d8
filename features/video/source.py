"""A video's bytes, in a file, a folder of numbered images or at a URL: finding, stamping and hashing them."""

import os
import re
import stat
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import xxhash

from framebank.errors import BadVideo, FramebankError
from framebank.storage import is_url, join, locate, shown

VIDEO_SUFFIXES = frozenset({
    ".264", ".265", ".3g2", ".3gp", ".asf", ".avi", ".dav", ".divx", ".dv", ".f4v", ".flv", ".gif", ".h264",
    ".h265", ".hevc", ".ivf", ".m1v", ".m2t", ".m2ts", ".m2v", ".m4v", ".mjpeg", ".mjpg", ".mkv", ".mov",
    ".mp4", ".mpeg", ".mpg", ".mts", ".mxf", ".nut", ".ogv", ".qt", ".rm", ".rmvb", ".ts", ".vob", ".webm",
    ".wmv", ".y4m",
})  # fmt: skip
_IMAGE_SUFFIXES = frozenset({".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"})
_NUMBER = re.compile(r"[0-9]+")
_BLOCK_BYTES = 4 << 20
_SECOND_NS = 10**9
_SETTLING_NS = 3 * _SECOND_NS  # FAT counts in steps of two seconds.


def numbered_images(names: Iterable[str]) -> list[str]:
    """The frames of a folder that holds these names, in order, or [] if it is no folder of frames.

    They are the longest series of images whose names differ only in their numbers.
    """
    series: dict[str, dict[str, str]] = defaultdict(dict)
    for name in sorted(name for name in names if not name.startswith(".")):
        stem, suffix = os.path.splitext(name)
        if suffix.lower() in VIDEO_SUFFIXES:
            return []  # Images beside a video are its thumbnails.
        if suffix.lower() in _IMAGE_SUFFIXES and _NUMBER.search(stem):
            series[_NUMBER.sub("0", stem)].setdefault(stem, name)
    # Action data sets often keep flow_x_00001.jpg and flow_y_00001.jpg beside img_00001.jpg.
    pattern = max(series, key=lambda key: (not key.startswith("flow"), len(series[key])), default="")
    frames = sorted(series[pattern].values(), key=lambda name: [int(n) for n in _NUMBER.findall(name)])
    return frames if len(frames) > 1 else []


def image_paths(path: str) -> list[str] | None:
    """The paths of a folder's frames, or None if `path` is a file."""
    with reading():
        if not _describe(path)[0]:
            return None
        filesystem, inner = locate(path)
        entries = filesystem.ls(inner, detail=False) if is_url(path) else os.listdir(inner)
    names = numbered_images(entry.rsplit("/", 1)[-1] for entry in entries)
    if not names:
        raise BadVideo("no_frames", "the folder holds no series of numbered images", passing=True)
    return [join(path, name) for name in names]


def stamp_of(path: str) -> str:
    """Metadata that changes whenever the content does, or "" if the storage cannot vouch for that."""
    with reading():
        is_folder, stamp = _describe(path)
        if not is_folder:
            return stamp
        stamps = [_describe(image)[1] for image in image_paths(path) or ()]
    return xxhash.xxh3_128_hexdigest(" ".join(stamps).encode()) if all(stamps) else ""


def hash_of(path: str) -> str:
    """Hash the bytes of a file, or of a folder's frames in order."""
    digest = xxhash.xxh3_128()
    for part in image_paths(path) or [path]:
        with reading(), open_bytes(part) as file:
            while block := file.read(_BLOCK_BYTES):
                digest.update(block)
    return digest.hexdigest()


def open_bytes(path: str) -> BinaryIO:
    if not is_url(path):
        return open(path, "rb")
    filesystem, inner = locate(path)
    # A few blocks are kept because containers are read to and fro, between index and pictures.
    file: BinaryIO = filesystem.open(
        inner, "rb", block_size=_BLOCK_BYTES, cache_type="blockcache", cache_options={"maxblocks": 8}
    )
    return file


@contextmanager
def reading() -> Iterator[None]:
    """Turn whatever the storage raises into a passing fault: it says nothing about the content."""
    try:
        yield
    except FramebankError:
        raise
    except FileNotFoundError as error:
        # fsspec's HTTP client says "not found" of a server that it cannot reach, and chains the cause.
        cause = _in_words(error.__cause__) if error.__cause__ else "there is no such file"
        raise BadVideo("missing", f"{cause}; check the path", passing=True) from error
    except Exception as error:  # Each storage client has a family of errors of its own.
        advice = "check its permissions and its storage, then run again"
        raise BadVideo("unreadable", f"{_in_words(error)}; {advice}", passing=True) from error


def _in_words(error: BaseException) -> str:
    return shown(getattr(error, "strerror", None) or str(error) or type(error).__name__)


def _describe(path: str) -> tuple[bool, str]:
    """Whether `path` is a folder, and its own stamp."""
    filesystem, inner = locate(path)
    if "file" in filesystem.protocol:
        status = os.stat(inner)
        is_folder = stat.S_ISDIR(status.st_mode)
        if not (is_folder or stat.S_ISREG(status.st_mode)):
            raise OSError("it is a pipe or a device, not a file")
        stamp = f"{status.st_size}-{status.st_mtime_ns}-{status.st_ctime_ns}-{status.st_ino}"
        return is_folder, "" if _may_change_unseen(status) else stamp
    filesystem.invalidate_cache(inner)
    info: dict[str, Any] = filesystem.info(inner)
    tag = info.get("ETag") or info.get("etag")
    is_strong = tag and not tag.startswith("W/")
    return info["type"] == "directory", f"{info['size']}-{tag}" if is_strong else ""


def _may_change_unseen(status: os.stat_result) -> bool:
    """Where times are whole seconds, a second change soon after the first leaves them as they were."""
    now, times = time.time_ns(), (status.st_mtime_ns, status.st_ctime_ns)
    return any(at % _SECOND_NS == 0 and abs(now - at) < _SETTLING_NS for at in times)
