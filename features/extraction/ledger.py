"""Outcomes reach the launcher through the bank, the one place that it shares with every worker."""

import os
import uuid
from collections.abc import Iterable
from contextlib import suppress

import msgspec
import xxhash

from framebank.features.extraction.records import Outcome
from framebank.features.extraction.site import Site
from framebank.storage import join, locate, replacing


def add_up(totals: dict[str, Outcome], outcome: Outcome) -> None:
    earlier = totals.get(outcome.path) or Outcome(outcome.path)
    totals[outcome.path] = Outcome(
        outcome.path,
        outcome.video or earlier.video,
        earlier.share + outcome.share,
        earlier.frames_decoded + outcome.frames_decoded,
        earlier.frames_embedded + outcome.frames_embedded,
        earlier.worked or outcome.worked,
        earlier.reason or outcome.reason,
        earlier.message or outcome.message,
    )


def run_folder(site: Site) -> str:
    """For the files that the launcher and the workers pass to each other."""
    return join(site.bank, f"runs/{site.run_id}.parts")


def post(site: Site, outcomes: Iterable[Outcome]) -> None:
    named = [msgspec.structs.replace(outcome, path=ledger_name(outcome.path)) for outcome in outcomes]
    with replacing(join(run_folder(site), f"{uuid.uuid4().hex}.json")) as file:
        file.write(msgspec.json.encode(named))


def ledger_name(path: str) -> str:
    """Stands for a path, which may hold credentials or bytes that JSON cannot."""
    return xxhash.xxh3_128_hexdigest(os.fsencode(path))


def collect(site: Site) -> dict[str, Outcome]:
    """Take the run's outcomes out of the bank, added up by `ledger_name`."""
    filesystem, folder = locate(run_folder(site))
    filesystem.invalidate_cache()
    totals: dict[str, Outcome] = {}
    for part in filesystem.find(folder):
        if part.endswith(".json"):
            for outcome in msgspec.json.decode(filesystem.cat_file(part), type=list[Outcome]):
                add_up(totals, outcome)
        filesystem.rm_file(part)
    with suppress(OSError):  # object stores have no folders
        filesystem.rmdir(folder)
    return totals
