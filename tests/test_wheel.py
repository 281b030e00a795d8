import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.quick import FLOW, words

ROOT = Path(__file__).parents[1]
LAYERS = ("features", "models", "pipelines", "orchestration")


def files_in(folder):
    paths = [
        *folder.glob("*.py"),
        *folder.glob("py.typed"),
        *(p for layer in LAYERS for p in (folder / layer).rglob("*.*")),
    ]
    return {path.relative_to(folder) for path in paths if path.suffix != ".pyc"}


def test_the_wheel_holds_everything_and_runs_from_any_folder(tmp_path):
    checkout = shutil.copytree(
        ROOT, tmp_path / "checkout", ignore=shutil.ignore_patterns(".*", "build", "*.egg-info")
    )
    install = [
        "pip",
        "install",
        "--quiet",
        "--no-deps",
        "--no-compile",
        "--target",
        tmp_path / "site",
        checkout,
    ]
    subprocess.run([sys.executable, "-m", *install], check=True)
    assert files_in(tmp_path / "site/framebank") == files_in(checkout)

    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
        return subprocess.check_output([sys.executable, *arguments], cwd=tmp_path, env=environment, text=True)

    assert python("-c", "import framebank; print(framebank.__file__)").startswith(str(tmp_path))
    assert (
        json.loads(python(tmp_path / "site/bin/framebank", "demo", *words(FLOW), "--json"))["accuracy"] > 0.8
    )
    assert (tmp_path / "framebank-demo/result/report.html").exists()
