import subprocess
import sys

import pytest

from framebank.errors import FramebankError
from framebank.models.backbones.cache import remembered

MAKER = """
import sys
from framebank.models.backbones.cache import remembered
def make():
    print("making", flush=True)
    return sys.stdin.readline().strip()
print(remembered("word", 1, str, make))
"""


def start_maker():
    return subprocess.Popen(
        [sys.executable, "-c", MAKER], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    )


def test_each_key_is_made_once():
    words = iter(["first", "second"])
    assert [remembered("word", key, str, words.__next__) for key in (1, 2, 1)] == ["first", "second", "first"]


@pytest.mark.parametrize("damage", [lambda _: b"", lambda entry: entry[:-1], lambda entry: entry[:-1] + b"!"])
def test_a_damaged_entry_is_made_again(cache, damage):
    remembered("word", 1, str, lambda: "first")
    (entry,) = (path for path in cache.iterdir() if not path.suffix)
    entry.write_bytes(damage(entry.read_bytes()))
    assert remembered("word", 1, str, lambda: "second") == "second"


def test_other_processes_wait_for_the_one_that_makes():
    first = start_maker()
    assert first.stdout.readline() == "making\n"
    second = start_maker()
    first.communicate("first\n")
    assert second.communicate("second\n")[0] == "first\n"


def test_a_killed_maker_blocks_nobody():
    with start_maker() as maker:
        maker.stdout.readline()
        maker.kill()
    assert remembered("word", 1, str, lambda: "second") == "second"


def test_a_folder_that_cannot_be_written_says_what_to_do(cache):
    cache.parent.touch()
    with pytest.raises(FramebankError, match="set FRAMEBANK_CACHE"):
        remembered("word", 1, str, str)
