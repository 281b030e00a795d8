"""An S3 server on loopback. Import both fixtures: `from tests.s3 import s3_server, s3_url`."""

import logging
import os
import threading
import uuid
from urllib.parse import parse_qs, urlencode

import fsspec
import pytest

SECRET = "dummy-secret-key"
PAGE_SIZE = 10


class S3Server:
    """moto, with listings cut into small pages and with faults on demand."""

    def __init__(self):
        from moto.server import DomainDispatcherApplication, create_backend_app
        from werkzeug.serving import make_server

        self._moto = DomainDispatcherApplication(create_backend_app)
        self._server = make_server("127.0.0.1", 0, self._answer, threaded=True)
        self._thread = threading.Thread(target=self._server.serve_forever, args=(0.05,))
        self.endpoint = f"http://127.0.0.1:{self._server.server_port}"
        self.later_pages = 0
        self.fault = lambda method, path: None  # or a status and a code: ("503 Slow Down", "SlowDown")

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._thread.join()

    def _answer(self, environ, start_response):
        if fault := self.fault(environ["REQUEST_METHOD"], environ["PATH_INFO"]):
            status, code = fault
            start_response(status, [("Content-Type", "application/xml")])
            return [f"<Error><Code>{code}</Code><Message>{code}</Message></Error>".encode()]
        query = parse_qs(environ["QUERY_STRING"], keep_blank_values=True)
        if "list-type" in query:
            self.later_pages += "continuation-token" in query
            environ["QUERY_STRING"] = urlencode({"max-keys": PAGE_SIZE} | query, doseq=True)
        return self._moto(environ, start_response)


@pytest.fixture(scope="module")
def s3_server():
    """While it lasts, s3:// URLs lead to it, in child processes too, and no real credentials are in reach."""
    from s3fs import S3FileSystem

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        patch.setenv("AWS_ACCESS_KEY_ID", "dummy-access-key")
        patch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
        patch.setenv("AWS_DEFAULT_REGION", "us-east-1")
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AWS_CONFIG_FILE", os.devnull)
        patch.setenv("AWS_SHARED_CREDENTIALS_FILE", os.devnull)
        patch.setenv("no_proxy", "127.0.0.1")
        with S3Server() as server:
            patch.setenv("AWS_ENDPOINT_URL", server.endpoint)
            S3FileSystem.clear_instance_cache()
            yield server
            S3FileSystem.clear_instance_cache()


@pytest.fixture
def s3_url(s3_server):
    """The URL of a new, empty bucket."""
    bucket = f"bucket-{uuid.uuid4().hex[:12]}"
    fsspec.filesystem("s3").mkdir(bucket)
    yield f"s3://{bucket}"
    s3_server.fault = lambda method, path: None
