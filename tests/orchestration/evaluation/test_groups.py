import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import DisjointSet, fclusterdata

from framebank.orchestration.evaluation import groups
from framebank.orchestration.evaluation.groups import find_groups, merge_groups


def partition(names):
    return {frozenset(i for i, other in enumerate(names) if other == name) for name in names}


def clips_of(sources, *, noise, seed=0):
    generator = np.random.default_rng(seed)
    return generator.normal(size=(max(sources) + 1, 64))[sources] + generator.normal(
        0, noise, (len(sources), 64)
    )


@pytest.mark.parametrize("block_pairs", [1, 500, 10**6])
def test_groups_are_scipys_single_linkage_whatever_the_block(monkeypatch, block_pairs):
    monkeypatch.setattr(groups, "_BLOCK_PAIRS", block_pairs)
    sources = np.random.default_rng(1).integers(20, size=150)
    features = clips_of(sources, noise=0.75)
    expected = fclusterdata(features - features.mean(axis=0), 0.35, criterion="distance", metric="cosine")
    assert 20 < len(set(expected)) < 120
    assert partition(find_groups(features, (sources % 4).astype(str).tolist())) == partition(expected)


def test_a_fixed_camera_does_not_hide_the_sources():
    sources = np.arange(12).repeat(3)
    found = find_groups(100 + clips_of(sources, noise=0.1), (sources % 3).astype(str).tolist())
    assert partition(found) == partition(sources)


@pytest.mark.parametrize("scene_is", ["the class", "shared by the classes"])
def test_look_alike_sources_do_not_collapse(scene_is):
    sources = np.arange(16).repeat(3)
    scenes = sources % 2 if scene_is == "the class" else sources // 8
    features = 3 * clips_of(scenes, noise=0, seed=5) + clips_of(sources, noise=0.05)
    found = find_groups(features, (sources % 2).astype(str).tolist())
    assert len(set(found)) > 12
    assert len(set(zip(found, sources, strict=True))) == 16, "a source was cut in two"


@pytest.mark.parametrize("count", [0, 1, 4])
def test_clips_that_are_all_alike_tell_no_sources(count):
    assert len(set(find_groups(np.ones((count, 8)), ["a"] * count))) == count


@given(st.lists(st.tuples(st.sampled_from("abcdefgh"), st.sampled_from("12345678"))))
def test_groups_that_share_a_video_are_merged(clips):
    joined = DisjointSet("abcdefgh12345678")
    for group, video in clips:
        joined.merge(group, video)
    merged = merge_groups([group for group, _ in clips], [video for _, video in clips])
    assert merged == [min(filter(str.isalpha, joined.subset(group))) for group, _ in clips]
