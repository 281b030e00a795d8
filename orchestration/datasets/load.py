"""The one way in: a source, and perhaps its annotations, become a data set."""

import os
from collections.abc import Sequence

import msgspec

from framebank.errors import UsageError, choose
from framebank.orchestration.datasets import table
from framebank.orchestration.datasets.annotations import Lists, documents_near, find_lists, match_videos
from framebank.orchestration.datasets.assemble import assemble
from framebank.orchestration.datasets.dataset import Dataset, Layout
from framebank.orchestration.datasets.layouts import DATASETS
from framebank.orchestration.datasets.listing import Listing, folder_of, list_files, list_videos
from framebank.orchestration.datasets.names import Suggestion, suggest
from framebank.orchestration.datasets.table_formats import is_table_name
from framebank.orchestration.text import reaching
from framebank.storage import Location, shown


def load_dataset(
    source: Location,
    *,
    kind: str | None = None,
    annotations: Location | None = None,
    exclude: Sequence[Location] = (),
) -> Dataset:
    """List the clips of a video, folder, glob, URL or table, leaving out the folders in `exclude`."""
    source = os.fspath(source)
    chosen = choose("--dataset", kind, DATASETS) if kind else None
    listing = list_videos(source, exclude)
    if not (listing.is_single and is_table_name(source)):
        dataset = _load_listing(listing, chosen, os.fspath(annotations) if annotations else None)
    elif annotations:
        raise UsageError(f"--annotations goes with a folder of videos, but {shown(source)} is a table")
    elif _given_lists(source, chosen).layout is table.TABLE:
        dataset = _load_table(source, chosen)
    else:  # a data set's own list, with the videos below it
        dataset = _load_listing(list_videos(listing.prefix or ".", exclude), chosen, source)
    return msgspec.structs.replace(dataset, name=kind) if kind else dataset


def _load_listing(listing: Listing, chosen: Layout | None, annotations: str | None) -> Dataset:
    layout, suggested = suggest(listing.prefix, listing.videos, chosen)
    if not suggested:
        raise UsageError(f"{shown(listing.prefix)} is not laid out as that data set is; leave --dataset out")
    lists = None
    if annotations:
        lists = _given_lists(annotations, layout)
    elif listing.is_folder and (chosen is None or chosen.lists):
        lists = find_lists(list(documents_near(listing)), layout, given=False)
    found, missing = match_videos(lists, listing.prefix, suggested) if lists else ([], [])
    if annotations and not found:
        example = f", such as {missing[0]!r}" if missing else ""
        raise UsageError(f"{shown(listing.prefix)} holds no video that {shown(annotations)} lists{example}")
    if not (lists and found):  # lists that name none of the videos belong to another data set
        return assemble(layout, suggested, [])
    if lists.files == [annotations]:  # a single list is a choice of videos
        suggested = {path: suggested[path] for path, _ in found}
    return msgspec.structs.replace(assemble(lists.layout, suggested, found), missing=tuple(missing))


def _given_lists(location: str, layout: Layout | None) -> Lists:
    with reaching(location):
        listing = list_files(location)
    files = [location] if listing.is_single else [listing.prefix + name for name in listing.documents]
    lists = find_lists(files, layout, given=True)
    if listing.is_single and is_table_name(location) and (not lists or table.is_label_table(location)):
        return Lists(table.TABLE, files)
    if not lists:
        raise UsageError(
            f"no annotation files in {shown(location)}; give a label table, or a data set's lists under "
            "their own names, such as trainlist01.txt, run_test_split1.txt, 00sequences.txt or train.csv"
        )
    return lists


def _load_table(file: str, chosen: Layout | None) -> Dataset:
    """A table's missing videos stay among the clips, to be rejected by name like any unreadable file."""
    rows = table.locate_videos(file, list(table.read_table([file])))
    paths = sorted({path for path, _ in rows})
    prefix = folder_of(os.path.commonprefix(paths))  # noqa: RUF071 (commonpath cannot take URLs)
    _, suggested = suggest(prefix, [path[len(prefix) :] for path in paths], chosen)
    return assemble(table.TABLE, {path: suggested.get(path, Suggestion()) for path in paths}, rows)
