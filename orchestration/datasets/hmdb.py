"""HMDB51 and its subset JHMDB: one file for each class and split, which marks each video 1, 2 or 0."""

import os
import re
from collections.abc import Iterator, Sequence

from framebank.orchestration.datasets.dataset import Layout, Mention, lines_of

_LIST = re.compile(r"(.+)_test_split(\d+)\.txt")
_LINE = re.compile(r"(.*\S)\s+([012])")
_MARKS = {"0": None, "1": "train", "2": "test"}

# Spelt out, because nothing else tells where a title ends and a class of several words begins.
_CLASSES = (
    "brush_hair|cartwheel|catch|chew|clap|climb|climb_stairs|dive|draw_sword|dribble|drink|eat|fall_floor"
    "|fencing|flic_flac|golf|handstand|hit|hug|jump|kick|kick_ball|kiss|laugh|pick|pour|pullup|punch|push"
    "|pushup|ride_bike|ride_horse|run|shake_hands|shoot_ball|shoot_bow|shoot_gun|sit|situp|smile|smoke"
    "|somersault|stand|swing_baseball|sword|sword_exercise|talk|throw|turn|walk|wave"
)


def read_lists(files: Sequence[str]) -> Iterator[Mention]:
    for file in files:
        ((label, number),) = _LIST.findall(os.path.basename(file))
        for place, line in lines_of(file):
            if not (fields := _LINE.fullmatch(line)):
                raise place.refusal(f"expected a video's name and 0, 1 or 2, found {line[:80]!r}")
            yield Mention(place, fields[1], label=label, split=f"split {number}", part=_MARKS[fields[2]])


HMDB = Layout(
    "HMDB51 or JHMDB",
    re.compile(rf"(?P<group>.+?)_(?P<label>{_CLASSES})_[a-z]_[cn]m_np\d+_[a-z]{{2}}_[a-z]{{3}}_\d+"),
    "source videos, from the titles in the file names",
    lists=_LIST,
    read=read_lists,
)
