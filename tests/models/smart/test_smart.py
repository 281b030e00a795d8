import numpy as np
import pytest
import safetensors.numpy
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, softmax

from framebank.errors import UsageError
from framebank.models.smart import SmartSettings, TrainedSelector, train_selector, words
from framebank.models.smart.network import GlobalSelector, Selector, draw_partners
from framebank.models.smart.oracle import deal_folds, oracle_targets
from framebank.models.training import InMemory, runtime


def made_up_classifier(width):
    random = np.random.default_rng(0)
    return random.normal(size=(1000, width)), random.normal(size=1000)


def test_parameter_counts():
    selector = Selector(made_up_classifier(1280), np.zeros((1000, 384)), 101)
    assert sum(parameter.numel() for parameter in selector.single.parameters()) == 426_497
    assert sum(parameter.numel() for parameter in selector.whole.parameters()) == 3_780_713


@torch.no_grad()
def test_the_global_selector_follows_its_equations():
    torch.manual_seed(0)
    selector, x, partners = (
        GlobalSelector(3, 4).double(),
        np.random.default_rng(0).normal(size=(5, 3)),
        [2, 4, 3, 4, 4],
    )

    def apply(layer, *parts):
        return (layer.weight.numpy() @ np.concatenate(parts) + layer.bias.numpy()).item()

    def mean(values, weights):
        return sum(w * value for w, value in zip(weights, values, strict=True)) / (sum(weights) + 1e-6)

    z = [np.concatenate([x[i], x[r]]) for i, r in enumerate(partners)]
    alpha = [expit(apply(selector.self_attention, pair)) for pair in z]
    beta = [expit(apply(selector.relation, pair, mean(z, alpha))) for pair in z]
    omega = np.array([mean(z[: t + 1], beta[: t + 1]) for t in range(5)])
    h = selector.lstm.stack(torch.tensor(omega))[0].numpy()
    summary = softmax([apply(selector.temporal_attention, state) for state in h]) @ omega
    gamma = [expit(apply(selector.relation_in_time, step, summary)) for step in omega]

    ours, logits = selector(torch.tensor(x)[None], torch.tensor([partners]))
    np.testing.assert_allclose(ours[0], gamma, atol=1e-9)
    np.testing.assert_allclose(logits[0], selector.classify(torch.tensor(mean(h, gamma))), atol=1e-9)


@given(st.integers(1, 6))
def test_each_frame_pairs_with_any_later_one_and_the_last_with_itself(length):
    partners = draw_partners(200, length, torch.Generator().manual_seed(0))
    expected = [set(range(frame + 1, length)) or {frame} for frame in range(length)]
    assert [set(column.tolist()) for column in partners.T] == expected


def test_light_features_end_with_the_mean_word_of_the_ten_likeliest_classes():
    random, (weight, bias) = np.random.default_rng(1), made_up_classifier(6)
    vectors, light = random.normal(size=(1000, 4)), random.normal(size=(2, 3, 6)).astype(np.float32)
    expected = vectors[np.argsort(light @ weight.T + bias)[..., -10:]].mean(2)
    features = Selector((weight, bias), vectors, 2).with_words(torch.tensor(light))
    np.testing.assert_allclose(features, np.concatenate([light, expected], 2), atol=1e-6)


def videos_with_telling_frames(count, seed, length=24):
    """Noise, but for three frames that show the class."""
    random, labels = np.random.default_rng(seed), np.arange(count) % 3
    clips = random.normal(0, 0.5, (count, length, 8)).astype(np.float32)
    telling = np.array([random.choice(length, 3, replace=False) for _ in labels])
    clips[np.arange(count)[:, None], telling, labels[:, None]] += 4
    return clips, labels, telling


