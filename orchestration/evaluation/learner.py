"""Trains the parts of one recipe on some of a corpus's clips: selector, RBM and head."""

import inspect
import uuid
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import asdict, replace

from framebank.features.tracks import Values
from framebank.models.heads import HeadSpec, is_custom, options_of
from framebank.models.heads.family import custom_class
from framebank.models.rbm import train_rbm
from framebank.models.smart import TrainedSelector, train_selector
from framebank.models.training import Examples, Labelled, TrainedHead, train_head
from framebank.orchestration.evaluation.corpus import Corpus
from framebank.orchestration.model import Feed
from framebank.orchestration.progress import log, progress
from framebank.orchestration.workspace import BankExamples, Subset, Workspace
from framebank.settings import fingerprint

MEMORY_BYTES = 1_000_000_000  # of inputs that are held; any more are streamed from the bank


class Inputs(msgspec.Struct, frozen=True):
    """One feed's inputs for every clip of a corpus."""

    examples: Examples
    widths: tuple[int, ...]
    size_bytes: int = 0


class Learner:
    """`scratch` is where checkpoints wait for an interrupted job to be run again."""

    def __init__(self, workspace: Workspace, corpus: Corpus, scratch: Path) -> None:
        self.workspace, self.corpus, self.scratch = workspace, corpus, scratch
        self._inputs: dict[str, Inputs] = {}
        self._selectors: dict[str, TrainedSelector] = {}

    def key(self, feed: Feed, *parts: Sequence[int]) -> str:
        """Names a piece of training by all that decides its result."""
        corpus = self.corpus
        clips = [
            [(corpus.placed[i].video, corpus.placed[i].span[3:], corpus.names[i]) for i in p] for p in parts
        ]
        given = feed.keys if not feed.lacks_selector else None
        return fingerprint((feed.recipe, feed.backbone, given, _code_of(feed), corpus.classes, clips))

    def complete(self, feed: Feed, train: Sequence[int]) -> Feed:
        """Train the selector and the RBM that the feed lacks, on the clips `train` alone."""
        if feed.lacks_selector:
            feed = replace(feed, selector=self._selector(feed, train))
        if feed.lacks_rbm:
            pixels = Subset(self.inputs(feed).examples, train)
            log.info("Training the RBM on %d clips", len(train))
            recipe = feed.recipe
            feed = replace(
                feed, rbm=train_rbm(recipe.rbm, pixels, seed=recipe.train.seed, device=self._device)
            )
        return feed

    def inputs(self, feed: Feed) -> Inputs:
        name = fingerprint((feed.keys, feed.recipe.select))
        if name not in self._inputs:
            placed = self.workspace.require(self.corpus.dataset.clips, [feed.want])
            stored = BankExamples(self.workspace.bank, feed, placed)
            examples, size = stored.held_if_under(MEMORY_BYTES)
            while size + sum(held.size_bytes for held in self._inputs.values()) > MEMORY_BYTES:
                del self._inputs[next(iter(self._inputs))]
            self._inputs[name] = Inputs(examples, stored.widths(), size)
        return self._inputs[name]

    def head(self, feed: Feed, train: Sequence[int], validation: Sequence[int]) -> TrainedHead:
        recipe, inputs, labels = feed.recipe, self.inputs(feed), self.corpus.labels
        # Written out, so that a stored head does not depend on the defaults of a later release.
        head = (
            recipe.head
            if is_custom(recipe.head)
            else replace(recipe.head, options=asdict(options_of(recipe.head)))
        )
        spec = HeadSpec(
            head, inputs.examples.read(train[:1])[0].shape, inputs.widths, len(self.corpus.classes)
        )
        training, validating = (
            Labelled(Subset(inputs.examples, p), labels[list(p)]) for p in (train, validation)
        )
        if is_solved_exactly(feed):
            return train_head(spec, recipe.train, training=training, validation=validating)
        self.scratch.mkdir(parents=True, exist_ok=True)
        with progress("Training", recipe.train.epochs, "epochs") as advance:
            return train_head(
                spec,
                recipe.train,
                training=training,
                validation=validating,
                device=self._device,
                checkpoint=self.scratch / f"{self.key(feed, train, validation)}.checkpoint",
                on_epoch=lambda epoch: advance(1),
            )

    def logits(self, feed: Feed, head: TrainedHead, indices: Sequence[int]) -> Values:
        examples = Subset(self.inputs(feed).examples, indices)
        return head.logits(examples, device=self._device, precision=feed.recipe.train.precision)

    @property
    def _device(self) -> str:
        return self.workspace.device

    def _selector(self, feed: Feed, train: Sequence[int]) -> TrainedSelector:
        from framebank.models.backbones.network import classifier_of

        recipe, corpus = feed.recipe, self.corpus
        light, oracle = feed.selector_feeds()
        # How its two scores are combined does not change what is learnt.
        name = fingerprint(
            (replace(recipe.smart, score="product"), oracle.keys, recipe.train.seed, list(train))
        )
        if name not in self._selectors:
            assert feed.light
            log.info("Training the SMART selector on %d clips", len(train))
            self._selectors[name] = train_selector(
                recipe.smart,
                light=Subset(self.inputs(light).examples, train),
                costly=Subset(self.inputs(oracle).examples, train),
                labels=corpus.labels[list(train)],
                groups=[corpus.groups[index] for index in train],
                class_count=len(corpus.classes),
                classifier=classifier_of(feed.light),
                seed=recipe.train.seed,
                device=self._device,
            )
        return self._selectors[name]


def _code_of(feed: Feed) -> str:
    """Tells a user's head from the same one before it was edited. One with no file is never resumed."""
    if not is_custom(feed.recipe.head):
        return ""
    with suppress(TypeError, OSError):
        return Path(inspect.getfile(custom_class(feed.recipe.head))).read_bytes().hex()
    return uuid.uuid4().hex


def is_solved_exactly(feed: Feed) -> bool:
    """Such a head takes milliseconds, and needs no validation clips to know when to stop."""
    return feed.recipe.head.kind == "pooled"
