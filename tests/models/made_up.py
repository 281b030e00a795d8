"""Small heads, and made-up clips for them to learn from."""

import numpy as np
from torch import nn

from framebank.models.heads import HEADS, HeadSettings, HeadSpec
from framebank.models.training import InMemory, Labelled


def small_spec(kind, clips, *, inputs=None, widths=None, class_count=2, **options):
    row = HEADS.get(kind)
    if row and "hidden" in row.options.__struct_fields__:
        options.setdefault("hidden", 12)
    inputs = inputs or (("pixels",) if clips[0].ndim == 4 else ("embedding",))
    shape = clips[0].shape
    return HeadSpec(HeadSettings(kind, inputs, options), shape, widths or shape[-1:], class_count)


def labelled(clips, labels):
    return Labelled(InMemory(clips), np.asarray(labels))


def actions_and_reversals(kind, count, seed, *, length=4):
    """Class 0 brightens as it goes, and class 1 is the very same clips played backwards."""
    random = np.random.default_rng(seed)
    shape = (8, 8, 3) if HEADS[kind].inputs == ("pixels",) else (6,)
    ramp = np.linspace(0.1, 0.9, length).reshape(-1, *[1] * len(shape))
    forwards = ramp + random.uniform(-0.1, 0.1, (count // 2, length, *shape))
    clips = np.concatenate([forwards, forwards[:, ::-1]])
    clips = (255 * clips).astype(np.uint8) if len(shape) == 3 else (4 * clips - 2).astype(np.float32)
    return clips, np.arange(count) // (count // 2)


class MeanHead(nn.Module):
    def __init__(self, input_shape, class_count, gain=1.0):
        super().__init__()
        self.gain, self.linear = gain, nn.LazyLinear(class_count)

    def forward(self, clips):
        return self.linear(self.gain * clips.mean(1))


class PerFrameHead(MeanHead):
    def forward(self, clips):
        return self.linear(clips)
