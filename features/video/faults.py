"""What is wrong with a video: FFmpeg's complaints, signs of truncation, and reasons to refuse it."""

import logging
import re
from collections.abc import Callable

import av

from framebank.errors import BadVideo

MAX_PIXELS = 8192 * 8192
OVERSIZE = "it has pictures of more pixels than 8192×8192"

# Healthy files provoke these: odd side information, and the references of a cut open GOP.
_HARMLESS = re.compile(
    r"SEI|VUI|APP fields|EXIF|mmco|co located POCs|reference picture|number of reference frames",
    re.IGNORECASE,
)
_SIZE_REFUSED = re.compile(r"exceeds specified max pixel count|size [1-9]\d{4,}x[1-9]\d{4,} is invalid")
_PLAYLIST = re.compile(rb"\W*(EXTM3U|ffconcat|file\s|playlist\]|v=0\s|xml.*<MPD|MPD)", re.DOTALL)

# Some damage is only ever logged, such as a Matroska file that ends early. So FFmpeg's errors are
# turned on, and kept from the terminal.
av.logging.set_level(av.logging.ERROR)
av.logging.set_skip_repeated(False)
logging.getLogger("libav").addHandler(logging.NullHandler())
logging.getLogger("libav").propagate = False


def attempt[Result](action: Callable[[], Result]) -> tuple[Result | None, str | None]:
    """Call into FFmpeg. Return the result, None if it failed, and its first complaint about the content."""
    result = failure = None
    with av.logging.Capture() as logs:
        try:
            result = action()
        except MemoryError as error:
            raise BadVideo("out_of_memory", "memory ran out; use fewer workers", passing=True) from error
        except av.FFmpegError as error:
            failure = error.strerror or type(error).__name__
    if not logs:
        return result, failure
    messages = [message.strip() for _, _, message in logs]
    if any(_SIZE_REFUSED.search(message) for message in messages):
        return result, OVERSIZE
    return result, next((message for message in messages if not _HARMLESS.search(message)), failure)


def refusal(head: bytes, complaint: str | None) -> BadVideo:
    """Why FFmpeg could not open the file that starts with `head`."""
    if not head:
        return BadVideo("empty", "the file is empty; copy it again")
    if complaint == OVERSIZE:
        return too_large()
    if _PLAYLIST.match(head):
        return BadVideo("playlist", "it is a playlist, which is never followed; name the videos themselves")
    return BadVideo("not_a_video", f"FFmpeg cannot open it ({complaint}); check that it is a whole video")


def too_large() -> BadVideo:
    return BadVideo("too_large", f"{OVERSIZE}; scale it down")


def no_frames(damage: str | None) -> BadVideo:
    if damage == OVERSIZE:
        return too_large()
    cause = f" ({damage})" if damage else ""
    return BadVideo("no_frames", f"no frame of it decodes{cause}; check that it plays")


def is_cut_short(container: str, head: bytes, size: int) -> bool:
    """Whether the file's size betrays a truncation that FFmpeg passes over in silence."""
    if container == "avi":
        stated = int.from_bytes(head[4:8], "little")
        return size < stated < 0xFFFFFFFF  # The highest value means "unknown".
    return container == "mpegts" and all(size % packet_bytes for packet_bytes in (188, 192, 204))
