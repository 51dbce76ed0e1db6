"""A site that misbehaves in every way we know, and one small spec in each language to run against it."""

import gzip
import json
import os
import socket
import ssl
import struct
import zlib
from datetime import UTC, datetime, timedelta
from functools import cache
from ipaddress import ip_address
from random import Random

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from scrapy.utils._compression import brotli, zstd

SIZE_LIMIT = 1 << 20
QUICK = ("--set", "DECLARATIVE_RETRY_PAUSE=0.01")
# Its heading comes first, so a reader that takes half of it for the whole has something to show.
LONG_PAGE = b"<h1>half</h1>" + Random(0).randbytes(200_000).hex().encode()
ENCODERS = {
    "gzip": gzip.compress,
    "deflate": zlib.compress,
    "br": lambda data: brotli.compress(data, quality=1),
    "zstd": zstd.compress,
}

_HEADING = {"selectors": ["h1"], "data_to_get": [{"field_alias": "title", "kind": "text"}]}
_VISIT = [{"do_once": "visit_page", "inputs": {"url": "{url}"}}, {"do_once": "scrape_page", "inputs": _HEADING}]
# Each reads the h1 of every `--var url` as `title`.
SPECS = {
    "pipet": ("s.pipet", "curl {{url}}\ntitle: h1\n"),
    "colibri": ("s.json", json.dumps({"URL": "{{url}}", "IgnoreRobotsTxt": True, "Selectors": {"title": "//h1"}})),
    "web-parser": ("s.json", json.dumps([{"url": "{{url}}", "elements": [{"tag": "h1", "name": "title"}]}])),
    "pattern": ("s.pattern", "<h1>${title}</h1>"),
    "browser": ("s.pipet", "browser {{url}}\ntitle: h1\n"),
    "playwright": ("s.pipet", "playwright {{url}}\ntitle: document.querySelector('h1').innerText\n"),
    "plan": ("s.yaml", json.dumps({"interactions": [{"do_many": "url", "for_each": "{url}", "interactions": _VISIT}]})),
}


def settings(**chosen):
    return [word for name, value in chosen.items() for word in ("--set", f"{name}={value}")]


def arguments(cli, language, urls):
    """The command line that reads the heading of each URL in that language."""
    listed = cli.write("urls.txt", "\n".join(urls))
    address = ["--url", "{{url}}"] if language == "pattern" else []
    return [cli.write(*SPECS[language]), "--jsonl", "--var", f"url=@{listed}", *address, *QUICK]


def titles(done):
    found = (record["title"] for record in done.records)
    return [title[0] if isinstance(title, list) else title for title in found]


def complaint(done, url):
    """What standard error says of the URL."""
    return "\n".join(line for line in done.err.split("\n") if f"{url}: " in line or f"(on {url})" in line)


def head(handler, status=200, **headers):
    handler.send_response(status)
    for name, value in {"Content_Type": "text/html", **headers}.items():
        handler.send_header(name.replace("_", "-"), value)
    handler.end_headers()


def reset(handler):
    handler.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    # Closed here, since the server would first end the stream in good order.
    os.close(handler.connection.detach())


def _reset_in_body(**headers):
    def route(handler):
        head(handler, **headers)
        handler.wfile.write(LONG_PAGE[:5000])
        handler.server.closing.wait(0.2)
        reset(handler)

    return route


def silence(handler):
    handler.server.closing.wait()


def forever(piece, pause=0.0, status=200, **headers):
    def route(handler):
        head(handler, status, **headers)
        handler.wfile.write(b"<h1>half</h1><!--")
        while not handler.server.closing.wait(pause):
            handler.wfile.write(piece)

    return route


def _raw(start, again=b""):
    def route(handler):
        handler.wfile.write(start)
        while again and not handler.server.closing.wait(0.001):
            handler.wfile.write(again)

    return route


def _cut(piece, **headers):
    def route(handler):
        head(handler, **headers)
        handler.wfile.write(piece)

    return route


def unmeasured(body):
    """A body that ends where its connection does."""
    return _cut(body)


def encoded(name, body):
    return {"body": body, "headers": {"Content-Encoding": name}}


def redirect(target, status=302, **headers):
    return {"status": status, "headers": {"Location": target, **headers}}


@cache
def faults():
    """For each path, its route and the cause that a run without a browser gives."""
    whole = {name: encode(LONG_PAGE) for name, encode in ENCODERS.items()}
    bomb = b"<h1>half</h1><!--" + b" " * (8 * SIZE_LIMIT)
    too_large = "larger than the limit"
    return {
        "/reset": (reset, "reset"),
        "/hang-up": (_raw(b""), "reset"),
        "/not-http": (_raw(b"SSH-2.0-nothing\r\n\r\n"), "not HTTP"),
        "/silence": (silence, "timed out"),
        "/drip": (forever(b" ", 0.05), "timed out"),
        "/endless": (forever(b" " * 65536), too_large),
        "/endless-error": (forever(b" " * 65536, status=404), too_large),
        "/dripping-error": (forever(b" ", 0.05, status=403), "timed out"),
        "/endless-headers": (_raw(b"HTTP/1.1 200 OK\r\n", b"X-More: " + b"x" * 8000 + b"\r\n"), "headers"),
        "/stated-huge": (_cut(b"<h1>half</h1>", Content_Length=1 << 40), too_large),
        "/cut-plain": (_cut(LONG_PAGE[:5000], Content_Length=len(LONG_PAGE)), "cut off"),
        "/cut-chunked": (_cut(b"1388\r\n" + LONG_PAGE[:5000] + b"\r\n", Transfer_Encoding="chunked"), "cut off"),
        "/reset-in-body": (_reset_in_body(Content_Length=len(LONG_PAGE)), "cut off"),
        "/reset-in-unmeasured-body": (_reset_in_body(), "cut off"),
        "/unasked-part": ({"status": 206, "body": "<h1>half</h1>"}, "206"),
        **{f"/cut-{name}": (encoded(name, body[: len(body) // 2]), "cut off") for name, body in whole.items()},
        **{f"/bomb-{name}": (encoded(name, encode(bomb)), too_large) for name, encode in ENCODERS.items()},
        "/not-gzip": (encoded("gzip", b"<h1>half</h1>"), "damaged"),
        "/loop": (redirect("/loop"), "too many redirects"),
        "/to-nowhere": ({"status": 302, "body": "<h1>half</h1>"}, "302"),
        "/to-bad-url": (redirect("http://[/"), "redirect"),
        "/to-file": (redirect("file:///"), "302"),
        "/error": ({"status": 500, "body": "<h1>half</h1>"}, "500"),
    }


def routes():
    return {path: route for path, (route, _) in faults().items()} | {"/first": "<h1>first</h1>", "/last": "<h1>last"}


def refusing_socket():
    """A port that is ours, and on which nothing listens."""
    held = socket.socket()
    held.bind(("127.0.0.1", 0))
    return held


def self_signed(folder):
    """A server's TLS context for 127.0.0.1. Its certificate is written to `certificate.pem`."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "loopback")])
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(days=1), now + timedelta(days=1))
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    (folder / "certificate.pem").write_bytes(certificate.public_bytes(pem))
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (folder / "key.pem").write_bytes(private)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "certificate.pem", folder / "key.pem")
    return context
