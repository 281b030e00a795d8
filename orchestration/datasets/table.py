"""Label tables: a row for each clip, with its path and perhaps its label, group, split, start and end."""

import os
import posixpath
import unicodedata
from collections.abc import Iterator, Sequence

from framebank.errors import UsageError
from framebank.orchestration.datasets.cells import decimal_mark, part_of, seconds_of
from framebank.orchestration.datasets.dataset import Layout, Mention, Place
from framebank.orchestration.datasets.listing import folder_of
from framebank.orchestration.datasets.records import NoHeader, read_records
from framebank.storage import is_url, shown


def _times(*words: str) -> str:
    units = ("", "s", "sec", "secs", "second", "seconds")
    forms = (form for word in words for form in (word, f"{word}time", f"time{word}", f"{word}timestamp"))
    return " ".join(form + unit for form in forms for unit in units)


COLUMNS = {
    "path": [
        "path",
        "paths filepath videopath clippath fullpath relativepath relpath",
        "file files filename fname videofile videofilename framedir",
        "video videos videoname clip clipname",
        "url uri videourl",
        "videoid clipid",
        "name",
    ],
    "label": [
        "label",
        "labels labelname class classes classname classlabel action actionname actionlabel actionclass",
        "activity behavior behaviour gesture exercise",
        "category tag target annotation",
        "labelid labelindex classid classindex classidx actionid y",
    ],
    "group": [
        "group",
        "groups groupid groupname",
        "subject subjectid person personid actor actorid participant participantid performer signer signerid",
        "sourcevideo sourceid",
    ],
    "split": ["split", "subset set partition datasplit"],
    "start": ["start", _times("start", "begin"), "from onset"],
    "end": ["end", _times("end", "stop"), "to"],
    "duration": ["duration durations durationsec durationseconds"],
}


class _Spellings:
    """Keeps names as typed, but refuses two that differ so little that one is likely a slip."""

    def __init__(self, column: str) -> None:
        self.column = column
        self.first: dict[str, tuple[str, Place]] = {}

    def check(self, typed: str, place: Place) -> str:
        name = unicodedata.normalize("NFC", typed.encode(errors="backslashreplace").decode()).replace(
            "\xa0", " "
        )
        gist = unicodedata.normalize("NFKC", name).casefold().rstrip(".") or name
        earlier, there = self.first.setdefault(gist, (name, place))
        if earlier != name:
            raise place.refusal(
                f"the {self.column} {name!r} is nearly {earlier!r} of row {there.number}; "
                "spell them alike, or clearly apart"
            )
        return name


def read_table(files: Sequence[str]) -> Iterator[Mention]:
    labels, groups = _Spellings("label"), _Spellings("group")
    records = [record for file in files for record in read_records(file, COLUMNS)]
    mark = decimal_mark(row.get(time, "") for _, row in records for time in ("start", "end"))
    for place, row in records:
        if not row["path"]:
            raise place.refusal("the path is empty; fill it in or delete the row")
        start, end = (seconds_of(row.get(edge, ""), place, mark) for edge in ("start", "end"))
        if start is not None and "end" not in row:
            duration = seconds_of(row.get("duration", ""), place, mark)
            end = None if duration is None else start + duration
        if end is not None and end <= (start or 0):
            raise place.refusal(f"the end, {end:g} s, is not after the start, {start or 0:g} s")
        yield Mention(
            place,
            row["path"],
            label=labels.check(row["label"], place) if "label" in row else None,
            group=groups.check(row.get("group", ""), place) or None,
            start=start,
            end=end,
            part=part_of(row.get("split", ""), place),
        )


def is_label_table(file: str) -> bool:
    try:
        next(read_records(file, COLUMNS), None)
    except NoHeader:
        return False
    return True


def locate_videos(file: str, rows: Sequence[Mention]) -> list[tuple[str, Mention]]:
    """Paths start at the table's folder or, if none leads to a file from there, at the current one."""
    if not rows:
        raise UsageError(f"{shown(file)} has no rows under its header")
    home = folder_of(file)
    for folder in (home, ""):
        paths = [_path(folder, row.name) for row in rows]
        if any(map(_may_exist, paths)):
            break
    else:
        raise rows[0].place.refusal(
            f"{shown(_path(home, rows[0].name))} does not exist, nor does any other video of this table; "
            "make the paths relative to it, or give the videos' folder as the source and it as --annotations"
        )
    for path, row in zip(paths, rows, strict=True):
        if {".", "/", "\\"}.isdisjoint(row.name) and not _may_exist(
            path
        ):  # a total, a note or a second header
            raise row.place.refusal(f"{row.name!r} is not the path of a video; correct it or delete the row")
    return list(zip(paths, rows, strict=True))


def _may_exist(path: str) -> bool:
    return is_url(path) or os.path.lexists(path)


def _path(folder: str, typed: str) -> str:
    if is_url(typed):
        return typed
    forward = typed.replace("\\", "/")
    if is_url(folder):
        return folder + posixpath.normpath(forward)
    # Windows writes other separators, and macOS other accents, than the disk may hold.
    forms = dict.fromkeys(
        [forward, typed, *(unicodedata.normalize(form, forward) for form in ("NFC", "NFD"))]
    )
    paths = [os.path.normpath(os.path.join(folder, os.path.expanduser(form))) for form in forms]
    return next(filter(os.path.lexists, paths), paths[0]) if len(paths) > 1 else paths[0]


TABLE = Layout("table", group_origin="the table's group column", read=read_table)
