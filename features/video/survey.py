"""A video's timeline from its packets alone, and how far that can be relied on."""

import math
from array import array
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from framebank.errors import BadVideo
from framebank.features.tracks import VideoFacts
from framebank.features.video.streams import Stream
from framebank.features.video.timeline import NO_KEYFRAME, Timeline

# Containers that give a packet the same timestamp however it was reached.
_SEEKABLE_CONTAINERS = ("mov", "matroska", "mpegts", "flv", "avi", "images")
# Codecs whose keyframes leave nothing of the pictures before them.
_SEEKABLE_CODECS = (
    *("h264", "hevc", "av1", "vp8", "vp9", "mpeg1video", "mpeg2video", "mpeg4", "msmpeg4v3"),
    *("mjpeg", "prores", "dnxhd", "ffv1", "images"),
)
_MAX_REORDER = 32
_SHORTEST_PICTURE_BYTES = 10  # MPEG-4 says "no picture this time" in fewer.


def survey(stream: Stream, on_progress: Callable[[], None]) -> tuple[Timeline, bool]:
    """Return the timeline, and whether every packet is sure to give the frame that it says."""
    looks_whole = _PACKET_CHECKS.get(stream.codec)
    stamps, flags = array("d"), array("b")
    trusted, starts_clean = True, None
    for packet in stream.packets():
        on_progress()
        content = memoryview(packet)
        trusted = trusted and looks_whole is not None and looks_whole(content)
        if starts_clean is None:
            starts_clean = packet.is_keyframe
        if not packet.is_discard and _is_shown(stream.codec, content):
            stamps.append(math.nan if packet.pts is None else packet.pts)
            flags.append(packet.is_keyframe)
    if not stamps:
        raise no_frames(stream)

    stored, is_key = np.asarray(stamps), np.asarray(flags, bool)
    order = np.argsort(stored, kind="stable")
    clock = stream.clock()
    seconds = [clock.advance(None if math.isnan(stamp) else int(stamp)) for stamp in stored[order].tolist()]
    seekable = (
        stream.container in _SEEKABLE_CONTAINERS
        and stream.codec in _SEEKABLE_CODECS
        and bool(starts_clean)
        and not (stream.damage or clock.repaired)
        and _is_believable(order, is_key, reorders=stream.reorders)
        and not (stream.reorders and stream.container == "avi")  # AVI stores no order of presentation.
    )
    keyframes = np.maximum.accumulate(np.arange(len(order)) * is_key[order])
    values = np.column_stack(
        [seconds, np.nan_to_num(stored[order]), np.where(seekable, keyframes, NO_KEYFRAME)]
    )
    facts = VideoFacts(len(order), clock.duration_seconds, *stream.size, counted=False, damage=stream.damage)
    return Timeline(facts, values), seekable and trusted


def no_frames(stream: Stream) -> BadVideo:
    cause = f" ({stream.damage})" if stream.damage else ""
    return BadVideo("no_frames", f"no frame of it decodes{cause}; check that it plays")


def _is_believable(order: NDArray[np.intp], is_key: NDArray[np.bool_], *, reorders: bool) -> bool:
    """Whether a codec could show its packets in this order. If not, the timestamps are wrong."""
    places = np.arange(len(order))
    shift = np.abs(order - places).max()
    if (shift > 0) != reorders or shift > _MAX_REORDER:
        return False
    if is_key[0] and order[0] != 0:
        return False  # These frames lean on a GOP that was cut off, and may or may not decode.
    shown_at = np.argsort(order)
    return bool((shown_at == np.maximum.accumulate(shown_at))[is_key].all())


def _is_shown(codec: str, content: memoryview) -> bool:
    if codec == "vp8":
        return bool(content[0] & 0x10)
    return codec != "mpeg4" or len(content) > 1  # Packed bitstreams mark their delay with a single byte.


def _has_start_code(content: memoryview) -> bool:
    return len(content) >= _SHORTEST_PICTURE_BYTES and content[:4].tobytes().startswith(
        (b"\0\0\1", b"\0\0\0\1")
    )


def _has_whole_units(is_slice: Callable[[int], bool], content: memoryview) -> bool:
    """Whether the lengths of an H.264 or HEVC packet's units add up, and one unit is part of a picture."""
    position, end, has_slice = 0, len(content), False
    while position + 4 < end and (length := int.from_bytes(content[position : position + 4])):
        has_slice = has_slice or is_slice(content[position + 4])
        position += 4 + length
    return has_slice if position == end else _has_start_code(content)


# These decoders conceal damage within a packet and still give its frame, so a packet that starts well
# keeps its place in the count. Other decoders drop frames, and are sought in only once counted.
_PACKET_CHECKS: dict[str, Callable[[memoryview], bool]] = {
    "h264": partial(_has_whole_units, lambda header: header & 0x9F in (1, 5)),
    "hevc": partial(_has_whole_units, lambda header: header >> 1 < 22),
    "mpeg2video": _has_start_code,
    "mpeg4": _has_start_code,
}
