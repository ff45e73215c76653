"""Object stores on loopback: moto's S3, and the little of Cloud Storage's API that is used."""

import contextlib
import itertools
import json
import sys
import threading
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

import boto3
from apache_beam.io.filesystems import FileSystems
from apache_beam.options.pipeline_options import PipelineOptions
from google.cloud.storage import Client

from benchmarks.loopback import free_port
from tests.clusters.processes import Processes, listens, wait_for
from transforms.buckets import storage_for

_MOVED = b"<Error><Code>PermanentRedirect</Code></Error>"
_KEYS = {"access_key_id": "test", "secret_access_key": "test"}


class S3Server:
    """`flags` lead a command to it."""

    def __init__(self, url):
        keys = {f"aws_{name}": value for name, value in _KEYS.items()}
        self.client = boto3.client("s3", endpoint_url=url, region_name="us-east-1", **keys)
        options = _KEYS | {"endpoint_url": url, "region_name": "us-east-1"}
        self.flags = [f"--s3_{name}={value}" for name, value in options.items()]
        self._numbers = itertools.count()

    def bucket(self):
        """The path of a new one."""
        name = f"logs{next(self._numbers)}"
        self.client.create_bucket(Bucket=name)
        return f"s3://{name}"

    def storage(self):
        FileSystems.set_options(PipelineOptions(self.flags))
        return storage_for("s3://")


@contextlib.contextmanager
def serve_s3(folder):
    port = free_port()
    with Processes(folder) as processes:
        processes.start("s3", [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", port])
        wait_for("the S3 server", lambda: listens(port))
        yield S3Server(f"http://127.0.0.1:{port}")


class _Redirecting(BaseHTTPRequestHandler):
    """As S3 does, it sends a request that was signed for another region on to the bucket's."""

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, headers, data = 301, [("x-amz-bucket-region", "eu-west-1")], _MOVED
        if "/eu-west-1/s3/" in self.headers.get("Authorization", ""):
            with contextlib.closing(HTTPConnection(self.server.behind)) as server:
                server.request(self.command, self.path, body, dict(self.headers))
                answer = server.getresponse()
                status, headers, data = answer.status, answer.getheaders(), answer.read()
        self.server.redirects += status == 301
        self.send_response_only(status)
        for header in headers:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else data)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay


@contextlib.contextmanager
def in_another_region(s3):
    """Yields a server in front of that one. Its `flags` name a region that is not the buckets'."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Redirecting) as server:
        server.behind, server.redirects = urlsplit(s3.client.meta.endpoint_url).netloc, 0
        server.flags = S3Server(f"http://127.0.0.1:{server.server_port}").flags
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


class _CloudStorage(BaseHTTPRequestHandler):
    def _answer(self, status, body):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def _describe(self, name):
        generation, data = self.server.objects[name]
        described = {"name": name, "size": str(len(data)), "generation": str(generation)}
        return described | {"updated": "2024-03-05T10:00:00.000Z"}

    def _holds(self, name, query):
        generation = str(self.server.objects.get(name, [0])[0])
        return query.get("ifGenerationMatch", generation) == generation

    def do_GET(self):
        url, objects = urlsplit(self.path), self.server.objects
        query, name = dict(parse_qsl(url.query)), unquote(url.path.partition("/o/")[2])
        if url.path.endswith("/o"):
            names = sorted(each for each in objects if each.startswith(query.get("prefix", "")))
            self._answer(200, {"items": list(map(self._describe, names))})
        elif name not in objects or not self._holds(name, query):
            self._answer(412 if name in objects else 404, {})
        elif query.get("alt") == "media":
            first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
            self._answer(206, objects[name][1][first : last + 1])
        else:
            self._answer(200, self._describe(name))

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        _, described, content, _ = body.split(body.partition(b"\r\n")[0])
        name = json.loads(described.partition(b"\r\n\r\n")[2])["name"]
        if not self._holds(name, dict(parse_qsl(urlsplit(self.path).query))):
            return self._answer(412, {})
        data = content.partition(b"\r\n\r\n")[2].removesuffix(b"\r\n")
        self.server.objects[name] = (next(self.server.generations), data)
        self._answer(200, self._describe(name))

    def do_DELETE(self):
        name = unquote(urlsplit(self.path).path.partition("/o/")[2])
        self._answer(200 if self.server.objects.pop(name, None) else 404, {})

    def log_message(self, *details):
        pass


@contextlib.contextmanager
def serve_cloud_storage(monkeypatch):
    """Yields the storage, through Google's own client."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _CloudStorage) as server:
        server.objects, server.generations = {}, itertools.count(1)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("STORAGE_EMULATOR_HOST", f"http://127.0.0.1:{server.server_port}")
        storage = storage_for("gs://")
        # Beam would look for credentials, whatever its options say.
        storage._connected = Client.create_anonymous_client()
        yield storage
        server.shutdown()
