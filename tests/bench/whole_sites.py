#!/usr/bin/env python3
"""Whole sites: a crawl of Python's manual beside wget's, big crawls and sitemaps at two sizes, and a big download.

The manual is Debian's python3.11-doc. Times are the command's CPU time. The status is 1 if a bound is missed.
"""

import argparse
import asyncio
import json
import re
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import psutil
from compare import serve

MANUAL = Path("/usr/share/doc/python3.11/html")
MIB = 1024 * 1024
SITEMAP_ENTRIES = 50_000
LINKS_ON_A_PAGE = 10
PAGE = (
    '<!doctype html><title>Shop</title><link rel="stylesheet" href="/shop.css"><nav><a href="/p/0">Home</a>'
    '<a href="/p/1">Rope</a><a href="/p/2">Paint</a></nav><main><h1>Item {number}</h1><b>{number}.50</b>{links}</main>'
)


def measure(folder, spec, *arguments):
    """Run a spec, and give its CPU seconds and its peak of memory in MiB."""
    (folder / "s.pipet").write_text(spec)
    process = psutil.Popen(["declarative", "s.pipet", *arguments], cwd=folder, stdout=subprocess.DEVNULL)
    seconds = peak = 0
    while True:
        seconds = sum(process.cpu_times()[:2])
        peak = max(peak, process.memory_info().rss)
        try:
            assert process.wait(0.02) == 0
        except psutil.TimeoutExpired:
            continue
        return seconds, peak / MIB


def records(folder):
    return [json.loads(line) for line in (folder / "out.jsonl").read_bytes().splitlines()]


def made_up_page(path, site, count):
    """The media type and the body at a path of a shop whose pages form a tree."""
    if found := re.fullmatch(r"/p/(\d+)", path):
        first = int(found[1]) * LINKS_ON_A_PAGE + 1
        links = "".join(f'<a href="/p/{n}">{n}</a>' for n in range(first, min(first + LINKS_ON_A_PAGE, count)))
        return "text/html", PAGE.format(number=found[1], links=links)
    if found := re.fullmatch(r"/map/(\d+)", path):
        numbers = range(int(found[1]), min(int(found[1]) + SITEMAP_ENTRIES, count))
        entries = "".join(f"<url><loc>{site}/p/{n}</loc><lastmod>2024-05-01</lastmod></url>" for n in numbers)
        return "application/xml", f"<urlset>{entries}</urlset>"
    if path == "/robots.txt":
        return "text/plain", "".join(f"Sitemap: {site}/map/{n}\n" for n in range(0, count, SITEMAP_ENTRIES))
    return "text/html", '<a href="/big.bin">The file</a>'


def serve_shop(count):
    """Serve so many pages, and a file of 1 GiB, until this process ends. Gives the site's URL."""

    def head(kind, length):
        return f"HTTP/1.1 200 OK\r\nContent-Type: {kind}\r\nContent-Length: {length}\r\n\r\n".encode()

    async def talk(reader, writer):
        try:
            while True:
                path = (await reader.readuntil(b"\r\n\r\n")).split()[1].decode()
                if path == "/big.bin":
                    writer.write(head("application/octet-stream", 1024 * MIB))
                    for _ in range(1024):
                        writer.write(bytes(MIB))
                        await writer.drain()
                else:
                    kind, body = made_up_page(path, site, count)
                    writer.write(head(kind, len(body)) + body.encode())
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()

    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(asyncio.start_server(talk, "127.0.0.1", 0))
    site = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return site


def pages_of_wget(start, folder):
    command = ["wget", "--spider", "-r", "-l", "inf", "-nv", "--no-proxy", start]
    log = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False).stderr
    return set(re.findall(r"URL: ?(\S+\.html) ", log))


def manual(folder, _):
    start = f"http://{serve(MANUAL, 0)}/index.html"
    outputs = []
    for _ in range(2):
        seconds, peak = measure(folder, f"crawl {start}\ntitle: title\ntext: body\n", "-O", "out.jsonl")
        outputs.append((folder / "out.jsonl").read_bytes())
    urls, others = [record["_url"] for record in records(folder)], pages_of_wget(start, folder)
    is_same = outputs[0] == outputs[1]
    print(f"manual: {len(urls)} pages in {seconds:.1f} s and {peak:.0f} MiB; the same bytes twice: {is_same}")
    print(f"  wget finds {len(others)}; in one set only: {sorted(others ^ set(urls))}")
    return is_same and sorted(urls) == sorted(others)


def two_sizes(folder, pages, first_line):
    times = []
    for count in (pages // 10, pages):
        spec = f"{first_line.format(serve_shop(count))}\nname: h1\nprice: b | @number\n"
        seconds, peak = measure(folder, spec, "-O", "out.jsonl")
        assert [record["name"] for record in records(folder)] == [f"Item {number}" for number in range(count)]
        print(f"{first_line.split()[0]} of {count:,} pages: {seconds:.1f} s, {peak:.0f} MiB", flush=True)
        times.append(seconds)
    print(f"  ten times the pages take {times[1] / times[0]:.1f} times as long")
    return peak < 200


def crawl(folder, pages):
    return two_sizes(folder, pages, "crawl {}/p/0")


def sitemap(folder, pages):
    return two_sizes(folder, pages, "sitemap {}/")


def download(folder, _):
    seconds, peak = measure(folder, f"curl {serve_shop(0)}/\nfile: a | @download files\n")
    assert (folder / "files" / "big.bin").stat().st_size == 1024 * MIB
    print(f"download of 1 GiB: {seconds:.1f} s, {peak:.0f} MiB")
    return peak < 150


def main():
    parts = {part.__name__: part for part in (manual, crawl, sitemap, download)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--pages", type=int, default=100_000)
    options = parser.parse_args()
    missed = []
    for name in options.parts:
        with tempfile.TemporaryDirectory() as folder:
            if not parts[name](Path(folder), options.pages):
                missed.append(name)
    sys.exit(f"missed: {', '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
