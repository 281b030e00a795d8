import os
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import fsspec
import pytest

from framebank.errors import UsageError
from framebank.features.bank import Bank
from framebank.orchestration.datasets import load_dataset
from tests.orchestration.datasets.trees import described, plant, sizes


def test_odd_names_are_videos_and_clutter_is_not(tmp_path):
    videos = ["a b/[1] #2 100%+.MP4", "走る/é.avi", "=1+1/a::b.mov", "a b/what?.mp4"]
    clutter = ["a b/.DS_Store", "a b/._c.mp4", "a b/notes.txt", "__MACOSX/a/c.mp4", ".git/c.mp4", "a b/1.jpg"]
    root = plant(tmp_path / "set [2020]", *videos, *clutter)
    assert described(load_dataset(root), root) == {video: video.split("/")[0] for video in videos}
    assert [clip.path for clip in load_dataset(root / videos[0]).clips] == [str(root / videos[0])]


def test_bytes_that_are_not_utf8_stay_in_the_path_but_not_in_the_label(tmp_path):
    name = os.fsdecode(b"caf\xe9/\xff.mp4")
    assert described(load_dataset(plant(tmp_path, name)), tmp_path) == {name: "caf\\xe9"}


def test_links_are_followed_but_not_round_in_circles(tmp_path):
    root = plant(tmp_path, "set/run/a.mp4", "elsewhere/b.mp4") / "set"
    links = {"walk": "../elsewhere", "run/loop": "..", "run/up": "../..", "run/gone.mp4": "nowhere"}
    for link, target in {**links, "run/self.mp4": "self.mp4", "jump": "unmounted"}.items():
        (root / link).symlink_to(target)
    expected = ["jump", "run/a.mp4", "run/gone.mp4", "run/self.mp4", "walk/b.mp4"]
    assert list(described(load_dataset(root), root)) == expected
    assert list(described(load_dataset(f"{root}/**/*.mp4"), root)) == expected[1:]


@pytest.mark.parametrize("pattern", ["", "/*/*.mp4"])
def test_an_unreadable_folder_is_listed_so_that_it_is_rejected(tmp_path, monkeypatch, pattern):
    plant(tmp_path, "run/a.mp4", "walk/b.mp4")
    scandir = os.scandir

    def refuse(path):  # permissions do not bind root, which tests may run as
        if str(path).endswith("walk/"):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refuse)
    assert list(described(load_dataset(f"{tmp_path}{pattern}"), tmp_path)) == ["run/a.mp4", "walk"]
    with pytest.raises(UsageError, match=r"cannot read .*walk: Permission denied"):
        load_dataset(tmp_path / "walk")


def test_banks_and_results_are_not_classes(tmp_path):
    Bank(tmp_path / "bank", create=True)
    plant(
        tmp_path, "run/a.mp4", "bank/a.mp4", "new/a.mp4", "old/a.gif", "old/metrics.json", "old/report.html"
    )
    assert described(load_dataset(tmp_path, exclude=[tmp_path / "new"]), tmp_path) == {"run/a.mp4": "run"}


def test_folders_of_numbered_images_are_videos(tmp_path):
    plant(
        tmp_path, *(f"{folder}/img_{n}.jpg" for folder in ("run/a", "run/b", "walk/c", "run") for n in (1, 2))
    )
    assert described(load_dataset(tmp_path), tmp_path) == {"run/a": "run", "run/b": "run", "walk/c": "walk"}
    assert described(load_dataset(f"{tmp_path}/run/a/"), tmp_path) == {"run/a": None}
    assert described(load_dataset(f"{tmp_path}/*/[ac]"), tmp_path) == {"run/a": "run", "walk/c": "walk"}


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("*.mp4", {"top.mp4": None}),
        ("*/*.mp4", {"run/a.mp4": "run"}),
        ("w*", {"walk/g/c.mp4": "walk"}),
        ("run/?.*", {"run/a.mp4": None, "run/b.avi": None}),
        ("**/*.mp4", {"run/a.mp4": "run", "top.mp4": None, "walk/g/c.mp4": "walk"}),
    ],
)
def test_globs(tmp_path, monkeypatch, pattern, expected):
    monkeypatch.chdir(plant(tmp_path, "top.mp4", "run/a.mp4", "run/b.avi", "walk/g/c.mp4"))
    assert {clip.path: clip.label for clip in load_dataset(pattern).clips} == expected


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("vidoes/a.mp4", r"vidoes/a.mp4 does not exist; did you mean videos\?"),
        ("zzz", r"zzz does not exist; \./ holds notes, videos"),
        ("notes", "no videos in notes; notes/ holds a.txt"),
        ("videos/*.avi", r"no videos in videos/\*.avi; videos/ holds a.mp4"),
        ("videos/**.mp4", "not a valid glob"),
        ("", "empty"),
    ],
)
def test_a_wrong_source_gets_one_line(tmp_path, monkeypatch, source, message):
    monkeypatch.chdir(plant(tmp_path, "videos/a.mp4", "notes/a.txt"))
    with pytest.raises(UsageError, match=message):
        load_dataset(source)


