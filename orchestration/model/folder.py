"""The model folder: `model.json`, and safetensors files that are named by their content."""

from contextlib import suppress
from typing import Annotated

import msgspec
from msgspec.structs import replace
from safetensors import SafetensorError

from framebank.errors import FramebankError, UsageError
from framebank.features.tracks import Values
from framebank.models.backbones import BackboneSpec
from framebank.models.heads import HeadSpec, is_custom
from framebank.models.rbm import TrainedRbm
from framebank.models.smart import TrainedSelector
from framebank.models.training import Epoch, TrainedHead
from framebank.orchestration.model.feed import Feed
from framebank.orchestration.model.learnt import Learnt
from framebank.orchestration.model.model import Member, Model
from framebank.orchestration.model.weights import hash_weights, read_weights, write_weights
from framebank.orchestration.recipes import Recipe
from framebank.settings import Settings
from framebank.storage import Location, check_writable, join, locate, replacing, shown

MODEL_FILE = "model.json"
FORMAT, FORMAT_VERSION = "framebank-model", 1

WeightsFile = Annotated[str, msgspec.Meta(pattern=r"^(head|selector|rbm)-[0-9a-f]{32}\.safetensors\Z")]


class _Header(msgspec.Struct):
    format: str
    format_version: int


class _StoredMember(Settings, frozen=True):
    recipe: Recipe
    backbone: BackboneSpec | None
    light: BackboneSpec | None
    track_keys: list[str]
    head: HeadSpec
    weight: float
    files: dict[str, WeightsFile]
    history: list[Epoch]
    rbm_errors: list[float]


class _Stored(_Header, forbid_unknown_fields=True):
    id: str
    classes: tuple[str, ...]
    members: Annotated[list[_StoredMember], msgspec.Meta(min_length=1)]
    learnt: Learnt


def check_model_folder(folder: Location) -> None:
    """Refuse a place where saving would replace something that is not a framebank model."""
    filesystem, path = locate(folder)
    if filesystem.isfile(path):
        raise UsageError(f"{shown(folder)} is a file; a model is saved as a folder")
    check_writable(join(folder, MODEL_FILE))
    if filesystem.exists(join(path, MODEL_FILE)):
        _read_header(folder)


def save_model(model: Model, folder: Location) -> None:
    """`model.json` is replaced last, so the folder always holds the old model or the new one."""
    check_model_folder(folder)
    earlier: set[str] = set()
    with suppress(FramebankError):
        earlier = _files_of(_read(folder))
    members = [_save_member(member, folder) for member in model.members]
    stored = _Stored(FORMAT, FORMAT_VERSION, model.id, model.classes, members, model.learnt)
    with replacing(join(folder, MODEL_FILE)) as file:
        file.write(msgspec.json.format(msgspec.json.encode(stored)))
    filesystem, path = locate(folder)
    for name in earlier - _files_of(stored):
        with suppress(FileNotFoundError):
            filesystem.rm_file(join(path, name))


def load_model(folder: Location, *, trust_code: bool = False, backbone_weights: str | None = None) -> Model:
    """Load a model folder.

    A head that is named by an import path is refused unless `trust_code` is set. `backbone_weights`
    says where a local weights file lies now; its content must still be the same.
    """
    stored = _read(folder)
    for kind in {member.head.settings.kind for member in stored.members if is_custom(member.head.settings)}:
        if not trust_code:
            raise UsageError(
                f"{shown(folder)} would import and run {kind!r}; if you trust it, pass --trust-code"
            )
    model = Model(
        stored.classes,
        tuple(_load_member(m, folder, backbone_weights) for m in stored.members),
        stored.learnt,
    )
    if model.id != stored.id:
        raise FramebankError(
            f"{shown(folder)}: {MODEL_FILE} was edited or damaged; restore it, or train again"
        )
    return model


