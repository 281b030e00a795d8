"""Candidates compete on validation clips; the winner, or a fusion of them, becomes a model.

Plain training is a contest with one candidate.
"""

import time
from collections.abc import Callable, Sequence

import numpy as np

from framebank.errors import UsageError
from framebank.features.tracks import Values
from framebank.models.calibration import fit_temperature, probabilities
from framebank.models.fusion import fusion_weights
from framebank.orchestration.datasets import Split
from framebank.orchestration.evaluation.assessment import curves_of
from framebank.orchestration.evaluation.learner import Learner, is_solved_exactly
from framebank.orchestration.evaluation.protocols import Division, hold_out, inner_folds
from framebank.orchestration.evaluation.trial import Training, Trial
from framebank.orchestration.model import Feed, Member, Model
from framebank.orchestration.progress import log

_INNER_FOLDS = 5


class Contest:
    """All that is chosen here is chosen without a look at the labels of `split.test`."""

    def __init__(
        self,
        learner: Learner,
        candidates: Sequence[Feed],
        split: Split,
        *,
        fuse: bool,
        seed: int,
        on_trial: Callable[[], None] = lambda: None,
    ) -> None:
        self._learner, self._candidates, self.split = learner, candidates, split
        self._divisions = self._divide(seed)
        self._labels = learner.corpus.labels[[index for _, held in self._divisions for index in held]]
        if candidates[1:] and not len(self._labels):
            raise UsageError(
                f"{split.name}: no training group can be spared to choose between candidates; "
                "each class needs clips from three groups or more"
            )
        self.trials: list[Trial] = []
        for candidate in candidates:
            self.trials.append(self._judged(self._trial(candidate)))
            self._forget_losers()
            on_trial()
        self.weights = self._weights(fuse)

    @property
    def is_validated(self) -> bool:
        return bool(len(self._labels))

    @property
    def notes(self) -> list[str]:
        unvalidated = f"{self.split.name}: no group can be spared for validation, so nothing is calibrated"
        return self._learner.corpus.notes + ([] if self.is_validated else [unvalidated])

    def test_logits(self) -> Values:
        logits: Values = np.tensordot(self.weights, [trial.test_logits for trial in self.trials], 1)
        return logits

    def validation_accuracy(self) -> float | None:
        logits = np.tensordot(self.weights, [trial.validation_logits for trial in self.trials], 1)
        return float((logits.argmax(1) == self._labels).mean()) if self.is_validated else None

    def model(self) -> Model:
        corpus, members = self._learner.corpus, []
        learnt = corpus.learnt(self.split.train + self.split.validation)
        for candidate, trial, weight in zip(self._candidates, self.trials, self.weights, strict=True):
            if weight:
                member = trial.member or self._fit(candidate)[0]
                members.append(Member(member.feed, member.head, float(weight)))
                learnt |= candidate.inherited
        return Model(corpus.classes, tuple(members), learnt)

    def _divide(self, seed: int) -> list[Division]:
        """Every candidate is validated on the same clips: all of them in turn, where that is cheap."""
        corpus, train = self._learner.corpus, list(self.split.train)
        if self.split.validation:
            return [(train, list(self.split.validation))]
        if all(is_solved_exactly(feed) and not feed.lacks_selector for feed in self._candidates):
            folds = inner_folds(
                train, labels=corpus.names, groups=corpus.groups, folds=_INNER_FOLDS, seed=seed
            )
            # A clip whose class is not learnt in its fold says nothing about any candidate.
            known = ((kept, held, set(corpus.labels[kept])) for kept, held in folds)
            return [(kept, [i for i in held if corpus.labels[i] in seen]) for kept, held, seen in known] or [
                (train, [])
            ]
        share = self._candidates[0].recipe.train.validation_share
        return [hold_out(train, labels=corpus.names, groups=corpus.groups, share=share, seed=seed)]

    def _fit(self, feed: Feed) -> tuple[Member, Values]:
        learner, logits = self._learner, []
        feed = learner.complete(feed, self._divisions[0][0])
        for kept, held in self._divisions:
            head = learner.head(feed, kept, () if is_solved_exactly(feed) else held)
            logits.append(learner.logits(feed, head, held))
        if is_solved_exactly(feed) and not self.split.validation:
            head = learner.head(feed, self.split.train, ())
        return Member(feed, head), np.concatenate(logits)

    def _trial(self, feed: Feed) -> Trial:
        """Run a candidate, or take up the result that an interrupted job left of it."""
        learner, test = self._learner, self.split.test
        is_slow = not is_solved_exactly(feed) or feed.lacks_selector
        parts = (part for division in self._divisions for part in division)
        saved = learner.scratch / f"{learner.key(feed, test, *parts)}.trial" if is_slow else None
        if saved and saved.exists():
            log.info("%s: taking up a trial that an interrupted job finished", self.split.name)
            return Trial.read(saved)
        started = time.monotonic()
        member, validation = self._fit(feed)
        parameters = sum(array.size for array in member.head.weights.values())
        training = Training(time.monotonic() - started, parameters, curves_of(self.split.name, member))
        trial = Trial(validation, learner.logits(member.feed, member.head, test), training, member)
        if saved and test:
            trial.write(saved)
        return trial

    def _judged(self, trial: Trial) -> Trial:
        if self.is_validated:
            trial.temperature = fit_temperature(trial.validation_logits, self._labels)
            calibrated = probabilities(trial.validation_logits, trial.temperature)
            given_to_truth = calibrated[np.arange(len(calibrated)), self._labels]
            trial.validation_accuracy = float((calibrated.argmax(1) == self._labels).mean())
            trial.validation_loss = float(-np.log(given_to_truth.clip(1e-12)).mean())
        return trial

    def _forget_losers(self) -> None:
        leader = min(self.trials, key=lambda trial: trial.rank)
        for trial in self.trials:
            if trial is not leader and trial.member and not is_solved_exactly(trial.member.feed):
                trial.member = None

    def _weights(self, fuse: bool) -> Values:
        scales = np.array([1 / trial.temperature for trial in self.trials])
        if not fuse:
            best = min(range(len(self.trials)), key=lambda index: self.trials[index].rank)
            return np.where(np.arange(len(scales)) == best, scales, 0.0)
        calibrated = np.stack([trial.validation_logits for trial in self.trials]) * scales[:, None, None]
        groups = [self._learner.corpus.groups[index] for _, held in self._divisions for index in held]
        weights: Values = scales * fusion_weights(calibrated, self._labels, groups)
        return weights
