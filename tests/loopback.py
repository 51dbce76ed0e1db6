"""A site on loopback that serves what a test gives it and notes what it was asked."""

import gzip
import socket
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

FRAME = (
    '<!doctype html><html lang="en"><head><title>Harbour Supply</title><link rel="stylesheet" href="/shop.css"></head>'
    '<body class="shop"><header id="top"><a class="logo" href="/">Harbour Supply</a><nav class="menu"><ul>'
    '<li><a href="#rope">Rope</a><li><a href="#paint">Paint</a><li><a href="#tools">Tools</a></ul></nav></header>'
    '<main id="content">MAIN</main><footer class="foot"><p>Open daily</p></footer></body></html>'
)


class Site(ThreadingHTTPServer):
    """`routes` maps a path to one of these. A path without a query also answers requests with one.

    - an HTML body;
    - a dict with any of body, type, status, headers, encoding, gzip and delay; `main` in place of `body` is set into
      the site's `frame`, and `gz_file` gzips the body without saying so;
    - `{"if": {text: route}, "else": route}`, which answers by the first text in the request's headers or body;
    - a list of those, one for each visit, of which the last repeats;
    - a function of the handler, which returns one of those, or None if it has answered by itself.

    Other paths are looked for in `folder`, and are otherwise a 404.
    """

    request_queue_size = 128
    daemon_threads = True

    def __init__(self, routes=None, folder=None, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.url = f"{'https' if tls else 'http'}://{self.address}"
        self.routes = routes or {}
        self.folder = folder
        self.frame = FRAME
        self.seen = []
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.5,), daemon=True).start()

    def __exit__(self, *_):
        self.closing.set()
        # This wakes the serving thread, which would otherwise notice only at its next poll.
        with suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A client that hangs up is no fault of the site."""

    def asked(self, path=None):
        return [request for request in self.seen if path in (None, request["path"])]

    def answer(self, handler):
        bare = handler.path.partition("?")[0]
        route = self.routes.get(handler.path, self.routes.get(bare))
        if isinstance(route, dict) and "if" in route:
            sent = "\n".join([*handler.headers.values(), handler.body])
            route = next((then for text, then in route["if"].items() if text in sent), route.get("else"))
        if isinstance(route, list):
            route = route[min(len(self.asked(handler.path)), len(route)) - 1]
        if callable(route) and (route := route(handler)) is None:
            return None
        if route is None and self.folder and (file := Path(self.folder, bare.lstrip("/"))).is_file():
            kind = {".json": "application/json", ".xml": "application/xml"}.get(file.suffix, "text/html; charset=utf-8")
            return {"body": file.read_bytes(), "type": kind}
        if route is None:
            return {"status": 404, "body": "not found"}
        if isinstance(route, str):
            return {"body": route}
        if "main" in route:
            return route | {"body": self.frame.replace("MAIN", route["main"])}
        return route


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length") or 0)).decode(errors="replace")
        headers = {name.lower(): ", ".join(self.headers.get_all(name, [])) for name in self.headers}
        request = {"method": self.command, "path": self.path, "headers": headers, "at": time.monotonic()}
        self.server.seen.append(request | {"body": self.body})
        if (route := self.server.answer(self)) is None:
            self.close_connection = True
            return
        self.server.closing.wait(route.get("delay", 0))
        body = route.get("body", "")
        body = body if isinstance(body, bytes) else body.encode(route.get("encoding", "utf-8"))
        self.send_response(route.get("status", 200))
        if kind := route.get("type", "text/html; charset=utf-8"):
            self.send_header("Content-Type", kind)
        if route.get("gzip") or route.get("gz_file"):
            body = gzip.compress(body)
        if route.get("gzip"):
            self.send_header("Content-Encoding", "gzip")
        for name, value in route.get("headers", {}).items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = do_HEAD = serve

    def log_message(self, format, *args):
        pass
