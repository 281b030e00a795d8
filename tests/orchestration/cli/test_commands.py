import json
import os
import pty
import subprocess
import sys
import termios

import pytest

from framebank.orchestration.cli.commands import framebank_command
from framebank.orchestration.cli.entry import run_command
from tests.quick import FLOW, PIXELS, SMALL_RESNET, start, words


@pytest.fixture
def command(capsys):
    def call(*arguments):
        return run_command([str(argument) for argument in arguments]), *capsys.readouterr()

    return call


@pytest.mark.parametrize("name", framebank_command.commands)
def test_help_has_an_example(command, name):
    status, out, _ = command(name, "--help")
    assert status == 0
    assert f"framebank {name} " in out.partition("Example:")[2]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("extrct", "run, extract, train"),
        ("extract {videos} --bank {bank} --recipee x", "--recipe, --set"),
        ("extract {videos} --bank {bank} --recipe x", "resnet18-bilstm-mha"),
        ("extract {videos}x --bank {bank}", "slides"),
        ("extract {videos} --bank {bank} --format zar", "zarr, hdf5"),
        ("extract {videos} --bank {bank} --device gpu", "auto, cpu"),
        ("extract {videos} --bank {bank} --shard 4/4", "0 to N - 1"),
        ("extract {videos} --bank {bank} --stride 2", "--window"),
        ("extract {videos} --bank {videos} --set head.inputs=flow", "slides"),
        ("extract {videos}", "--bank"),
        ("evaluate {videos} --bank {bank} --protocol holdout --folds 3", "--folds belongs"),
        ("train {videos} --bank {bank} --out {videos}/left/g0/clip0.mp4/model", "no writable folder"),
        ("info --bank {bank} -- --x", "no options for Beam"),
        ("evaluate {videos} --bank {bank} --protocol kfold", "group-kfold"),
        ("score {videos} --bank {bank} --model {videos} --out s.parquet", "no model.json"),
        ("export {videos} --bank {bank} --out f.npy", ".parquet, .csv, .jsonl"),
        ("info --bank {bank}", "bank"),
        ("recipes best", "dinov2-pooled"),
    ],
)
def test_a_mistake_gets_one_line_and_status_2(command, slides, tmp_path, line, message):
    status, out, err = command(*line.format(videos=slides, bank=tmp_path / "bank").split())
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert not (tmp_path / "bank").exists()


def test_rejected_videos_give_status_3_unless_tolerated(command, shared_data, slides, tmp_path):
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "audio.mp4").symlink_to(shared_data / "awkward/input_audio_only_10sec.mp4")
    (tmp_path / "good").symlink_to(slides / "left/g0")
    extract = ["extract", tmp_path, "--bank", tmp_path / "bank", *words(FLOW), "--json"]
    status, out, err = command(*extract)
    assert (status, json.loads(out)["extracted"], json.loads(out)["failed"]) == (3, 2, 2)
    assert "audio.mp4: no_video_stream" in err
    statuses = [command(*extract, "--max-failures", limit)[0] for limit in ("1", "2", "49%", "50%")]
    assert statuses == [3, 0, 3, 0]
    records = [json.loads(path.read_text()) for path in (tmp_path / "bank/runs").iterdir()]
    assert [len(record["rejected"]) for record in records] == [2] * 5
    assert records[0]["recipes"][0]["head"]["kind"] == "pooled"


def test_every_command_speaks_in_words_and_in_json(command, slides, slides_bank, tmp_path):
    bank, model = ["--bank", slides_bank], tmp_path / "model"
    job = [slides, *bank, *words(FLOW)]
    for arguments, phrase in [
        (["extract", *job], "30 videos"),
        (["extract", *job, "--dry-run"], "0 of 30 videos need work"),
        (["train", *job, "--out", model], "Validation accuracy 100.0%"),
        (["evaluate", *job], "Protocol: holdout"),
        (["sweep", *job, "--out", tmp_path / "best", "--vary", "select.frames=2,4"], "select.frames=2"),
        (["score", slides, *bank, "--model", model, "--out", tmp_path / "s.csv"], "Wrote 30 rows"),
        (["export", *job, "--out", tmp_path / "f.jsonl"], "Wrote 120 rows"),
        (["info", *bank], "flow-"),
        (["verify", *bank], "sound"),
        (["gc", *bank, "--dry-run"], "Dry run"),
        (["recipes"], "convrbm-lstm"),
    ]:
        status, out, _ = command(*arguments)
        assert (status, phrase in out) == (0, True), arguments
        assert isinstance(json.loads(command(*arguments, "--json")[1]), dict)


SPY = """
import os, sys
def spy(event, arguments):
    if event in ("socket.connect", "socket.bind", "socket.getaddrinfo"):
        print(event, arguments, file=sys.stderr)
        raise OSError("no sockets in this test")
sys.addaudithook(spy)
os._exit = lambda code, end=os._exit: print(*sorted({%s} & sys.modules.keys()), file=sys.stderr) or end(code)
"""


def test_extraction_is_quiet_offline_and_loads_only_what_it_needs(slides, slides_bank, tmp_path):
    heavy = SPY % '"torch", "timm", "apache_beam", "openvino", "sklearn"'
    extract = ["extract", slides / "left/g0", *words(SMALL_RESNET), "--device", "cpu", "--bank"]
    assert run_command([*map(str, extract), str(slides_bank)]) == 0  # converts the backbone if need be
    assert (
        start(*extract, tmp_path / "bank", before=heavy).communicate()[1].endswith("apache_beam openvino\n")
    )
    assert start(*extract, tmp_path / "bank", before=heavy).communicate()[1] == "\n"
    assert start("--help", before=SPY % '"numpy",').communicate()[1] == "\n"


def test_training_with_torch_ends_without_a_word_from_any_library(slides, slides_bank, tmp_path):
    process = start("train", slides, "--bank", slides_bank, "--out", tmp_path / "model", *words(PIXELS))
    lines = process.communicate()[1].splitlines()
    assert [line for line in lines if not line.startswith(("Extracting", "Training"))] == []
    assert process.returncode == 0


def test_a_terminal_gets_a_bar_with_rate_and_time_left(slides, tmp_path):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 100))
    command = [
        sys.executable,
        "-m",
        "framebank",
        "extract",
        slides,
        "--bank",
        tmp_path / "bank",
        *words(FLOW),
    ]
    subprocess.run(command, stderr=theirs, stdout=subprocess.DEVNULL, check=True)
    shown = os.read(ours, 65536).decode()
    assert "Extracting" in shown
    assert " left]" in shown
    assert "videos" in shown
