"""Kills extraction at 50 random moments, and checks the bank after each: `make soak`."""

import random
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil

import framebank
from benchmarks.footage import ucf11
from tests.quick import assert_same_features, have_ended, start, wait_for, words

KILLS = 50
RECIPE = {"backbone.name": "mobilenetv2_100.ra_in1k", "select.frames": 8}
# So that many of the kills land in a commit.
COMMIT_OFTEN = "from framebank.features.extraction import write_shards; write_shards.COMMIT_SECONDS = 0.05"


def kill_once(videos: Path, bank: Path, shard_format: str, moments: random.Random) -> bool:
    """Whether the job was still running when its moment came."""
    process = start(
        "extract", videos, "--bank", bank, "--format", shard_format, *words(RECIPE), before=COMMIT_OFTEN
    )
    with suppress(psutil.TimeoutExpired):
        assert process.wait(moments.uniform(0.4, 4)) == 0, process.communicate()
        return False
    children = process.children(recursive=True)
    process.kill()
    process.communicate()
    wait_for(lambda: have_ended(children))
    if (bank / "bank.json").exists():
        assert framebank.verify(bank=bank).problems == []
    return True


def main() -> None:
    moments, kills, rounds = random.Random(0), 0, 0
    with tempfile.TemporaryDirectory() as folder:
        videos = ucf11(Path(folder), every=5)
        undisturbed = framebank.open_clips(videos, bank=f"{folder}/undisturbed", overrides=RECIPE)
        while kills < KILLS:
            bank, rounds = Path(folder, f"bank{rounds}"), rounds + 1
            while kills < KILLS and kill_once(videos, bank, moments.choice(["zarr", "hdf5"]), moments):
                kills += 1
            framebank.extract(videos, bank=bank, overrides=RECIPE)
            framebank.gc(bank=bank, grace_seconds=0)
            assert framebank.verify(bank=bank).problems == []
            mended = framebank.open_clips(videos, bank=bank, overrides=RECIPE)
            assert mended.extraction.cached == len(undisturbed)
            assert_same_features(mended, undisturbed)
    print(f"{kills} kills over {rounds} banks: each verified clean and ended with the undisturbed features.")


if __name__ == "__main__":
    main()
