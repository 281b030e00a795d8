"""Kinetics: tables of YouTube ids and times, whose clips were cut out when they were downloaded."""

import re
from collections.abc import Iterator, Sequence

from framebank.orchestration.datasets.cells import part_of, seconds_of
from framebank.orchestration.datasets.dataset import Layout, Mention
from framebank.orchestration.datasets.records import read_records

_COLUMNS = {
    "youtube_id": ["youtubeid"],
    "label": ["label"],
    "start": ["timestart"],
    "end": ["timeend"],
    "split": ["split"],
}


def read_lists(files: Sequence[str]) -> Iterator[Mention]:
    for place, row in (record for file in files for record in read_records(file, _COLUMNS)):
        video = row["youtube_id"]
        start, end = (int(seconds_of(row.get(edge, ""), place) or 0) for edge in ("start", "end"))
        yield Mention(
            place,
            f"{video}_{start:06}_{end:06}",
            other_name=video,
            label=row.get("label", ""),
            group=video,
            part=part_of(row.get("split", ""), place),
        )


KINETICS = Layout(
    "Kinetics",
    re.compile(r"(?P<group>[\w-]{11})_\d{6}_\d{6}(?!\d)"),
    "YouTube ids",
    lists=re.compile(r"(kinetics.*|train|val|validate|test)\.csv"),
    telltale=re.compile(r"kinetics[-_]?\d00_(train|val|test)\.csv"),
    read=read_lists,
)
