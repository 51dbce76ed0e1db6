"""The cases in conformance/, each through the real command. conformance/README.md gives their format."""

import json
from itertools import pairwise
from pathlib import Path

import pytest
import yaml

PLACEHOLDER = "127.0.0.1:8765"
CHECKS = {"json", "jsonl", "text", "fails", "warns", "writes", "requests"}


def cases():
    for path in sorted(Path(__file__).with_name("conformance").glob("*.yaml")):
        for case in yaml.load(path.read_text("utf-8"), yaml.CSafeLoader):
            needs_browser = path.stem in ("plan", "pipet-browser") or case["name"] == "rendered-pages"
            yield pytest.param(case, id=f"{path.stem}/{case['name']}", marks=[pytest.mark.browser] * needs_browser)


def canonical(value):
    """JSON in which 1 equals 1.0, but neither equals true or "1"."""
    plain = json.loads(json.dumps(value), parse_float=lambda text: int(n) if (n := float(text)).is_integer() else n)
    return json.dumps(plain, sort_keys=True, ensure_ascii=False)


def is_like(wanted, request):
    same_headers = all(request["headers"].get(k.lower()) == v for k, v in wanted.get("headers", {}).items())
    return same_headers and all(request[key] == wanted[key] for key in ("method", "path", "body") if key in wanted)


@pytest.mark.parametrize("case", list(cases()))
def test_case(case, site, cli):
    assert CHECKS & case.keys()
    case = json.loads(json.dumps(case).replace(PLACEHOLDER, site.address))
    site.routes = case.get("site", {})
    for name, text in case.get("files", {}).items():
        cli.write(name, text)
    for args in [*case.get("before", []), case["args"]]:
        done = cli(*args, stdin=case.get("stdin", ""), env=case.get("env"))

    assert bool(done.status) == ("fails" in case), done
    words = case.get("fails", case.get("warns", []))
    for word in [words] if isinstance(words, str) else words:
        assert word.lower() in done.err.lower()
    if "json" in case:
        assert canonical(done.json) == canonical(case["json"])
    if "jsonl" in case:
        assert canonical(done.records) == canonical(case["jsonl"])
    if "text" in case:
        assert done.out.rstrip("\n") == case["text"].rstrip("\n")
    for name, text in case.get("writes", {}).items():
        written = cli.read(name).rstrip("\n") if (cli.folder / name).exists() else None
        assert written == (text and text.rstrip("\n"))
    for wanted in case.get("requests", []):
        times = [request["at"] for request in site.seen if is_like(wanted, request)]
        assert len(times) == wanted["count"] if "count" in wanted else times, (wanted, site.seen)
        assert all(later - earlier >= wanted.get("apart", 0) for earlier, later in pairwise(times) if "apart" in wanted)
