import pytest

from framebank.storage import replacing, shown


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("https://user:secret@example.org/a.mp4?X-Amz-Signature=secret", "https://example.org/a.mp4"),
        ("cannot open 's3://key:sec/ret@bucket/a.mp4': denied", "cannot open 's3://bucket/a.mp4': denied"),
        ("http://example.org:8080/me@home.mp4", "http://example.org:8080/me@home.mp4"),
        ("videos/what?x=1@home.mp4", "videos/what?x=1@home.mp4"),
        ("caf\udce9.mp4", "caf\\xe9.mp4"),
    ],
)
def test_what_is_shown_has_no_credentials_and_is_valid_text(text, expected):
    assert shown(text) == expected


def test_a_query_is_hidden_and_still_tells_videos_apart():
    one, signed, other = (
        shown(f"https://example.org/get?{query}") for query in ("id=11", "id=11&Expires=9", "id=22")
    )
    assert one == signed == shown(one) != other
    assert "id=" not in one


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    def write(content, then):
        with replacing(tmp_path / "file") as file:
            file.write(content)
            then()

    write(b"old", lambda: None)
    with pytest.raises(ZeroDivisionError):
        write(b"new", lambda: 1 / 0)
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("file", b"old")]
