"""The one way in: a source, and perhaps its annotations, become a data set."""

import os
from collections.abc import Sequence

import msgspec

from framebank.errors import UsageError, choose
from framebank.orchestration.datasets import table
from framebank.orchestration.datasets.annotations import VideoIndex, documents_near, find_lists
from framebank.orchestration.datasets.assemble import assemble
from framebank.orchestration.datasets.dataset import Dataset, Layout, Mention
from framebank.orchestration.datasets.layouts import DATASETS
from framebank.orchestration.datasets.listing import Listing, list_files, list_videos
from framebank.orchestration.datasets.names import Suggestion, recognise, suggest
from framebank.orchestration.datasets.sheets import is_table_name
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
    if not (is_table_name(source) and listing.prefix + listing.videos[0] == source):
        dataset = _load_listing(listing, chosen, annotations and os.fspath(annotations))
    elif annotations:
        raise UsageError(f"--annotations goes with a folder of videos, but {shown(source)} is a table")
    elif _given_lists(source, chosen)[0] is table.TABLE:
        dataset = _load_table(source, chosen)
    else:  # a data set's own list, with the videos below it
        dataset = _load_listing(list_videos(listing.prefix or ".", exclude), chosen, source)
    return msgspec.structs.replace(dataset, name=kind) if kind else dataset


def _load_listing(listing: Listing, chosen: Layout | None, annotations: str | None) -> Dataset:
    layout = chosen or recognise(listing.videos)
    suggested = suggest(listing.videos, layout, chosen=chosen is not None and chosen.names is not None)
    if not suggested:
        raise UsageError(f"{shown(listing.prefix)} is not laid out as that data set is; leave --dataset out")
    lists = None
    if annotations:
        lists = _given_lists(annotations, layout)
    elif listing.whole and (chosen is None or chosen.lists):
        lists = find_lists(list(documents_near(listing)), layout, given=False)
    found: list[tuple[str, Mention]] = []
    missing = set()
    if lists:
        index = VideoIndex(suggested)
        for mention in lists[0].read(lists[1]):
            if video := index.find(mention):
                found.append((listing.prefix + video, mention))
            else:
                missing.add(mention.name)
        if annotations and not found:
            example = f", such as {min(missing)!r}" if missing else ""
            raise UsageError(
                f"{shown(listing.prefix)} holds no video that {shown(annotations)} lists{example}"
            )
        layout = lists[0] if found else layout
    layout = layout or DATASETS["folders"]
    by_path = {listing.prefix + video: suggestion for video, suggestion in suggested.items()}
    dataset = assemble(layout.title, by_path, found, layout.group_origin)
    # Lists that name none of the videos belong to another data set.
    return msgspec.structs.replace(dataset, missing=tuple(sorted(missing)) if found else ())


def _given_lists(location: str, layout: Layout | None) -> tuple[Layout, list[str]]:
    listing = list_files(location)
    is_file = listing.videos[:1] == [location[len(listing.prefix) :]]
    if is_file and is_table_name(location) and table.is_label_table(location):
        return table.TABLE, [location]
    documents = [location] if is_file else [listing.prefix + name for name in listing.documents]
    if lists := find_lists(documents, layout, given=True):
        return lists
    if is_file and is_table_name(location):
        return DATASETS["mmaction2"] if layout is DATASETS["mmaction2"] else table.TABLE, documents
    raise UsageError(
        f"no annotation files in {shown(location)}; give a label table, or a data set's lists under their "
        "own names, such as trainlist01.txt, run_test_split1.txt, 00sequences.txt or train.csv"
    )


def _load_table(file: str, chosen: Layout | None) -> Dataset:
    """A table's missing videos stay among the clips, to be rejected by name like any unreadable file."""
    rows = table.locate_videos(file, list(table.TABLE.read([file])))
    paths = sorted({path for path, _ in rows})
    cut = os.path.commonprefix(paths).rfind("/") + 1
    videos = [path[cut:] for path in paths]
    suggested = suggest(videos, chosen or recognise(videos), chosen=chosen is not None)
    by_path = {path: suggested.get(path[cut:], Suggestion()) for path in paths}
    return assemble(table.TABLE.title, by_path, rows, table.TABLE.group_origin)
