from pathlib import Path

import pytest
from hypothesis import settings

import framebank
from tests.made_videos import moving_frames, write_video
from tests.quick import FLOW

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real videos and annotations that lies beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip(f"the real sample videos are not at {folder}")
    return folder


@pytest.fixture(scope="session")
def slides(tmp_path_factory):
    """Labelled videos of textures that slide left, right or down: class/group/clip.mp4, never changed."""
    folder = tmp_path_factory.mktemp("slides")
    for number, (name, step) in enumerate({"left": (-2, 0), "right": (2, 0), "down": (0, 2)}.items()):
        for group in range(5):
            frames = moving_frames(24, step=step, seed=10 * number + group)
            for clip in range(2):
                write_video(folder / name / f"g{group}" / f"clip{clip}.mp4", frames[12 * clip :][:12])
    return folder


@pytest.fixture(scope="session")
def slides_bank(tmp_path_factory):
    """A bank that tests share where they do not count what is extracted."""
    return tmp_path_factory.mktemp("shared") / "bank"


@pytest.fixture(scope="session")
def flow_result(slides, slides_bank, tmp_path_factory):
    """The folder and the result of a run that needs no backbone."""
    out = tmp_path_factory.mktemp("flow") / "result"
    return out, framebank.run(slides, bank=slides_bank, out=out, overrides=FLOW)
