"""UCF101, UCF50 and UCF11, whose file names tell which clips were cut from one source video."""

import os
import re
from collections.abc import Iterator, Sequence

from framebank.orchestration.datasets.dataset import Layout, Mention, lines_of

_LIST = re.compile(r"(train|test)list0*(\d+)\.txt", re.IGNORECASE)
_LINE = re.compile(r"([^/\\]+)[/\\](\S+)(?:\s+\d+)?")
_ORIGIN = "source videos, from the file names"


def read_lists(files: Sequence[str]) -> Iterator[Mention]:
    for file in files:
        ((part, number),) = _LIST.findall(os.path.basename(file).lower())
        for place, line in lines_of(file):
            if not (fields := _LINE.fullmatch(line)):
                raise place.refusal(f"expected Class/video.avi, found {line[:80]!r}")
            yield Mention(place, fields[2], label=fields[1], split=f"split {number}", part=part)


_NAMES = re.compile(r"(?P<group>v_(?P<label>[A-Za-z]+)_g\d+)_c\d+")
UCF101 = Layout("UCF101 or UCF50", _NAMES, _ORIGIN, lists=_LIST, read=read_lists)
UCF50 = Layout("UCF50", _NAMES, _ORIGIN)
UCF11 = Layout("UCF11", re.compile(r"(?P<group>v_(?P<label>[a-z_]+)_\d\d)_\d\d(?!\d)"), _ORIGIN)
