"""Each data set as its makers ship it, with their real annotation files and empty videos."""

import csv
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from framebank.errors import UsageError
from framebank.orchestration.datasets import load_dataset
from tests.orchestration.datasets.trees import described, plant, sizes


def first_words(*files):
    return [line.split()[0] for file in files for line in file.read_text().splitlines()]


def distinct(dataset, field):
    return len({getattr(clip, field) for clip in dataset.clips})


@pytest.fixture(scope="module")
def ucf101(shared_data, tmp_path_factory):
    lists = shared_data / "annotations" / "ucf101"
    home = tmp_path_factory.mktemp("ucf")
    (home / "ucfTrainTestlist").symlink_to(lists)
    return plant(home / "UCF-101", *first_words(lists / "trainlist01.txt", lists / "testlist01.txt"))


@pytest.mark.parametrize("lists_are", ["beside", "inside"])
def test_ucf101(ucf101, lists_are):
    dataset = load_dataset(ucf101 if lists_are == "beside" else ucf101.parent)
    assert sizes(dataset) == [(9537, 0, 3783), (9586, 0, 3734), (9624, 0, 3696)]
    assert (distinct(dataset, "label"), distinct(dataset, "group"), dataset.missing) == (101, 2525, ())
    for split in dataset.splits:
        assert {dataset.clips[i].group for i in split.train}.isdisjoint(
            dataset.clips[i].group for i in split.test
        )


def test_mmaction2_lists_agree_with_ucf101(ucf101, shared_data):
    dataset = load_dataset(ucf101, annotations=shared_data / "annotations" / "mmaction2")
    assert sizes(dataset) == [(9537, 0, 3783)]
    assert dataset.clips == load_dataset(ucf101, kind="ucf50").clips


def test_missing_videos_are_named_and_unlisted_ones_kept(tmp_path, shared_data):
    names = [f"Archery/v_Archery_g{group:02}_c01.mp4" for group in (1, 8, 99)]
    dataset = load_dataset(plant(tmp_path, *names), annotations=shared_data / "annotations" / "ucf101")
    assert described(dataset, tmp_path) == dict.fromkeys(names, "Archery")
    assert sizes(dataset) == [(1, 0, 1), (1, 0, 1)]
    assert len(dataset.missing) == 13318
    assert "v_Archery_g01_c02.avi" in dataset.missing


def test_hmdb51(tmp_path, shared_data):
    lists = shared_data / "annotations" / "hmdb51"
    for file in lists.glob("*split1.txt"):
        plant(tmp_path / "videos" / file.name.removesuffix("_test_split1.txt"), *first_words(file))
    (tmp_path / "testTrainMulti_7030_splits").symlink_to(lists)
    dataset = load_dataset(tmp_path / "videos")
    assert sizes(dataset) == [(3570, 0, 1530)] * 3
    assert (len(dataset.clips), distinct(dataset, "label"), dataset.missing) == (6766, 51, ())
    for clip in dataset.clips:
        assert clip.path.rpartition("/")[2].startswith(f"{clip.group}_{clip.label}_")


def test_jhmdb_frames_with_its_subset_of_splits_beside_them(tmp_path):
    names = [f"{title}_run_f_cm_np1_le_med_0" for title in ("A", "B")]
    plant(tmp_path, *(f"Rename_Images/run/{name}/0000{n}.png" for name in names for n in (1, 2)))
    for file, marks in {"splits/1": "12", "splits/2": "21", "sub_splits/1": "21"}.items():
        path = file.replace("/", "/run_test_split") + ".txt"
        (plant(tmp_path, path) / path).write_text(f"{names[0]}.avi {marks[0]}\n{names[1]}.avi {marks[1]}\n")
    assert [split.test for split in load_dataset(tmp_path / "Rename_Images").splits] == [(1,), (0,)]


def test_kth(tmp_path, shared_data):
    actions = ["boxing", "handclapping", "handwaving", "jogging", "running", "walking"]
    names = [
        f"{a}/person{p:02}_{a}_d{d}_uncomp.avi" for a in actions for p in range(1, 26) for d in (1, 2, 3, 4)
    ]
    names.remove("handclapping/person13_handclapping_d3_uncomp.avi")
    (plant(tmp_path, *names) / "00sequences.txt").symlink_to(shared_data / "annotations/kth/00sequences.txt")
    dataset = load_dataset(tmp_path)
    assert (len(dataset.clips), distinct(dataset, "group"), dataset.missing) == (2391, 25, ())
    assert [(clip.start, clip.end) for clip in dataset.clips[:2]] == [(0, 95 / 25), (95 / 25, 185 / 25)]
    assert {int(dataset.clips[i].group[-2:]) for i in dataset.splits[0].test} == {2, 3, 5, 6, 7, 8, 9, 10, 22}
    assert sum(sizes(dataset)[0]) == 2391