def test_an_object_store_is_listed_like_a_folder(tmp_path):
    root = f"memory://{tmp_path.name}"
    names = ["run/a.mp4", "walk/b/1.png", "walk/b/2.png", "run/._a.mp4", "bank/bank.json", "bank/c.mp4"]
    fsspec.filesystem("memory").pipe({f"{root}/{name}": b"" for name in names})
    fsspec.filesystem("memory").pipe(f"{root}/labels.csv", b"path,label\nrun\\a.mp4,x\n")

    def found(source):
        return {clip.path.removeprefix(root): clip.label for clip in load_dataset(root + source).clips}

    assert found("") == {"/run/a.mp4": "run", "/walk/b": "walk"}
    assert found("/*/*.mp4") == {"/run/a.mp4": "run"}
    assert found("/run/a.mp4") == {"/run/a.mp4": None}
    assert found("/labels.csv") == {"/run/a.mp4": "x"}
    with pytest.raises(UsageError, match=r"did you mean .*/run\?"):
        found("/rnu")


def test_a_web_server_gives_videos_folders_and_tables(tmp_path):
    plant(tmp_path, "run/a.mp4", "walk fast/b c.mp4")
    (tmp_path / "labels.csv").write_text("path,label\nrun/a.mp4,x\n")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        root = f"http://127.0.0.1:{server.server_port}/"

        def found(source):
            return {clip.path.removeprefix(root): clip.label for clip in load_dataset(root + source).clips}

        try:
            assert found("run/a.mp4?key=x/y") == {"run/a.mp4?key=x/y": None}
            assert found("") == {"run/a.mp4": "run", "walk%20fast/b%20c.mp4": "walk fast"}
            assert found("labels.csv?key=x/y") == {"run/a.mp4": "x"}
            with pytest.raises(UsageError, match="absent"):
                found("absent/")
        finally:
            server.shutdown()
    with pytest.raises(UsageError, match="cannot read"):
        found("labels.csv")


def test_folders_under_a_class_are_groups_and_equal_names_are_one_group(tmp_path):
    dataset = load_dataset(plant(tmp_path, "run/ann/1.mp4", "run/bob/1.mp4", "walk/ann/1.mp4", "walk/1.mp4"))
    assert [clip.group for clip in dataset.clips] == ["ann", "bob", str(tmp_path / "walk/1.mp4"), "ann"]
    assert "1 clips without" in dataset.group_origin


@pytest.mark.parametrize("form", ["{}/a.mp4", "{}/videos/a.mp4", "videos/{}/a.mp4"])
def test_a_folder_that_all_share_is_neither_class_nor_group(tmp_path, form):
    dataset = load_dataset(plant(tmp_path, form.format("run"), form.format("train")))
    assert [(clip.label, clip.group) for clip in dataset.clips] == [("run", None), ("train", None)]
    assert (dataset.group_origin, dataset.splits) == (None, ())


@pytest.mark.parametrize("form", ["{part}/{label}/a.mp4", "{label}/{part}/a.mp4", "set/{part}/{label}/a.mp4"])
@pytest.mark.parametrize(
    ("parts", "expected"), [("Train val test", (2, 2, 2)), ("training valid", (2, 0, 2))]
)
def test_train_val_and_test_folders_are_the_official_split(tmp_path, form, parts, expected):
    names = [form.format(part=part, label=label) for part in parts.split() for label in ("run", "walk")]
    dataset = load_dataset(plant(tmp_path, *names))
    assert {clip.label for clip in dataset.clips} == {"run", "walk"}
    assert sizes(dataset) == [expected]


def test_a_subset_keeps_its_split(tmp_path):
    dataset = load_dataset(plant(tmp_path, "test/a/1.mp4", "test/b/1.mp4", "train/a/1.mp4", "train/b/1.mp4"))
    (split,) = dataset.subset([3, 1, 2]).splits
    assert (split.train, split.test) == ((2, 0), (1,))
    assert dataset.subset([2, 3]).splits == ()