def feed_of(recipe: Recipe) -> Feed:
    """A recipe's feed, with the selector of the model folder that it names. No code of that model is run."""
    if not (folder := recipe.select.selector):
        return Feed.of(recipe)
    stored = _read(folder)
    for member in stored.members:
        if member.light:
            selector = _load_feed(member, folder, None).selector
            return replace(Feed.of(recipe), light=member.light, selector=selector, inherited=stored.learnt)
    raise UsageError(f"{shown(folder)} has no SMART selector; train a model with select.method=smart")


def _files_of(stored: _Stored) -> set[str]:
    return {name for member in stored.members for name in member.files.values()}


def _save_member(member: Member, folder: Location) -> _StoredMember:
    feed, head, files = member.feed, member.head, {}
    for role, part in {"head": head, "selector": feed.selector, "rbm": feed.rbm}.items():
        if part:
            files[role] = f"{role}-{hash_weights(part.weights)}.safetensors"
            write_weights(join(folder, files[role]), part.weights)
    errors = feed.rbm.errors if feed.rbm else []
    return _StoredMember(
        feed.recipe.without_credentials(),
        feed.backbone,
        feed.light,
        feed.keys,
        head.spec,
        member.weight,
        files,
        head.history,
        errors,
    )


def _load_member(stored: _StoredMember, folder: Location, backbone_weights: str | None) -> Member:
    head = TrainedHead(stored.head, _weights(stored, "head", folder), stored.history)
    return Member(_load_feed(stored, folder, backbone_weights), head, stored.weight)


def _load_feed(stored: _StoredMember, folder: Location, backbone_weights: str | None) -> Feed:
    backbone, inputs = stored.backbone, stored.recipe.head.inputs
    if backbone and backbone_weights:
        backbone = replace(backbone, weights=backbone_weights)
    selector = TrainedSelector(_weights(stored, "selector", folder)) if stored.light else None
    rbm = TrainedRbm(_weights(stored, "rbm", folder), stored.rbm_errors) if "rbm" in inputs else None
    feed = Feed(stored.recipe, backbone, stored.light, selector, rbm)
    if ("embedding" in inputs) != bool(backbone) or feed.keys != stored.track_keys:
        raise FramebankError(
            f"{shown(folder)} was trained on other features than its recipe gives; train again"
        )
    return feed


def _weights(stored: _StoredMember, role: str, folder: Location) -> dict[str, Values]:
    name = stored.files.get(role, f"its {role}")
    with suppress(FileNotFoundError, SafetensorError):
        weights = read_weights(join(folder, name))
        if hash_weights(weights) in name:
            return weights
    raise FramebankError(f"{shown(folder)}: {name} is missing or damaged; restore it, or train again")


def _read_header(folder: Location) -> bytes:
    filesystem, path = locate(folder)
    try:
        text: bytes = filesystem.cat_file(join(path, MODEL_FILE))
        header = msgspec.json.decode(text, type=_Header)
    except FileNotFoundError, NotADirectoryError:
        inner = join(folder, "model")
        hint = (
            f"try {shown(inner)}"
            if filesystem.exists(join(path, f"model/{MODEL_FILE}"))
            else "train makes one"
        )
        raise UsageError(
            f"{shown(folder)} is not a model folder, as it has no {MODEL_FILE}; {hint}"
        ) from None
    except msgspec.DecodeError, UnicodeError, RecursionError:
        header = _Header("", 0)
    if header.format != FORMAT:
        raise UsageError(f"{shown(join(folder, MODEL_FILE))} is not a framebank model's; give another folder")
    if header.format_version > FORMAT_VERSION:
        raise UsageError(
            f"{shown(folder)} has model format version {header.format_version}, "
            f"and this framebank reads up to {FORMAT_VERSION}; upgrade framebank"
        )
    return text


def _read(folder: Location) -> _Stored:
    try:
        return msgspec.json.decode(_read_header(folder), type=_Stored)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise FramebankError(f"{shown(join(folder, MODEL_FILE))} is damaged: {error}") from error
