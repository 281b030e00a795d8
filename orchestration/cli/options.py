"""The options that commands share. Each is named as the job's Python argument is."""

import re
from collections.abc import Callable
from typing import Any

import click

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def several(*decorators: Decorator) -> Decorator:
    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def _tolerance(context: click.Context, parameter: click.Parameter, text: str) -> float:
    """A count of 1 or more, or a share under 1."""
    if not re.fullmatch(r"[0-9]+|0?\.[0-9]+|[0-9]+(\.[0-9]+)?%", text):
        raise click.BadParameter(f"{text!r} is neither a count such as 10 nor a share such as 2%.")
    if not text.endswith("%"):
        return float(text)
    return float(text[:-1]) / 100 if float(text[:-1]) < 100 else float("inf")


def _shard(context: click.Context, parameter: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (parts := re.fullmatch(r"([0-9]+)/([0-9]+)", text)):
        raise click.BadParameter(f"{text!r} is not I/N, as in 0/4.")
    return int(parts[1]), int(parts[2])


def out(metavar: str, help: str, *, required: bool = True) -> Decorator:
    return click.option("--out", required=required, metavar=metavar, help=help)


source = click.argument("source")
any_source = click.argument("source", required=False)
bank = click.option("--bank", required=True, metavar="FOLDER|URL", help="The cache of features.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print the result as one JSON object.")
dry_run = click.option("--dry-run", is_flag=True, help="Say what would be done, and change nothing.")
shard = click.option("--shard", metavar="I/N", callback=_shard, help="Take share I of N, from 0.")
trust_code = click.option("--trust-code", is_flag=True, help="Let a model import the head that it names.")
overrides = click.option(
    "--set", "overrides", multiple=True, metavar="KEY=VALUE", help="Change a recipe key."
)
recipe = several(
    click.option("--recipe", metavar="NAME|FILE", help="A built-in recipe or a TOML file."), overrides
)
windows = several(
    click.option(
        "--window", "window_seconds", type=float, metavar="SECONDS", help="Cut videos into windows."
    ),
    click.option(
        "--stride", "stride_seconds", type=float, metavar="SECONDS", help="From one window to the next."
    ),
)
protocol = several(
    click.option(
        "--protocol", metavar="NAME", help="official, group-kfold, leave-one-group-out, holdout or random."
    ),
    click.option("--folds", type=click.IntRange(2), metavar="N", help="Of group-kfold; 5 by default."),
    click.option("--split-seed", type=click.IntRange(0), metavar="N", help="Draw other splits."),
)
machine = several(
    click.option(
        "--workers", type=click.IntRange(1), metavar="N", help="Cores to extract with; all by default."
    ),
    click.option("--device", metavar="NAME", help="auto, cpu, cuda or cuda:N."),
    as_json,
)
extraction = several(
    click.option("--dataset", metavar="KIND", help="The data set's layout, if it is not recognised."),
    click.option("--annotations", metavar="PATH", help="Its split files, if they are not beside it."),
    click.option("--format", metavar="zarr|hdf5", help="Of new shards."),
    click.option("--runner", metavar="NAME", help="A Beam runner; its options follow --."),
    click.option("--retry-failed", is_flag=True, help="Try videos again that are remembered as bad."),
    click.option(
        "--max-failures",
        default="0",
        metavar="N|P%",
        callback=_tolerance,
        help="Exit with 0 despite this many rejects.",
    ),
    click.option(
        "--stall-seconds",
        type=click.FloatRange(1),
        metavar="SECONDS",
        help="Give up on a silent decoder; 60 by default.",
    ),
    machine,
)
