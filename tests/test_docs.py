"""The manual's examples run, and its references are whole."""

import re
import subprocess
import sys
from pathlib import Path

import msgspec

from framebank.models.heads import HEADS
from framebank.orchestration.cli.commands import framebank_command
from framebank.orchestration.recipes import Recipe

ROOT = Path(__file__).parents[1]
PAGES = {path: path.read_text() for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}


def test_the_python_examples_run(slides, slides_bank, flow_result, tmp_path):
    (tmp_path / "videos").symlink_to(slides)
    (tmp_path / "bank").symlink_to(slides_bank)
    text = PAGES[ROOT / "docs/python.md"] + PAGES[ROOT / "docs/models.md"]
    examples = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    assert len(examples) == 6
    for example in examples:
        assert example.count("\n") < 30
        (tmp_path / "my_head.py").write_text(example)
        done = subprocess.run([sys.executable, "my_head.py"], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
    assert (tmp_path / "gru.csv").read_text().count("\n") == 31


def test_every_recipe_key_and_head_is_in_the_reference():
    sections = msgspec.to_builtins(Recipe())
    del sections["description"], sections["head"]["options"]
    names = [*(f"{section}.{key}" for section in sections for key in sections[section]), *HEADS]
    assert [name for name in names if f"`{name}`" not in PAGES[ROOT / "docs/recipes.md"]] == []


def test_every_option_is_in_the_manual():
    options = {
        name for command in framebank_command.commands.values() for p in command.params for name in p.opts
    }
    manual = "".join(PAGES.values())
    assert [name for name in options if name.startswith("--") and name not in manual] == []


def test_links_lead_somewhere():
    for page, text in PAGES.items():
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            target = (page.parent / file).resolve() if file else page
            assert target.exists(), (page, file)
            headings = re.findall(r"^#+ (.*)", PAGES.get(target, ""), re.MULTILINE)
            assert not anchor or anchor in [
                re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings
            ]
