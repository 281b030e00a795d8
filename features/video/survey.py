"""A video's timeline from its packets alone, and how far that can be relied on."""

import math
from array import array
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from framebank.features.tracks import VideoFacts
from framebank.features.video.faults import no_frames
from framebank.features.video.stream import CONCEALING_CODECS, Packet, Stream
from framebank.features.video.timeline import NO_KEYFRAME, Timeline

# Containers that give a packet the same timestamp however it was reached.
_SEEKABLE_CONTAINERS = ("mov", "matroska", "mpegts", "flv", "avi", "images")
# Codecs whose keyframes leave nothing of the pictures before them.
_SEEKABLE_CODECS = (
    *CONCEALING_CODECS,
    *("av1", "vp8", "vp9", "mpeg1video", "msmpeg4v3", "mjpeg", "prores", "dnxhd", "ffv1", "images"),
)
_MAX_REORDER = 32
_SHORTEST_MPEG_PICTURE_BYTES = 10  # "No picture this time" is said in fewer.


def survey(stream: Stream, on_progress: Callable[[], None]) -> tuple[Timeline, bool]:
    """Return the timeline, and whether each packet can be trusted to give its frame."""
    stamps, keys = array("d"), array("b")
    trusted, is_mpeg = stream.codec in CONCEALING_CODECS, stream.codec.startswith("mpeg")
    starts_with_key = None
    for packet in stream.packets():
        on_progress()
        if trusted:
            stream.decode(packet, skip="ALL")  # Reads the headers, and notes any damage in them.
            trusted = not is_mpeg or _is_mpeg_picture(packet)
        if starts_with_key is None:
            starts_with_key = packet.is_keyframe
        if _is_shown(stream.codec, packet):
            stamps.append(math.nan if packet.pts is None else packet.pts)
            keys.append(packet.is_keyframe)
    if not stamps:
        raise no_frames(stream.damage)

    order, is_key = np.argsort(stamps, kind="stable"), np.asarray(keys, bool)
    shown, clock = np.asarray(stamps)[order], stream.clock()
    seconds = np.array([clock.advance(None if math.isnan(stamp) else stamp) for stamp in shown.tolist()])
    has_gap = _has_gap(seconds)
    seekable = (
        stream.container in _SEEKABLE_CONTAINERS
        and stream.codec in _SEEKABLE_CODECS
        and bool(starts_with_key)
        and not (stream.damage or stream.guesses_order or clock.repaired)
        # H.264 covers up a lost packet in silence, with whatever its decoder happened to hold.
        and not (has_gap and stream.codec == "h264")
        and _is_believable(order, is_key, reorders=stream.reorders)
    )
    keyframes = np.maximum.accumulate(np.arange(len(order)) * is_key[order])
    values = np.column_stack([seconds, np.nan_to_num(shown), np.where(seekable, keyframes, NO_KEYFRAME)])
    facts = VideoFacts(len(order), clock.duration_seconds, *stream.size, counted=False, damage=stream.damage)
    return Timeline(facts, values), trusted and seekable and not has_gap


def _is_shown(codec: str, packet: Packet) -> bool:
    if packet.is_discard:
        return False
    if codec == "vp8":
        return bool(memoryview(packet)[0] & 0x10)
    return codec != "mpeg4" or packet.size > 1  # Packed bitstreams mark their delay with a single byte.


def _is_mpeg_picture(packet: Packet) -> bool:
    return packet.size >= _SHORTEST_MPEG_PICTURE_BYTES and bytes(memoryview(packet)[:3]) == b"\0\0\1"


def _is_believable(order: NDArray[np.intp], is_key: NDArray[np.bool_], *, reorders: bool) -> bool:
    """Whether a codec could show its packets in this order. If not, the timestamps are wrong."""
    shift = np.abs(order - np.arange(len(order))).max()
    if (shift > 0) != reorders or shift > _MAX_REORDER:
        return False
    if is_key[0] and order[0] != 0:
        return False  # These frames lean on a GOP that was cut off, and may or may not decode.
    shown_at = np.argsort(order)
    return bool((shown_at == np.maximum.accumulate(shown_at))[is_key].all())


def _has_gap(seconds: NDArray[np.float64]) -> bool:
    """A gap may be a variable rate, or a lost packet that takes other frames with it: only decoding tells."""
    steps = np.diff(seconds)
    return len(steps) > 0 and bool(steps.max() > 1.75 * np.median(steps))
