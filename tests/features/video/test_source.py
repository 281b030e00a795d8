import os
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import fsspec
import pytest
from PIL import Image

from framebank.errors import BadVideo
from framebank.features.video import source
from framebank.features.video.reader import VideoReader
from framebank.features.video.source import hash_of, numbered_images, stamp_of
from tests.features.video.reading import read, refusal
from tests.made_videos import moving_frames, write_video


@pytest.mark.parametrize(
    ("names", "frames"),
    [
        (["10.jpg", "9.JPG", "._1.jpg", "cover.jpg", "notes1.txt"], ["9.JPG", "10.jpg"]),
        (
            ["flow_x_1.jpg", "flow_x_2.jpg", "flow_x_3.jpg", "img_1.jpg", "img_2.jpg"],
            ["img_1.jpg", "img_2.jpg"],
        ),
        (["v2_10.png", "v10_1.png", "v2_9.png"], ["v2_9.png", "v2_10.png", "v10_1.png"]),
        (["1.jpg", "1.png", "2.jpg", "2.png"], ["1.jpg", "2.jpg"]),
        (["1.jpg", "2.jpg", "1.MP4"], []),
        (["logo1.png"], []),
        ([], []),
    ],
)
def test_numbered_images(names, frames):
    assert numbered_images(names) == frames


def test_content_decides_the_hash_and_any_change_the_stamp(tmp_path):
    path = write_video(tmp_path / "clip.avi", 3)
    status, stamp, digest = path.stat(), stamp_of(str(path)), hash_of(str(path))
    assert len(digest) == 32
    assert hash_of(str(shutil.copy(path, tmp_path / "copy.avi"))) == digest
    assert stamp_of(str(path)) == stamp
    path.write_bytes(path.read_bytes()[::-1])
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert stamp_of(str(path)) != stamp
    assert hash_of(str(path)) != digest


@pytest.mark.parametrize(
    ("modified", "now", "vouches"),
    [(100, 100.5, False), (100, 101.9, False), (100, 104, True), (100.25, 100.5, True), (900, 100, True)],
)
def test_a_time_in_whole_seconds_vouches_only_once_it_is_past(tmp_path, monkeypatch, modified, now, vouches):
    (path := tmp_path / "clip.avi").touch()
    os.utime(path, (modified, modified))
    monkeypatch.setattr(source, "time", SimpleNamespace(time_ns=lambda: int(now * 1e9)))
    assert bool(stamp_of(str(path))) == vouches


def test_a_folder_is_identified_by_its_frames_alone(tmp_path):
    def identity():
        return stamp_of(str(tmp_path)), hash_of(str(tmp_path))

    for number, pixels in enumerate(moving_frames(3)):
        Image.fromarray(pixels).save(tmp_path / f"{number}.png")
    first = identity()
    (tmp_path / "notes.txt").touch()
    assert identity() == first
    (tmp_path / "0.png").rename(tmp_path / "7.png")
    assert not set(identity()) & set(first)


@pytest.mark.parametrize("name", ["a b [1]+#%d.MP4", "concat:a::b.mp4", "動画.mp4", "caf\udce9.mp4", "-"])
def test_any_file_name(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    digest = hash_of(str(write_video(tmp_path / "clip.mp4", 2)))
    os.rename("clip.mp4", name)
    assert len(read(name)[0]) == 2
    assert stamp_of(name)
    assert hash_of(name) == digest


@pytest.mark.parametrize("use", [stamp_of, hash_of, VideoReader])
@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda path: None, "missing"),
        (lambda path: path.symlink_to(path), "unreadable"),
        (os.mkfifo, "unreadable"),
    ],
)
def test_what_cannot_be_opened_is_a_passing_fault(tmp_path, use, make, reason):
    make(tmp_path / "clip.mp4")
    with pytest.raises(BadVideo) as caught:
        use(str(tmp_path / "clip.mp4"))
    assert (caught.value.reason, caught.value.passing) == (reason, True)


def test_storage_without_etags_cannot_vouch_for_a_file_or_folder(tmp_path):
    for number, pixels in enumerate(moving_frames(3)):
        Image.fromarray(pixels).save(tmp_path / f"{number}.png")
    fsspec.filesystem("memory").put(str(tmp_path), tmp_path.name, recursive=True)
    url = f"memory://{tmp_path.name}"
    assert stamp_of(url) == stamp_of(f"{url}/0.png") == ""
    assert hash_of(url) == hash_of(str(tmp_path))
    assert len(read(url)[0]) == 3


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serves one video in ranges, and hangs up in any range that reaches past `fails_at`."""
    content = write_video(
        tmp_path / "clip.mkv", moving_frames(100, size=(160, 120)), codec="ffv1"
    ).read_bytes()
    monkeypatch.setattr(source, "_BLOCK_BYTES", len(content) // 10)

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.start(200, len(content))

        def do_GET(self):
            first, last = map(int, self.headers.get("Range", f"bytes=0-{len(content)}")[6:].split("-"))
            self.start(206, len(content[first : last + 1]))
            self.wfile.write(content[first : min(last + 1, int(self.server.fails_at * len(content)))])

        def start(self, status, length):
            self.send_response(status)
            self.send_header("Content-Length", length)
            self.send_header("ETag", '"first"')
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.fails_at, server.url = 1, f"http://127.0.0.1:{server.server_port}/clip.mkv?token=secret"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_a_url_reads_like_its_file(server, tmp_path):
    assert "first" in stamp_of(server.url)
    assert hash_of(server.url) == hash_of(str(tmp_path / "clip.mkv"))
    assert read(server.url)[1].facts == read(tmp_path / "clip.mkv")[1].facts


@pytest.mark.parametrize("share", [0, 0.6])
def test_a_lost_connection_is_neither_damage_nor_bad_content(server, share, capfd):
    server.fails_at = share
    error = refusal(server.url)
    assert error.passing
    assert "secret" not in str(error)
    assert capfd.readouterr() == ("", "")
