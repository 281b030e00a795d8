import pytest

from framebank.errors import UsageError
from framebank.orchestration.text import read_text

UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32"]
CASES = [(word, code) for word in ("Sië Fögé-Tiçvätö", "ação", "走る", "👩‍🎨 ✅", "x") for code in UNICODE]
CASES += [
    (word, "cp1252") for word in ("café", "Fußball", "Liegestütze", "élévation à côté", "l\u2019été – 1")
]
CASES += [
    ("chůze běh", "cp1250"),
    ("прыжок ходьба", "cp1251"),
    ("走る ジャンプ", "cp932"),
    ("걷기 달리기", "cp949"),
]


@pytest.mark.parametrize(("word", "encoding"), CASES)
def test_short_files_are_read_in_their_own_encoding(tmp_path, word, encoding):
    text = f"path,label\nclips/a.mp4,{word}\nclips/b.mp4,run\n"
    (tmp_path / "file").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert read_text(tmp_path / "file") == text


def test_the_only_accent_may_come_late(tmp_path):
    text = "clips/a.mp4,run\n" * 20_000 + "clips/b.mp4,marché\n"
    (tmp_path / "file").write_text(text, encoding="utf-8")
    assert read_text(tmp_path / "file") == text


def test_what_cannot_be_read_is_named(tmp_path):
    with pytest.raises(UsageError, match=r"cannot read .*absent\.toml: No such file"):
        read_text(tmp_path / "absent.toml")
    (tmp_path / "binary").write_bytes(bytes(range(256)) * 4)
    with pytest.raises(UsageError, match="binary is not text"):
        read_text(tmp_path / "binary")
