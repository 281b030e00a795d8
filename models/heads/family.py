"""The table of heads, and the checks that refuse a head before any work starts."""

import pkgutil
from typing import Any, NamedTuple, get_args

import msgspec

from framebank.errors import UsageError, choose
from framebank.models.heads import settings as options
from framebank.models.heads.settings import HeadSettings, Input, Statistic
from framebank.settings import Settings


class Kind(NamedTuple):
    network: str  # "module:Class" within this package
    options: type[Settings]
    inputs: tuple[Input, ...]
    any_length: bool = True


_VECTORS: tuple[Input, ...] = ("embedding", "flow", "rbm")

HEADS = {
    "bilstm-mha": Kind("attention:BiLstmAttention", options.AttentionOptions, _VECTORS),
    "lstm": Kind("recurrent:LastStep", options.LstmOptions, _VECTORS),
    "bilstm": Kind("recurrent:BothEnds", options.BiLstmOptions, _VECTORS),
    "rbm-lstm": Kind("recurrent:LinearLastStep", options.RbmLstmOptions, _VECTORS),
    "convlstm": Kind("convlstm:ConvLstm", options.ConvLstmOptions, ("pixels",), any_length=False),
    "lrcn": Kind("convolutional:Lrcn", options.NoOptions, ("pixels",)),
    "slow-fusion": Kind("convolutional:SlowFusion", options.NoOptions, ("pixels",)),
    "conv2d": Kind("convolutional:FrameVote", options.NoOptions, ("pixels",)),
    "pooled": Kind("network:Pooled", options.PooledOptions, ("embedding", "flow")),
}


def is_custom(settings: HeadSettings) -> bool:
    """Whether building this head imports code that the recipe names."""
    return ":" in settings.kind


def check_head(settings: HeadSettings, *, frame_count: int | None) -> None:
    """Refuse a head that cannot work. `frame_count` is None when clips differ in length."""
    inputs = settings.inputs
    if not inputs or len(set(inputs)) < len(inputs):
        raise UsageError(
            f"head.inputs is {list(inputs)}; name one or more of {', '.join(get_args(Input))}, each once"
        )
    if len(inputs) > 1 and {"pixels", "rbm"} & set(inputs):
        raise UsageError(f"head.inputs is {list(inputs)}, but only embedding and flow can be combined")
    if is_custom(settings):
        custom_class(settings)
        return
    kind = choose("head.kind", settings.kind, HEADS)
    if not set(inputs) <= set(kind.inputs):
        raise UsageError(
            f"the {settings.kind} head cannot read {' and '.join(inputs)}; "
            f"set head.inputs to {' or '.join(kind.inputs)}"
        )
    if frame_count is None and not kind.any_length:
        raise UsageError(
            f"the {settings.kind} head needs clips of one length; choose a select.method other than all"
        )
    options_of(settings)


def options_of(settings: HeadSettings) -> Any:
    """A built-in head's options, typed, with defaults filled in."""
    typed = choose("head.kind", settings.kind, HEADS).options
    for name in settings.options:
        if name not in typed.__struct_fields__:
            known = ", ".join(("kind", "inputs", *typed.__struct_fields__))
            raise UsageError(f"head.{name} is not a setting of the {settings.kind} head; choose from {known}")
    try:
        return msgspec.convert(settings.options, typed)
    except msgspec.ValidationError as error:
        hint = f"; list any of {', '.join(get_args(Statistic))}" if "$.statistics" in str(error) else ""
        raise UsageError(f"the {settings.kind} head: {str(error).replace('$.', 'head.')}{hint}") from error


def custom_class(settings: HeadSettings) -> Any:
    from torch import nn

    try:
        named = pkgutil.resolve_name(settings.kind)
    except (ImportError, AttributeError, SyntaxError, ValueError) as error:
        raise UsageError(
            f"head.kind {settings.kind!r} cannot be imported ({error}); "
            "write package.module:Class, and install it or put its folder on PYTHONPATH"
        ) from error
    if not (isinstance(named, type) and issubclass(named, nn.Module)):
        raise UsageError(f"head.kind {settings.kind!r} must name a subclass of torch.nn.Module")
    return named
