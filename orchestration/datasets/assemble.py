"""Joining what annotation files say with what names suggest."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import msgspec

from framebank.features.clips import Clip
from framebank.orchestration.datasets.dataset import Dataset, Layout, Mention, Split
from framebank.orchestration.datasets.names import Suggestion
from framebank.storage import shown

Span = tuple[str, float, float]  # a clip's path, start and end, in a form that sorts
_WHOLE = (0.0, float("inf"))


def assemble(
    layout: Layout, suggestions: Mapping[str, Suggestion], mentions: Sequence[tuple[str, Mention]]
) -> Dataset:
    """Make clips of the videos in `suggestions`; both they and `mentions` go by path."""
    stated, parts = _collate(mentions)
    classes = {mention.label for mention in stated.values()} - {None}
    mentioned = {path for path, _, _ in stated}
    spans = sorted([*stated, *((path, *_WHOLE) for path in suggestions if path not in mentioned)])
    clips, origins = [], set()
    indices: dict[str, dict[str | None, list[int]]] = defaultdict(lambda: defaultdict(list))
    for index, span in enumerate(spans):
        label, group, group_origin, part = suggestions[span[0]]
        start = end = None
        if mention := stated.get(span):
            start, end = mention.start, mention.end
            label = label if mention.label is None else mention.label or None
            if mention.group:
                group, group_origin = mention.group, layout.group_origin
        elif classes and label not in classes:  # the folder of an unlisted video adds no class
            label = None
        clips.append(Clip(span[0], start, end, label, group))
        if group:
            origins.add(group_origin or "")
        if label and (parts or part):
            for split, member_of in parts.get(span, ()) if parts else [("official", part)]:
                indices[split][member_of].append(index)
    splits = (_split(name, indices[name]) for name in sorted(indices))
    dataset = Dataset(
        layout.title, tuple(clips), tuple(split for split in splits if split.train and split.test)
    )
    return _with_groups_for_all(
        dataset, sorted(origins), stated=any(mention.group for mention in stated.values())
    )


def _collate(
    mentions: Sequence[tuple[str, Mention]],
) -> tuple[dict[Span, Mention], dict[Span, set[tuple[str, str]]]]:
    """Each clip once, and the parts of splits that it belongs to."""
    stated: dict[Span, Mention] = {}
    parts = defaultdict(set)
    for path, mention in mentions:
        span = (path, mention.start or _WHOLE[0], mention.end or _WHOLE[1])
        first = stated.setdefault(span, mention)
        for field, earlier, later in (
            ("label", first.label, mention.label),
            ("group", first.group, mention.group),
        ):
            if earlier != later:
                raise mention.place.refusal(
                    f"{shown(path)} has the {field} {later or ''!r} here and {earlier or ''!r} "
                    f"at {first.place}; keep one, or give each its own start and end"
                )
        if mention.part:
            parts[span].add((mention.split, mention.part))
    return stated, parts


def _split(name: str, parts: Mapping[str | None, list[int]]) -> Split:
    train, validation, test = (tuple(parts.get(part, ())) for part in ("train", "validation", "test"))
    # Where the test labels are kept secret, as Kinetics' are, everyone reports on the validation part.
    return Split(name, train, validation, test) if test else Split(name, train, (), validation)


def _with_groups_for_all(dataset: Dataset, origins: list[str], *, stated: bool) -> Dataset:
    """A few videos without a group each get their own; a few with one by name alone prove nothing."""
    lacking = sum(clip.group is None for clip in dataset.clips)
    if not origins:
        return dataset
    if not lacking:
        return msgspec.structs.replace(dataset, group_origin="; ".join(origins))
    if not stated and 2 * lacking > len(dataset.clips):
        clips = tuple(msgspec.structs.replace(clip, group=None) for clip in dataset.clips)
        return msgspec.structs.replace(dataset, clips=clips)
    clips = tuple(
        msgspec.structs.replace(clip, group=clip.group or shown(clip.path)) for clip in dataset.clips
    )
    origin = "; ".join([*origins, f"their own video for {lacking} clips without one"])
    return msgspec.structs.replace(dataset, clips=clips, group_origin=origin)
