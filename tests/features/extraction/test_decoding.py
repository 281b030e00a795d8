import pytest

from framebank.errors import BadVideo
from framebank.features.extraction.decoding import Decoding
from framebank.features.extraction.identity import read_identity
from framebank.features.extraction.needs import Needs
from framebank.features.extraction.records import Source
from tests.made_videos import write_video


@pytest.mark.parametrize(
    "replacement", [lambda path: write_video(path, 9), lambda path: path.write_bytes(b"junk")]
)
def test_a_file_that_changes_after_it_was_hashed_is_cached_under_neither_content(tmp_path, replacement):
    path = write_video(tmp_path / "growing.mp4", 6)
    video = read_identity(Source.of(path))
    replacement(path)
    with pytest.raises(BadVideo, match="changed_while_read") as raised:
        Decoding(on_progress=lambda: None).first_look(video, Needs(()), False)
    assert raised.value.passing
