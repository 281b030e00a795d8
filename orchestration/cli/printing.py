"""Results in words, or as JSON."""

from collections.abc import Iterator, Sequence
from typing import Any

import click
import msgspec

from framebank.errors import choose
from framebank.orchestration.plurals import counted
from framebank.orchestration.recipes import built_in_recipes, load_recipe

_MOST_LINES = 50  # of one list; --json has them all


def show(result: msgspec.Struct, *, as_json: bool) -> None:
    facts = msgspec.to_builtins(result)
    for kind in ("rejected", "damaged") if "videos" in facts and "failed" in facts else ():
        lines = [f"{kind}: {each['path']}: {each['reason']}: {each['message']}" for each in facts[kind]]
        for line in _capped(lines):
            click.echo(line.replace(": damaged: ", ": "), err=True)
    click.echo(msgspec.json.encode(facts) if as_json else "\n".join(_in_words(type(result).__name__, facts)))


def show_recipes(name: str | None, *, as_json: bool) -> None:
    files = built_in_recipes()
    if name:
        path = choose("the recipe", name, files)
        click.echo(msgspec.json.encode(load_recipe(name)) if as_json else path.read_text("utf-8").rstrip())
        return
    descriptions = {name: load_recipe(name).description for name in files}
    click.echo(
        msgspec.json.encode(descriptions) if as_json else "\n".join(_columns(list(descriptions.items())))
    )


def _in_words(kind: str, facts: dict[str, Any]) -> Iterator[str]:
    if kind == "BankInfo":
        yield from _bank(facts)
    elif kind == "VerifyReport":
        yield from _verification(facts)
    elif kind == "GcReport":
        yield from _collection(facts)
    elif missing := facts.get("missing"):
        yield from _capped([f"missing: {path}" for path in missing["paths"]])
        yield (
            f"{missing['videos']:,} of {facts['videos']:,} videos need work: about "
            f"{missing['frames_to_embed']:,} frames to embed, and {_size(missing['bank_bytes'])} in the bank."
        )
    else:
        yield (
            "{}: {cached:,} cached, {extracted:,} extracted, {failed:,} failed. "
            "{frames_decoded:,} frames decoded and {frames_embedded:,} embedded, in {seconds:.1f} s."
        ).format(counted(facts["videos"], "video"), **facts)
        yield from _achievement(kind, facts)
        yield from (f"Note: {note}." for note in facts.get("notes", ()))


def _achievement(kind: str, facts: dict[str, Any]) -> Iterator[str]:
    if kind == "Trained":
        accuracy = facts["validation_accuracy"]
        yield (
            "No group could be spared for validation."
            if accuracy is None
            else f"Validation accuracy {accuracy:.1%}."
        )
        yield f"Saved the model, of {len(facts['classes'])} classes, in {facts['model']}."
    elif kind == "Evaluated":
        yield from _evaluation(facts)
    elif kind == "Explained":
        yield from map("{}: {:.1%}".format, facts["top_labels"], facts["top_probabilities"], strict=True)
        yield f"Wrote {facts['out']}."
    elif "rows" in facts:
        yield f"Wrote {counted(facts['rows'], 'row')} to {facts['out']}."
        if facts.get("model_ids", [])[1:]:
            yield f"The models' ids, in the order given: {', '.join(facts['model_ids'])}."


def _evaluation(facts: dict[str, Any]) -> Iterator[str]:
    if ranking := facts["ranking"]:
        keys = ("validation_accuracy", "test_accuracy", "share")
        rows = [(each["name"], *(f"{each[key]:.1%}" for key in keys)) for each in ranking]
        yield from _capped(_columns([("Candidate", "Validation", "Test", "Weight"), *rows]))
    low, high = facts["metrics"]["interval"]
    interval = f"95% interval {low:.1%} to {high:.1%}"
    yield f"Accuracy {facts['accuracy']:.1%} ({interval}) on {facts['clips_tested']:,} clips."
    yield f"Protocol: {facts['protocol']}. Groups: {facts['groups_from']}."
    if facts["out"]:
        yield f"Wrote {'model, ' if facts['model_id'] else ''}metrics.json and report.html to {facts['out']}."


def _bank(facts: dict[str, Any]) -> Iterator[str]:
    yield "{location}: {videos:,} videos, {frames:,} frames, {hours:,.2f} hours.".format(**facts)
    shards = ", ".join(f"{count:,} {name}" for name, count in facts["shards"].items()) or "no"
    yield f"{_size(facts['shard_bytes'])} in {shards} shards, and an index of {_size(facts['index_bytes'])}."
    rows = [("Track", "Videos", "Frames", "Coverage", "Size", "Made by")]
    for track in facts["tracks"]:
        settings = msgspec.json.decode(track["settings"])
        maker = [str(settings[key]) for key in ("name", "output", "precision", "quality") if key in settings]
        counts = (
            f"{track['videos']:,}",
            f"{track['frames']:,}",
            f"{track['coverage']:.0%}",
            _size(track["bytes"]),
        )
        rows.append((track["key"], *counts, " ".join(maker + track["engines"])))
    yield from _columns(rows)
    failures = facts["failures"]
    yield from _capped(
        [f"bad: {', '.join(f['paths']) or f['video']}: {f['reason']}: {f['message']}" for f in failures]
    )
    yield from (f"damaged: {path}; run framebank verify --repair" for path in facts["damaged"])


def _verification(facts: dict[str, Any]) -> Iterator[str]:
    yield from _capped([": ".join(map(str, problem.values())) for problem in facts["problems"]])
    shards, fragments = counted(facts["shards"], "shard"), counted(facts["fragments"], "index file")
    yield f"Checked {shards} and {fragments}, {_size(facts['bytes'])}."
    if facts["repaired"]:
        yield (
            "Repaired: {shards_reindexed:,} shards reindexed, {segments_dropped:,} segments dropped."
        ).format(**facts)
    else:
        yield "The bank is damaged; run again with --repair." if facts["problems"] else "The bank is sound."


def _collection(facts: dict[str, Any]) -> Iterator[str]:
    yield ("Dry run. " if facts["dry_run"] else "") + (
        "{videos_forgotten:,} videos forgotten, {segments_dropped:,} segments dropped, {orphans:,} orphans; "
        "{shards_rewritten:,} shards rewritten, {fragments_merged:,} index files merged."
    ).format(**facts)
    removed, waiting = _size(facts["bytes_removed"]), _size(facts["bytes_waiting"])
    yield f"{removed} removed; {waiting} wait for a gc after the grace period."
    yield from (f"damaged: {path}; run framebank verify --repair" for path in facts["damaged"])


def _size(count: int) -> str:
    from tqdm import tqdm

    return str(tqdm.format_sizeof(count, "B")) if count >= 1000 else f"{count}B"


def _columns(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows]


def _capped(lines: list[str]) -> list[str]:
    more = [f"... and {len(lines) - _MOST_LINES:,} more, which --json lists"] if lines[_MOST_LINES:] else []
    return lines[:_MOST_LINES] + more
