"""MMAction2's lists: a line holds a path, for a folder of frames their count, and a class number."""

import os
import re
from collections.abc import Iterator, Sequence

import msgspec

from framebank.orchestration.datasets.dataset import PARTS, Layout, Mention, lines_of
from framebank.orchestration.datasets.walk import is_video_name

_PART = re.compile(r"(?<![a-z])(train|val|test)(?:.*split_?(\d+))?")


def _read_list(file: str) -> Iterator[Mention]:
    part, number = (_PART.findall(os.path.basename(file).lower()) or [("", "")])[-1]
    for place, line in lines_of(file):
        words = line.replace("\\", "/").rsplit(maxsplit=2)
        if len(words) == 3 and words[1].isdecimal():
            if is_video_name(words[0]) or words[0].split()[-1].isdecimal():
                raise place.refusal("this video has several labels; give each clip one")
            name, label = words[0], words[2]
        elif len(words) == 1 or is_video_name(line):
            name, label = line.replace("\\", "/"), ""
        else:
            name, label = line.replace("\\", "/").rsplit(maxsplit=1)
        split = f"split {number}" if number else "official"
        yield Mention(place, name, label=label, split=split, part=PARTS.get(part))


def read_lists(files: Sequence[str]) -> list[Mention]:
    """Classes take their folders' names where numbers and folders correspond one to one."""
    mentions = [mention for file in files for mention in _read_list(file)]
    pairs = {(m.label, os.path.basename(os.path.dirname(m.name))) for m in mentions if m.label}
    folders = {label: folder for label, folder in pairs if folder and label.isdecimal()}
    if len(set(folders.values())) < max(len(pairs), 2):
        return mentions
    return [msgspec.structs.replace(m, label=folders.get(m.label or "", "")) for m in mentions]


MMACTION = Layout(
    "MMAction2",
    lists=re.compile(r"(.*[_-])?(train|val|test)([_-].*|list)?\.txt"),
    telltale=re.compile(r".+_(train|val|test)(_split_\d+|_list)?_(videos?|rawframes)\.txt"),
    read=read_lists,
)
