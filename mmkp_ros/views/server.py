"""An HTTP server on loopback that serves one page and answers only that page."""

import errno
import mimetypes
import re
import threading
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from typing import Any

import orjson

from mmkp_ros.core.errors import MmkpError

HOST = "127.0.0.1"
PORTS_TRIED = 100
MAX_REQUEST_BYTES = 1 << 20
# Another name means that some site has pointed its own at loopback. The port may be one that ssh forwards.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class PageServer(ThreadingHTTPServer):
    """Serves the folder `page`, and JSON from `getters` and to `setters`. If `port` is taken, it takes the next."""

    def __init__(
        self, port: int, getters: dict[str, Callable[[], Any]], setters: dict[str, Callable[[Any], Any]]
    ) -> None:
        self.getters, self.setters, self.closed = getters, setters, False
        self.pages = {f"/{file.name}": file for file in (files(__package__) / "page").iterdir()}
        for candidate in range(port, min(port + PORTS_TRIED, 1 << 16)):
            try:
                super().__init__((HOST, candidate), _Handler)
                break
            except OSError as error:
                if error.errno != errno.EADDRINUSE:
                    raise
        else:
            raise MmkpError(f"port {port} and those after it are in use; choose another http_port")
        self.url = f"http://{HOST}:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.1,), name="view", daemon=True).start()

    def close(self) -> None:
        self.closed = True
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: PageServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    timeout = 30

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        page = self.server.pages.get("/index.html" if path == "/" else path)
        if self._refused(page or self.server.getters.get(path)):
            return
        if page:
            self._send(HTTPStatus.OK, page.read_bytes(), f"{mimetypes.guess_type(page.name)[0]}; charset=utf-8")
        else:
            self._answer(self.server.getters[path])

    def do_POST(self) -> None:
        if self._refused(self.path in self.server.setters):
            return
        length = self.headers.get("Content-Length", "")
        if self.headers.get("Origin") != f"http://{self.headers['Host']}":
            self.send_error(HTTPStatus.FORBIDDEN, "only the view's own page may change anything")
        elif not re.fullmatch(r"[0-9]{1,9}", length) or int(length) > MAX_REQUEST_BYTES:
            self.send_error(HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
        else:
            self._answer(lambda: self.server.setters[self.path](orjson.loads(self.rfile.read(int(length)))))

    def handle(self) -> None:
        with suppress(ConnectionError):  # the tab was closed
            super().handle()

    def log_message(self, *_: Any) -> None:
        pass

    def _refused(self, known: object) -> bool:
        if self.server.closed:
            self.send_error(HTTPStatus.SERVICE_UNAVAILABLE)
        elif not _OWN_HOST.fullmatch(self.headers.get("Host", "")):
            self.send_error(HTTPStatus.FORBIDDEN, f"open the view as {self.server.url}")
        elif not known:
            self.send_error(HTTPStatus.NOT_FOUND)
        else:
            return False
        return True

    def _answer(self, call: Callable[[], Any]) -> None:
        try:
            status, content = HTTPStatus.OK, call()
        except (MmkpError, OSError, orjson.JSONDecodeError) as error:
            status, content = HTTPStatus.BAD_REQUEST, {"error": str(error)}
        self._send(status, orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY), "application/json")

    def _send(self, status: HTTPStatus, content: bytes, kind: str) -> None:
        self.send_response(status)
        for name, value in (_HEADERS | {"Content-Type": kind, "Content-Length": str(len(content))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)
