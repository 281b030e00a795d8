"""A contest on every split of a protocol, and the model that comes of it."""

import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from statistics import fmean

import msgspec
import numpy as np

from framebank.errors import UsageError
from framebank.features.tracks import Values
from framebank.machine import cache_folder
from framebank.models.calibration import probabilities
from framebank.orchestration.datasets import Dataset, Split
from framebank.orchestration.evaluation.assessment import Assessment, Standing
from framebank.orchestration.evaluation.contest import Contest
from framebank.orchestration.evaluation.corpus import gather, labelled_part
from framebank.orchestration.evaluation.learner import Learner
from framebank.orchestration.evaluation.protocols import default_protocol, make_splits, split_warnings
from framebank.orchestration.evaluation.trial import Trial
from framebank.orchestration.model import Feed, Model
from framebank.orchestration.progress import progress
from framebank.orchestration.workspace import Workspace
from framebank.settings import fingerprint
from framebank.storage import shown


class Study:
    def __init__(self, learner: Learner, candidates: Mapping[str, Feed], *, fuse: bool, seed: int) -> None:
        self._learner, self._corpus, self._candidates = learner, learner.corpus, candidates
        self._fuse, self._seed = fuse, seed
        self._everything = Split("all clips", tuple(range(len(self._corpus.labels))), (), ())
        self._only_contest: Contest | None = None

    def assess(self, protocol: str | None, *, folds: int) -> Assessment:
        corpus = self._corpus
        protocol = protocol or default_protocol(corpus.dataset)
        clips = {"labels": corpus.names, "groups": corpus.groups, "videos": corpus.videos}
        splits = make_splits(protocol, **clips, official=corpus.dataset.splits, folds=folds, seed=self._seed)
        notes = corpus.notes + split_warnings(splits, **clips, paths=[c.path for c in corpus.dataset.clips])
        tested = [index for split in splits for index in split.test]
        self._refuse_inherited(tested)
        logits, curves, trials, weights = [], [], [], []
        with progress("Testing", len(splits) * len(self._candidates), "trials") as advance:
            for split in splits:
                contest = self._contest(split, lambda: advance(1))
                notes += [note for note in contest.notes if note not in notes]
                logits.append(contest.test_logits())
                weights.append(contest.weights * [trial.temperature for trial in contest.trials])
                curves += [contest.trials[winner].training.curves for winner in contest.weights.nonzero()[0]]
                trials.append([msgspec.structs.replace(trial, member=None) for trial in contest.trials])
                self._only_contest = None if splits[1:] else contest
        shares = np.mean([weight / weight.sum() for weight in weights], axis=0)
        labels = corpus.labels[tested]
        entries = zip(self._candidates.items(), zip(*trials, strict=True), shares, strict=True)
        ranking = [
            _standing(*candidate, its_trials, share, labels) for candidate, its_trials, share in entries
        ]
        ranking.sort(key=lambda standing: (-standing.validation_accuracy, standing.validation_loss))
        return Assessment(
            protocol,
            corpus.group_origin,
            corpus.classes,
            [corpus.placed[index] for index in tested],
            [corpus.groups[index] for index in tested],
            [split.name for split in splits for _ in split.test],
            labels,
            probabilities(np.concatenate(logits), 1.0),
            notes,
            curves,
            ranking if ranking[1:] else [],
        )

    def model(self) -> Model:
        """The very model that was tested if there was one split; otherwise one from all the clips."""
        return (self._only_contest or self._contest(self._everything)).model()

    def train(self) -> Contest:
        """Learn from all the clips, or from the training part of the first official split."""
        split = next(iter(self._corpus.dataset.splits), self._everything)
        return self._contest(msgspec.structs.replace(split, test=()))

    def _contest(self, split: Split, on_trial: Callable[[], None] = lambda: None) -> Contest:
        return Contest(
            self._learner,
            [*self._candidates.values()],
            split,
            fuse=self._fuse,
            seed=self._seed,
            on_trial=on_trial,
        )

    def _refuse_inherited(self, tested: Sequence[int]) -> None:
        for candidate in self._candidates.values():
            if overlap := set(tested).intersection(self._corpus.touched_by(candidate.inherited)):
                raise UsageError(
                    f"the selector in {candidate.recipe.select.selector} has learnt from {len(overlap)} "
                    "test clips or their groups; leave select.selector out, and each split trains its own"
                )


@contextmanager
def open_study(
    workspace: Workspace,
    dataset: Dataset,
    candidates: Mapping[str, Feed],
    *,
    fuse: bool = False,
    seed: int = 0,
) -> Iterator[Study]:
    """Extract for every candidate in one pass. If the study is cut short, the same one resumes it."""
    dataset, notes = labelled_part(dataset, least_classes=2)
    wants = [want for candidate in candidates.values() for want in candidate.wants_so_far()]
    corpus = gather(
        workspace,
        dataset,
        [want for i, want in enumerate(wants) if want not in wants[:i]],
        notes,
        least_classes=2,
    )
    scratch = cache_folder() / "resume" / fingerprint((workspace.record, shown(workspace.bank.location)))
    yield Study(Learner(workspace, corpus, scratch), candidates, fuse=fuse, seed=seed)
    shutil.rmtree(scratch, ignore_errors=True)


def _standing(name: str, candidate: Feed, trials: Sequence[Trial], share: float, labels: Values) -> Standing:
    return Standing(
        name,
        fmean(trial.validation_accuracy for trial in trials),
        fmean(trial.validation_loss for trial in trials),
        float((np.concatenate([trial.test_logits for trial in trials]).argmax(1) == labels).mean()),
        float(share),
        candidate.recipe.select.frame_count,
        candidate.features,
        trials[0].training.parameters,
        fmean(trial.training.seconds for trial in trials),
        candidate.recipe.head.kind,
        candidate.recipe.select.method,
    )
