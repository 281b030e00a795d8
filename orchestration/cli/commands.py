"""The commands. Each hands its options to the Python function of the same name."""

from typing import Any

import click

import framebank
from framebank.orchestration.cli import options as o

DONE, DAMAGE_FOUND, SOME_REJECTED = 0, 1, 3


class _InOrder(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    "framebank",
    cls=_InOrder,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="framebank", message="framebank %(version)s")
def framebank_command() -> None:
    """Recognise actions in video, from a cache of per-frame features.

    SOURCE is a video, a folder (sub-folders are classes), a glob, a URL or a table.

    Exit status: 0 done, 1 failed, 2 wrong usage, 3 done but some videos were rejected.
    """


def _job(name: str, summary: str, example: str, *options: o.Decorator) -> None:
    @framebank_command.command(
        name, help=summary, short_help=summary, epilog=f"\b\nExample:\n  framebank {name} {example}"
    )
    @o.several(*options)
    @click.pass_obj
    def command(for_beam: tuple[str, ...], /, as_json: bool, max_failures: float = 0, **given: Any) -> int:
        from framebank.orchestration.cli.printing import show

        if for_beam and "runner" not in given:
            raise click.UsageError("It takes no options for Beam after --.")
        arguments = {key: value for key, value in given.items() if value not in (None, ())}
        result = getattr(framebank, name)(**_parsed(arguments, for_beam))
        show(result, as_json=as_json)
        if name == "verify":
            return DAMAGE_FOUND if result.problems and not result.repaired else DONE
        failed = getattr(result, "failed", 0)
        is_tolerated = not failed or failed <= max_failures or failed / result.videos <= max_failures < 1
        return DONE if is_tolerated else SOME_REJECTED


def _parsed(arguments: dict[str, Any], for_beam: tuple[str, ...]) -> dict[str, Any]:
    from framebank.orchestration.recipes import parse_setting, parse_variation

    if "overrides" in arguments:
        arguments["overrides"] = dict(map(parse_setting, arguments["overrides"]))
    for key, values in map(parse_variation, arguments.pop("vary", ())):
        arguments.setdefault("vary", {}).setdefault(key, []).extend(values)
    return arguments | ({"beam_options": for_beam} if for_beam else {})


_result = o.out("FOLDER", "For the model, metrics.json and report.html.")
_table = o.out("FILE", "A .parquet, .csv or .jsonl file.")
_instead = click.option("--model", metavar="FOLDER", help="Use a trained model's recipe.")

# fmt: off
_job(
    "demo",
    "Run the whole job on made-up labelled videos.",
    "--out framebank-demo",
    o.out("FOLDER", "For the videos, bank and result.", required=False), o.recipe, o.machine,
)
_job(
    "run",
    "Extract, train, evaluate and report.",
    "videos --bank bank --out result",
    o.source, o.bank, _result, o.recipe, o.protocol, o.extraction,
)
_job(
    "extract",
    "Extract the features that the bank lacks.",
    "videos --bank bank --set select.frames=30",
    o.source, o.bank, o.recipe, _instead, o.windows, o.shard, o.dry_run, o.extraction,
)
_job(
    "train",
    "Train a model on labelled videos.",
    "videos --bank bank --recipe dinov2-pooled --out model",
    o.source, o.bank, o.out("FOLDER", "For the model."), o.recipe, o.extraction,
)
_job(
    "evaluate",
    "Test a recipe or a model on held-out groups.",
    "videos --bank bank --protocol group-kfold",
    o.source, o.bank,
    click.option("--model", metavar="FOLDER", help="Test this model on what it has not learnt from."),
    o.out("FOLDER", "For metrics.json, predictions.parquet and report.html.", required=False),
    o.recipe, o.protocol, o.trust_code, o.extraction,
)
_job(
    "sweep",
    "Find the best model, and test it honestly.",
    "videos --bank bank --out best --vary select.frames=10,20",
    o.source, o.bank, _result,
    click.option("--vary", multiple=True, metavar="KEY=A,B", help="Try each value, in every combination."),
    o.recipe, o.protocol, o.extraction,
)
_job(
    "score",
    "Label videos with a model; without SOURCE, the whole bank.",
    "archive --bank bank --model result/model --out scores.parquet",
    o.any_source, o.bank,
    click.option("--model", required=True, multiple=True, metavar="FOLDER", help="Several share one pass."),
    _table, o.windows,
    click.option("--threshold", type=float, metavar="P", help="Give no label under this probability."),
    o.overrides, o.trust_code, o.extraction,
)
_job(
    "export",
    "Write each selected frame's features to a table.",
    "videos --bank bank --out features.parquet",
    o.any_source, o.bank, _table, o.recipe, _instead, o.extraction,
)
_job(
    "explain",
    "Show why a model gives a video its label.",
    "clip.mp4 --bank bank --model result/model --out page.html",
    click.argument("video"), o.bank,
    click.option("--model", required=True, metavar="FOLDER", help="The model to explain."),
    o.out("FILE", "An HTML page."), o.overrides, o.trust_code, o.machine,
)
_job("info", "Describe a bank: tracks, coverage, size and failures.", "--bank bank", o.bank, o.as_json)
_job(
    "verify",
    "Check a bank's checksums.",
    "--bank bank --repair",
    o.bank,
    click.option("--repair", is_flag=True, help="Rebuild a lost index, and drop what is damaged."),
    o.as_json,
)
_job(
    "gc",
    "Remove waste from a bank, and merge its small files.",
    "--bank bank --forget videos/withdrawn",
    o.bank,
    click.option("--forget", multiple=True, metavar="SOURCE", help="Remove these videos."),
    click.option("--drop-track", "drop_tracks", multiple=True, metavar="KEY", help="Remove a track."),
    click.option("--grace-seconds", type=float, metavar="SECONDS", help="Before retired files are removed."),
    o.dry_run, o.as_json,
)
# fmt: on


@framebank_command.command(epilog="\b\nExample:\n  framebank recipes dinov2-pooled > mine.toml")
@click.argument("name", required=False)
@o.as_json
def recipes(name: str | None, as_json: bool) -> None:
    """List the built-in recipes, or print one."""
    from framebank.orchestration.cli.printing import show_recipes

    show_recipes(name, as_json=as_json)
