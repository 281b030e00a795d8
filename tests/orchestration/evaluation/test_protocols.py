from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.neighbors import KNeighborsClassifier

from framebank.errors import UsageError
from framebank.orchestration.datasets import Dataset, Split, load_dataset
from framebank.orchestration.evaluation.protocols import (
    default_protocol,
    hold_out,
    inner_folds,
    make_splits,
    split_warnings,
)

GROUPED = ["holdout", "group-kfold", "leave-one-group-out"]
CLIPS = st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("01234567")), min_size=1, max_size=40)


def divide(protocol, labels, groups, videos=None, seed=0):
    videos = videos or [f"video {index}" for index in range(len(labels))]
    splits = make_splits(protocol, labels=labels, groups=groups, videos=videos, official=[], seed=seed)
    return splits, split_warnings(splits, labels=labels, groups=groups, videos=videos, paths=videos)


def at(values, indices):
    return {values[index] for index in indices}


@given(CLIPS, st.floats(0, 0.9), st.integers(0, 9))
def test_holding_out_keeps_groups_whole_and_every_class_learnt(clips, share, seed):
    labels, groups = zip(*clips, strict=True)
    indices = range(0, len(clips), 2)
    kept, held = hold_out(indices, labels=labels, groups=groups, share=share, seed=seed)
    assert sorted(kept + held) == list(indices)
    assert at(groups, kept).isdisjoint(at(groups, held))
    assert at(labels, kept) == at(labels, indices)
    assert share or not held


@given(CLIPS, st.integers(2, 6), st.integers(0, 9))
def test_folds_hold_each_group_out_once(clips, folds, seed):
    labels, groups = zip(*clips, strict=True)
    divisions = inner_folds(range(len(clips)), labels=labels, groups=groups, folds=folds, seed=seed)
    assert len(divisions) == (min(folds, len(set(groups))) if len(set(groups)) > 1 else 0)
    for kept, held in divisions:
        assert held
        assert at(groups, kept).isdisjoint(at(groups, held))
    assert not divisions or sorted(i for _, held in divisions for i in held) == list(range(len(clips)))


@pytest.mark.parametrize(("folder", "held_groups"), [("ucf11", 9), ("weizmann", 2)])
def test_real_data_has_every_class_on_both_sides(shared_data, folder, held_groups):
    clips = load_dataset(shared_data / folder).clips
    labels, groups = [clip.label for clip in clips], [clip.group for clip in clips]
    tests = set()
    for seed in range(5):
        (holdout,), warnings = divide("holdout", labels, groups, seed=seed)
        assert (len(at(groups, holdout.test)), warnings) == (held_groups, [])
        folds, warnings = divide("group-kfold", labels, groups, seed=seed)
        assert ([at(labels, fold.test) for fold in folds], warnings) == ([set(labels)] * 5, [])
        assert folds == divide("group-kfold", labels, groups, seed=seed)[0]
        tests |= {holdout.test}
    assert len(tests) > 1


@pytest.mark.parametrize("protocol", [*GROUPED, "random"])
def test_labels_drawn_by_group_fall_to_chance_unless_the_split_is_random(protocol):
    generator = np.random.default_rng(0)
    source = np.arange(120).repeat(4)
    features = generator.normal(size=(120, 16))[source] + generator.normal(0, 0.01, (len(source), 16))
    labels = generator.permutation(list("abcd") * 30)[source]
    splits, warnings = divide(protocol, labels.tolist(), source.astype(str).tolist())
    right = []
    for train, test in ((list(split.train), list(split.test)) for split in splits):
        right += list(
            KNeighborsClassifier(1).fit(features[train], labels[train]).predict(features[test])
            == labels[test]
        )
    if protocol == "random":
        assert np.mean(right) > 0.9
        assert "groups are both learnt from and tested" in warnings[0]
    else:
        assert np.mean(right) < 0.45


@pytest.mark.parametrize("protocol", [*GROUPED, "random"])
def test_equal_content_never_straddles(protocol):
    videos = [str(index // 2) for index in range(40)]
    for split in divide(protocol, list("aabb" * 10), [str(index) for index in range(40)], videos)[0]:
        assert at(videos, split.train).isdisjoint(at(videos, split.test))


def test_holdout_takes_a_like_share_of_each_class():
    labels = ["a"] * 100 + ["b"] * 25 + ["c"] * 2
    (split,), _ = divide("holdout", labels, [str(index) for index in range(127)])
    assert Counter(labels[index] for index in split.test) == {"a": 22, "b": 6, "c": 1}


@pytest.mark.parametrize("protocol", GROUPED)
@pytest.mark.parametrize("clips", [1, 3])
def test_a_class_of_one_group_is_named(protocol, clips):
    _, (warning,) = divide(protocol, [*"aaabbb", *["rare"] * clips], [*"123456", *"7" * clips])
    assert warning.endswith(": rare")


@pytest.mark.parametrize(
    ("protocol", "labels", "groups", "message"),
    [
        ("holdout", "aa", "12", "every clip has the label 'a'"),
        ("holdout", "", "", "no clip has a label"),
        ("holdout", "ab", "12", "no group can be held out of a, b"),
        ("group-kfold", "ab", "12", "no group can be held out of a, b"),
        ("leave-one-group-out", "ab", "11", "nothing to test on"),
        ("official", "ab", "12", "no official split"),
        ("kfold", "ab", "12", "choose from official, group-kfold"),
    ],
)
def test_what_cannot_be_divided_is_refused(protocol, labels, groups, message):
    with pytest.raises(UsageError, match=message):
        divide(protocol, labels, groups)


def test_a_given_split_is_kept_and_its_faults_are_reported():
    given_split = Split("split 1", train=(0, 1), validation=(), test=(2, 3))
    clips = {"labels": "abac", "groups": "1232", "videos": "wxwz"}
    assert default_protocol(Dataset("", (), (given_split,))) == "official"
    assert default_protocol(Dataset("", ())) == "holdout"
    assert make_splits("official", **clips, official=[given_split], seed=0) == [given_split]
    warnings = split_warnings([given_split], **clips, paths=["0.mp4", "1.mp4", "2.mp4", "3.mp4"])
    assert [warning.rpartition(": ")[2] for warning in warnings] == ["2.mp4 = 0.mp4", "2", "c", "b"]
