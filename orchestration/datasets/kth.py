"""KTH: each video shows one person several times, at the frames that 00sequences.txt gives."""

import re
from collections.abc import Iterator, Sequence

from framebank.orchestration.datasets.dataset import PARTS, Layout, Mention, lines_of

FRAMES_PER_SECOND = 25

_NAME = re.compile(r"(?P<group>person(?P<person>\d\d))_(?P<label>[a-z]+)_d\d")
_PART = re.compile(r"(Training|Validation|Test):(.*)")
_RANGE = re.compile(r"\s*(\d{1,9})-(\d{1,9})\s*")


def read_sequences(files: Sequence[str]) -> Iterator[Mention]:
    part_of_person: dict[str, str] = {}
    for place, line in (line for file in files for line in lines_of(file)):
        if part := _PART.match(line):
            part_of_person |= dict.fromkeys(re.findall(r"\d\d", part[2]), PARTS[part[1].lower()])
        elif (video := _NAME.match(line)) and "*missing*" not in line:  # one video was never recorded
            for text in line.partition("frames")[2].split(","):
                frames = _RANGE.fullmatch(text)
                if not frames or not 0 < int(frames[1]) <= int(frames[2]):
                    raise place.refusal(f"expected frames such as 1-95, found {text.strip()[:80]!r}")
                yield Mention(
                    place,
                    f"{video[0]}_uncomp.avi",
                    other_name=video[0],
                    label=video["label"],
                    start=(int(frames[1]) - 1) / FRAMES_PER_SECOND,  # counted from 1, both ends included
                    end=int(frames[2]) / FRAMES_PER_SECOND,
                    part=part_of_person.get(video["person"]),
                )


KTH = Layout(
    "KTH", _NAME, "people, from the file names", lists=re.compile(r"00sequences\.txt"), read=read_sequences
)