def test_kinetics(tmp_path, shared_data):
    lists = shared_data / "annotations" / "kinetics"
    expected = {}
    for file in lists.iterdir():
        for row in csv.DictReader(file.read_text().splitlines()):
            times = f"_{int(row['time_start']):06}_{int(row['time_end']):06}" if len(expected) % 2 else ""
            expected[f"{row['split']}/{row['youtube_id']}{times}.mp4"] = (
                row.get("label"),
                row["youtube_id"],
                None,
            )
    expected.popitem()
    dataset = load_dataset(plant(tmp_path, *expected), annotations=lists)
    assert described(dataset, tmp_path, "label", "group", "start") == expected
    assert len(dataset.missing) == 1


@pytest.mark.parametrize(
    ("folder", "counts"),
    [("ucf11", (274, 9, 45)), ("weizmann", (90, 10, 9)), ("kth", (3, 3, 3)), ("hmdb51", (3, 3, 3))],
)
def test_the_real_samples(shared_data, folder, counts):
    dataset = load_dataset(shared_data / folder)
    assert (len(dataset.clips), distinct(dataset, "label"), distinct(dataset, "group")) == counts


def test_ucf_sports_has_ten_classes_and_each_clip_once(tmp_path):
    frames = [f"{clip}/{n}.jpg" for clip in ("Kicking-Side/001/jpeg", "Kicking-Front/002") for n in (1, 2)]
    root = plant(tmp_path / "ucf action", "Kicking-Side/001/1.avi", "Swing-SideAngle/001/1.avi", *frames)
    assert described(load_dataset(tmp_path), root, "label", "group") == {
        "Kicking-Front/002": ("Kicking", None),
        "Kicking-Side/001/1.avi": ("Kicking", None),
        "Swing-SideAngle/001/1.avi": ("Swing-SideAngle", None),
    }


def test_a_flat_folder_has_labels_only_when_its_kind_is_chosen(tmp_path):
    plant(tmp_path, "lena_run1.avi", "ido_wave2.avi")
    assert [(clip.label, clip.group) for clip in load_dataset(tmp_path).clips] == [
        (None, "ido"),
        (None, "lena"),
    ]
    assert [clip.label for clip in load_dataset(tmp_path, kind="weizmann").clips] == ["wave2", "run"]
    with pytest.raises(UsageError, match="choose from folders, ucf101"):
        load_dataset(tmp_path, kind="ucf")


def test_mmaction2_frames_spaces_and_bare_numbers(tmp_path):
    plant(tmp_path, "clips/a b/1.jpg", "clips/a b/2.jpg", "clips/c 2.mp4", "clips/d.mp4")
    (tmp_path / "train.txt").write_text("a b 2 0\nc 2.mp4 1\n")
    (tmp_path / "val.txt").write_text("d.mp4 1\n")
    dataset = load_dataset(tmp_path / "clips", annotations=tmp_path)
    assert ([clip.label for clip in dataset.clips], sizes(dataset)) == (["0", "1", "1"], [(2, 0, 1)])
    assert [clip.label for clip in load_dataset(tmp_path / "train.txt").clips] == ["0", "1"]
    (tmp_path / "val.txt").write_text("d.mp4 1 2\n")
    with pytest.raises(UsageError, match=r"val\.txt, line 1: this video has several labels"):
        load_dataset(tmp_path / "clips", annotations=tmp_path)


def test_lists_of_another_data_set_are_ignored_unless_given(tmp_path):
    plant(tmp_path, "set/run/1.mp4")
    (tmp_path / "other_train_list_videos.txt").write_text("walk/1.mp4 0\n")
    assert load_dataset(tmp_path / "set").missing == ()
    with pytest.raises(UsageError, match=r"holds no video that .* lists, such as 'walk/1.mp4'"):
        load_dataset(tmp_path / "set", annotations=tmp_path)


@pytest.mark.parametrize(
    "name", ["trainlist01.txt", "run_test_split1.txt", "00sequences.txt", "val.txt", "kinetics-400_val.csv"]
)
@settings(max_examples=60)
@given(data=st.data())
def test_any_list_is_read_or_refused(tmp_path_factory, name, data):
    words = ["run/a.avi", "a.avi", "person01_run_d1", "frames", "1-9", "Test:", "youtube_id,time_start\n"]
    pieces = st.sampled_from([*words, *' \t\n,/\\."012²-']) | st.text(max_size=2)
    root = plant(tmp_path_factory.getbasetemp() / "fuzz", "run/a.avi", "person01_run_d1.avi")
    (root / name).write_bytes(
        data.draw(st.lists(pieces).map(lambda parts: "".join(parts).encode()) | st.binary())
    )
    with suppress(UsageError):
        assert load_dataset(root, annotations=root / name).clips
