"""`open_clips`: the bank as NumPy arrays, and as a data set for torch's `DataLoader`."""

from collections.abc import Sequence
from typing import Unpack

from framebank.features.extraction.records import Placed
from framebank.features.tracks import Values
from framebank.orchestration.model import Model
from framebank.orchestration.model.wanted import trained_feed_from, windows_from
from framebank.orchestration.progress import log
from framebank.orchestration.recipes import DEFAULT_RECIPE, Overrides, Recipe
from framebank.orchestration.workspace import BankExamples, Extraction, Options, Workspace
from framebank.storage import Location


class ClipDataset:
    """A map-style data set of (frames × features, class number); the number is -1 without a label.

    `paths`, `groups`, `labels` and `frames` have an entry for each clip.
    """

    def __init__(self, examples: BankExamples, clips: Sequence[Placed], extraction: Extraction) -> None:
        self._examples, self.extraction = examples, extraction
        names = [clip.span.clip.label for clip in clips]
        self.classes = sorted(set(filter(None, names)))
        numbers = {name: number for number, name in enumerate(self.classes)}
        self.labels = [numbers[name] if name else -1 for name in names]
        self.paths = [clip.span.clip.path for clip in clips]
        self.groups = [clip.span.clip.group for clip in clips]
        self.frames = [clip.picks[0] for clip in clips]

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, index: int) -> tuple[Values, int]:
        return self.__getitems__([index])[0]

    def __getitems__(self, indices: Sequence[int]) -> list[tuple[Values, int]]:
        """A `DataLoader` reads each batch with one call to this."""
        return list(zip(self._examples.read(indices), (self.labels[index] for index in indices), strict=True))


def open_clips(
    source: Location | None = None,
    *,
    bank: Location,
    recipe: Recipe | Location = DEFAULT_RECIPE,
    overrides: Overrides | None = None,
    model: Model | Location | None = None,
    window_seconds: float | None = None,
    stride_seconds: float | None = None,
    **options: Unpack[Options],
) -> ClipDataset:
    """Extract what is missing, and return the clips, to be read from the bank as they are asked for."""
    with Workspace("open_clips", bank, options) as workspace:
        dataset, feed = workspace.dataset(source), trained_feed_from(recipe, overrides, model)
        clips = workspace.ensure(dataset.clips, [feed.want], windows_from(window_seconds, stride_seconds))
        extraction = Extraction(**workspace.tally.counts())
        if extraction.failed:
            log.warning("%d videos were rejected; .extraction.rejected says why", extraction.failed)
        return ClipDataset(BankExamples(workspace.bank, feed, clips), clips, extraction)
