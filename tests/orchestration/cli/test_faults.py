"""The command on a machine where things die. benchmarks/soak.py does the same at length."""

import json
import signal

import pytest

import framebank
from tests.made_videos import moving_frames, write_video
from tests.quick import PIXELS, assert_same_features, have_ended, start, wait_for, words

SLOW = PIXELS | {"motion.quality": "exact"}
COMMIT_AT_ONCE = "from framebank.features.extraction import write_shards; write_shards.COMMIT_SECONDS = 0"


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    for seed in range(12):
        write_video(folder / f"{seed}.mp4", moving_frames(30, size=(160, 120), seed=seed))
    return folder


@pytest.fixture(scope="module")
def undisturbed(videos, tmp_path_factory):
    return framebank.open_clips(videos, bank=tmp_path_factory.mktemp("calm") / "bank", overrides=SLOW)


@pytest.fixture
def midway(videos, tmp_path):
    """The command, once it has committed some motion, and its decoders."""
    bank = tmp_path / "bank"
    arguments = [
        "extract",
        videos,
        "--bank",
        bank,
        *words(SLOW),
        "--workers",
        1,
        "--stall-seconds",
        3,
        "--json",
    ]
    process = start(*arguments, before=COMMIT_AT_ONCE)
    wait_for(lambda: sum(map(holds_motion, bank.glob("shards/*/committed-*"))) >= 2)
    yield process, process.children()
    if process.poll() is None:
        process.kill()


def holds_motion(receipt):
    (contents,) = receipt.parent.glob("contents-*.json")
    return "motion" in contents.read_text()


def assert_a_rerun_mends(videos, bank, undisturbed):
    assert framebank.verify(bank=bank).problems == []
    rerun = framebank.open_clips(videos, bank=bank, overrides=SLOW)
    assert rerun.extraction.failed == 0
    assert_same_features(rerun, undisturbed)
    return rerun.extraction


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_a_signal_loses_nothing_that_was_finished(midway, videos, undisturbed, tmp_path, number):
    process, decoders = midway
    process.send_signal(number)
    _, err = process.communicate()
    assert process.returncode == (-number if number == signal.SIGKILL else 128 + number)
    assert "Traceback" not in err
    assert decoders
    for record in (json.loads(path.read_text()) for path in tmp_path.glob("bank/runs/*.json")):
        assert (record["error"], record["cached"]) == ("interrupted", 0)
    wait_for(lambda: have_ended(decoders))
    assert 0 < assert_a_rerun_mends(videos, tmp_path / "bank", undisturbed).frames_decoded < 360


def test_a_killed_decoder_costs_nothing(midway, videos, undisturbed, tmp_path):
    process, (decoder,) = midway
    decoder.kill()
    assert json.loads(process.communicate()[0])["extracted"] == 12
    assert assert_a_rerun_mends(videos, tmp_path / "bank", undisturbed).cached == 12


def test_a_hung_decoder_costs_one_video_and_is_not_held_against_it(midway, videos, undisturbed, tmp_path):
    process, (decoder,) = midway
    decoder.suspend()
    result = json.loads(process.communicate()[0])
    assert (process.returncode, [each["reason"] for each in result["rejected"]]) == (3, ["decoder_stalled"])
    assert have_ended([decoder])
    assert assert_a_rerun_mends(videos, tmp_path / "bank", undisturbed).extracted == 1


def test_a_disk_that_takes_no_more_fails_the_job_and_blames_no_video(videos, undisturbed, tmp_path):
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))"
    process = start("extract", videos, "--bank", tmp_path / "bank", *words(SLOW), before=full)
    _, err = process.communicate()
    assert process.returncode == 1
    assert "File too large" in err
    assert "while running" not in err
    assert_a_rerun_mends(videos, tmp_path / "bank", undisturbed)