def trained(clips, labels, **settings):
    return train_selector(
        SmartSettings(**{"words": "none", **settings}),
        light=InMemory(clips),
        costly=InMemory(clips),
        labels=labels,
        groups=[str(index // 2) for index in range(len(labels))],
        class_count=3,
        classifier=made_up_classifier(8),
        seed=0,
    )


def test_trained_smart_finds_the_telling_frames_far_more_often_than_uniform_selection():
    weights = trained(*videos_with_telling_frames(32, seed=0)[:2], epochs=15).weights
    selector = TrainedSelector(safetensors.numpy.load(safetensors.numpy.save(weights)))
    clips, _, telling = videos_with_telling_frames(30, seed=1)
    picks = [selector.scores(clip, seed=0).prod(1).argsort()[-3:] for clip in clips]
    smart = np.mean([np.isin(frames, kept) for frames, kept in zip(telling, picks, strict=True)])
    assert smart > 0.75
    assert smart > 4 * np.isin(telling, [4, 12, 20]).mean()


def test_a_selector_is_repeatable_whole_in_its_weights_and_scores_any_length(tmp_path):
    (tmp_path / "glove.txt").write_text("shark 1 2\ndog 3 4\n")
    clips, labels, _ = videos_with_telling_frames(3, seed=0)
    uneven = [clips[0], clips[1, :5], clips[2]]
    first, again = (trained(uneven, labels, epochs=1, words=str(tmp_path / "glove.txt")) for _ in range(2))
    np.testing.assert_equal(first.weights, again.weights)
    assert first.weights["words"].shape == (1000, 2)
    scores = first.scores(clips[0], seed=2**100)
    np.testing.assert_array_equal(TrainedSelector(first.weights).scores(clips[0], seed=2**100), scores)
    assert not np.array_equal(first.scores(clips[0], seed=1), scores)
    assert first.scores(clips[0, :1], seed=0).shape == (1, 2)


@pytest.mark.usefixtures("bfloat16")
def test_a_selector_trained_in_mixed_precision_scores_much_the_same(monkeypatch):
    clips, labels, _ = videos_with_telling_frames(3, seed=0, length=4)
    scores = []
    for mixed in (False, True):
        monkeypatch.setattr(runtime, "has_bfloat16", lambda device, mixed=mixed: mixed)
        scores.append(trained(clips, labels, epochs=2).scores(clips[0], seed=0))
    np.testing.assert_allclose(*scores, atol=0.02)


def test_the_oracle_never_saw_the_group_that_it_scores():
    """Each group has a look of its own and nothing else, which only a leak could turn into its label."""
    looks = np.repeat(np.eye(12, dtype=np.float32), 2, 0)
    group_of = looks.argmax(1)
    clips = InMemory(np.repeat(looks[:, None], 2, 1))
    targets = oracle_targets(clips, group_of % 2, group_of.astype(str), class_count=2, seed=0, device="cpu")
    assert torch.cat(targets).max() < 0.65


def test_a_lone_group_is_dealt_by_clips():
    assert len(set(deal_folds(np.arange(5), ["only"] * 5))) == 5


def test_glove_names_are_the_mean_of_their_known_words(tmp_path):
    (tmp_path / "glove.txt").write_text("white 1 2\nshark 3 6\nthe 9 9\n")
    vectors = words.glove_vectors(str(tmp_path / "glove.txt"), ["Great White shark", "tench"])
    assert vectors.tolist() == [[2, 4], [0, 0]]
    assert vectors.dtype == np.float32


@pytest.mark.parametrize(
    "content", [None, b"", b"shark one two", b"shark 1 2\nwhite 1", b"shark nan", b"\xff\x00"]
)
def test_a_missing_or_wrong_glove_file_is_named(tmp_path, content):
    if content is not None:
        (tmp_path / "vectors.txt").write_bytes(content)
    with pytest.raises(UsageError, match=r"vectors\.txt.*GloVe"):
        words.glove_vectors(str(tmp_path / "vectors.txt"), ["white shark"])


def test_minilm_gives_the_similarities_in_its_makers_quickstart():
    sentences = ["The weather is lovely today.", "It's so sunny outside!", "He drove to the stadium."]
    vectors = words.minilm_vectors(sentences)
    expected = [[1, 0.6660, 0.1046], [0.6660, 1, 0.1411], [0.1046, 0.1411, 1]]
    np.testing.assert_allclose(vectors @ vectors.T, expected, atol=2e-4)


def test_minilm_vectors_are_cached_and_a_torn_cache_is_made_again(tmp_path, monkeypatch):
    monkeypatch.setenv("FRAMEBANK_CACHE", str(tmp_path))
    asked = []
    monkeypatch.setattr(words, "minilm_vectors", lambda names: asked.append(names) or np.eye(2, dtype="f4"))
    np.testing.assert_array_equal(words.word_vectors("minilm"), words.word_vectors("minilm"))
    assert len(asked) == 1
    assert (len(asked[0]), asked[0][2]) == (1000, "great white shark")
    next(tmp_path.iterdir()).write_bytes(b"torn")
    assert words.word_vectors("minilm").shape == (2, 2)
