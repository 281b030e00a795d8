"""A recipe's [head] section, and the options of each built-in kind with their published defaults."""

from typing import Annotated, Any, Literal

import msgspec

from framebank.settings import Positive, Settings, Share

Input = Literal["embedding", "flow", "pixels", "rbm"]
Statistic = Literal["mean", "deviation", "difference", "trend"]


class HeadSettings(Settings, frozen=True):
    """`kind` is a row of `HEADS`, or `package.module:Class` for a `torch.nn.Module` of your own."""

    kind: str = "bilstm-mha"
    inputs: tuple[Input, ...] = ("embedding",)
    options: dict[str, Any] = {}  # noqa: RUF012 (msgspec copies it)


class HeadSpec(Settings, frozen=True):
    """All that is needed to build a head.

    `input_shape` is one clip's, frames first; heads that take any length ignore that first number.
    `input_widths` says how many values along the last axis belong to each of `settings.inputs`.
    """

    settings: HeadSettings
    input_shape: tuple[int, ...]
    input_widths: tuple[int, ...]
    class_count: int


class AttentionOptions(Settings, frozen=True):
    hidden: Positive = 600
    layers: Positive = 2
    heads: Positive = 4
    dropout: Share = 0.35

    def __post_init__(self) -> None:
        if 2 * self.hidden % self.heads:
            raise ValueError(f"heads ({self.heads}) must divide twice hidden ({2 * self.hidden})")


class LstmOptions(Settings, frozen=True):
    hidden: Positive = 512
    layers: Positive = 1
    dropout: Share = 0.5


class BiLstmOptions(Settings, frozen=True):
    hidden: Positive = 256
    layers: Positive = 2
    dropout: Share = 0.3


class RbmLstmOptions(Settings, frozen=True):
    hidden: Positive = 256
    layers: Positive = 2
    dropout: Share = 0.4


class ConvLstmOptions(Settings, frozen=True):
    dilation: Positive = 2


class NoOptions(Settings, frozen=True):
    pass


class PooledOptions(Settings, frozen=True):
    """`strength` multiplies the regularisation that is estimated from the training clips."""

    statistics: Annotated[tuple[Statistic, ...], msgspec.Meta(min_length=1)] = (
        "mean",
        "deviation",
        "difference",
    )
    strength: Annotated[float, msgspec.Meta(ge=1e-3, le=1e6)] = 1.0
