"""Results with made-up predictions, measured and written by the real code."""

import numpy as np

from framebank.features.clips import Clip, Span
from framebank.features.extraction.records import Placed
from framebank.features.tracks import VideoFacts
from framebank.models.training import Epoch
from framebank.orchestration.evaluation.assessment import Assessment, Curves

AWKWARD_NAMES = (
    "<script>",
    "=1+1",
    "$x^$",
    "歩く",
    "قفز",
    '"><img src=x onerror=1>',
    "{{ 1 + 1 }}",
    "long" * 30,
)


def unseen_clip(path):
    """A clip that no bank holds."""
    return Placed(Span(Clip(path), 0.0, 1.0, 0, 25), "0" * 32, VideoFacts(25, 1.0, 64, 48), ())


def made_up_curves(seed=0, *, validated=True, rbm_errors=()):
    losses = 3 * np.exp(-np.arange(20) / 5)[:, None] + np.random.default_rng(seed).uniform(0, 0.1, (20, 2))
    epochs = [
        Epoch(
            number,
            train,
            1 - train / 3.2,
            *((held + 0.5, 0.8 - held / 4) if validated else (None, None)),
            1.0,
        )
        for number, (train, held) in enumerate(losses.tolist(), 1)
    ]
    return Curves(f"fold {seed}", epochs, list(rbm_errors))


def made_up_assessment(classes, *, clips=None, each=8, skill=3.0, **fields):
    labels = np.arange(len(clips) if clips else len(classes) * each) % len(classes)
    random = np.random.default_rng(0)
    logits = random.normal(size=(len(labels), len(classes))) + random.normal(size=(len(classes),) * 2)[labels]
    logits[np.arange(len(labels)), labels] += skill
    odds = np.exp(2 * logits)
    given = {
        "protocol": "group-kfold",
        "group_origin": "the table's group column",
        "classes": tuple(classes),
        "clips": clips or [unseen_clip(f"videos/{classes[c]}/{row}.mp4") for row, c in enumerate(labels)],
        "groups": [f"g{row // 3}" for row in range(len(labels))],
        "splits": [f"fold {row // 3 % 2}" for row in range(len(labels))],
        "labels": labels,
        "probabilities": odds / odds.sum(1, keepdims=True),
        "notes": [],
        "curves": [],
    }
    return Assessment(**given | fields)
