"""Each stated limit gives a clear refusal, under a cap on memory and processor time, and has a setting."""

import json
import zlib

import badsite
import pytest
from badsite import arguments, complaint, settings, titles
from processes import capped

MIB = 1 << 20
CURL = "curl {{url}}"


def refusal(cli, site, name, text, *options):
    address = ["--url", site.url] if name.endswith("pattern") else ["--var", f"url={site.url}/"]
    done = cli(cli.write(name, text), *address, *options, **capped())
    assert (done.status, done.out, site.seen) == (2, "", []), done
    assert len(done.err) < 100_000
    return done.err


def test_a_response_of_64_mib(site, cli):
    packer = zlib.compressobj(wbits=31)
    frame = packer.compress(b" " * (16 * MIB)) + packer.flush()
    site.routes = {
        "/gzip": badsite.encoded("gzip", frame * 256),
        "/zstd": badsite.encoded("zstd", badsite.ENCODERS["zstd"](b" " * (16 * MIB)) * 256),
        "/br": badsite.encoded("br", badsite.ENCODERS["br"](b" " * (65 * MIB))),
        "/endless": badsite.forever(b" " * MIB),
        "/large": {"body": "<h1>large</h1>" + " " * (8 * MIB), "gzip": True},
    }
    urls = [site.url + path for path in site.routes]
    done = cli(*arguments(cli, "pipet", urls), **capped())

    assert (done.status, titles(done)) == (1, ["large"])
    assert all("limit of 67,108,864 bytes (DOWNLOAD_MAXSIZE)" in complaint(done, url) for url in urls[:-1]), done


def test_a_spec_of_4_mib(site, cli):
    text = f"{CURL}\nh1\n//".ljust(4 * MIB + 1)
    assert "DECLARATIVE_MAX_SPEC_SIZE" in refusal(cli, site, "s.pipet", text)
    site.routes = {"/": "<h1>page"}
    assert cli("s.pipet", f"--var=url={site.url}/", *settings(DECLARATIVE_MAX_SPEC_SIZE=5 * MIB)).out == "page\n"


def test_a_spec_that_never_ends(cli):
    with open("/dev/zero", "rb") as zeros:
        done = cli.start("-", stdin=zeros, **capped())
    assert b"DECLARATIVE_MAX_SPEC_SIZE" in done.communicate(timeout=60)[1]
    assert done.returncode == 2


def nested(language, depth):
    if language == "pipet":
        return "s.pipet", "\n".join([CURL, *(" " * level + "b" for level in range(depth))])
    if language == "pattern":
        return "s.pattern", "<b>" * depth + "${a}" + "</b>" * depth
    if language == "colibri":
        return "s.json", '{"URL": "{{url}}"' + ', "Selectors": {"a": {"Expr": "."' * depth + "}}" * depth + "}"
    if language == "web-parser":
        return "s.json", '[{"url": "{{url}}"' + ', "elements": [{"tag": "b", "limit": 1' * depth + "}]" * depth + "}]"
    return "s.yaml", "interactions: [" + "{do_many: a, for: 1, interactions: [" * depth + "]}" * depth + "]"


@pytest.mark.parametrize("language", ["pipet", "pattern", "colibri", "web-parser", "plan"])
def test_64_levels_of_nesting(language, site, cli):
    assert "DECLARATIVE_MAX_DEPTH" in refusal(cli, site, *nested(language, 2000))
    assert "DECLARATIVE_MAX_DEPTH" in refusal(cli, site, *nested(language, 20), *settings(DECLARATIVE_MAX_DEPTH=10))
    site.routes = {"/": "<b>" * 64 + "deep"}
    name = cli.write(*nested(language, 64))
    if language == "plan":
        assert cli("check", name).status == 0
        return
    if language == "pipet":  # whose children see their parent too, so that one name would match without end
        cli.write(name, "\n".join([CURL, *(" " * level + "body > b" for level in range(64))]))
    address = ["--url", site.url] if language == "pattern" else ["--var", f"url={site.url}/"]
    done = cli(name, *address, "--json", "-O", "out.xml", **capped())
    assert (done.status, "deep" in done.out) == (0, True), done


def test_a_million_start_urls(site, cli):
    cli.write("values", "\n".join(map(str, range(1001))))
    lists = ["--var=a=@values", "--var=b=@values"]
    for tail in ("[0-1000000]", "[1-999999999999999999]" * 20, "{{a}}/{{b}}", f"[1-600000]\n\n{CURL}[1-600000]"):
        assert "1,000,000 start URLs (DECLARATIVE_MAX_START_URLS)" in refusal(cli, site, "s.pipet", CURL + tail, *lists)
    assert "2 start URLs" in refusal(cli, site, "s.pipet", f"{CURL}[1-3]", *settings(DECLARATIVE_MAX_START_URLS=2))


def test_a_million_start_urls_are_not_held_in_memory(site, cli):
    site.routes = {"/": "<h1>page"}
    spec = cli.write("s.pipet", f"curl {site.url}/?[1-1000000]\ntitle: h1\n")
    process = cli.start(spec, "--jsonl", **capped(400 * MIB))
    assert json.loads(process.stdout.readline())["_url"] == f"{site.url}/?1"


def test_waits_for_retry_after_add_up(site, cli):
    site.routes = {
        "/": {"status": 429, "headers": {"Retry-After": "1"}},
        "/long": {"status": 429, "headers": {"Retry-After": "601"}},
    }
    done = cli(*arguments(cli, "pipet", [f"{site.url}/"]), *settings(DECLARATIVE_MAX_RETRY_AFTER=2.5, RETRY_TIMES=100))
    assert (done.status, len(site.seen)) == (1, 3)
    assert "DECLARATIVE_MAX_RETRY_AFTER" in complaint(done, site.url)
    assert "passes the 600 s" in cli(*arguments(cli, "pipet", [f"{site.url}/long"]), **capped()).err


def test_the_time_of_an_on_change_command(site, cli):
    site.routes = {"/": ["<h1>old", "<h1>new"]}
    options = [
        *arguments(cli, "pipet", [f"{site.url}/"]),
        "-c",
        "sleep 600",
        *settings(DECLARATIVE_COMMAND_TIMEOUT=0.3),
    ]
    cli(*options)
    done = cli(*options, **capped())
    assert (done.status, "DECLARATIVE_COMMAND_TIMEOUT" in done.err) == (1, True)


@pytest.mark.parametrize("value", ["many", "-1", "nan", "inf"])
def test_a_limit_is_a_finite_number_and_not_negative(value, site, cli):
    told = refusal(cli, site, "s.pipet", CURL, *settings(DECLARATIVE_COMMAND_TIMEOUT=value))
    assert "DECLARATIVE_COMMAND_TIMEOUT must be a number" in told


def filled(start, piece, end=""):
    """Just under 4 MiB."""
    return start + piece * ((4 * MIB - 1000) // len(piece)) + end


SCRAPE = "interactions: [{do_once: scrape_page, inputs: {selectors: a, data_to_get: ["
# Each took time that grew with the square of its size, or printed without bound.
HOSTILE = {
    "short options": lambda: ("s.pipet", filled(f"{CURL} -", "s", "Z")),
    "escapes in a URL": lambda: (
        "s.pipet",
        filled("curl '{{url}}", "aaaaaaaa\\[", "[2-1]'"),
    ),
    "globs": lambda: ("s.pipet", filled(CURL, "[1-999999999]")),
    "a long query": lambda: ("s.pipet", filled(f"{CURL}\n", ":matches(a)")),
    "bad lines": lambda: ("s.pipet", filled("", "crl\n\n")),
    "a long expression": lambda: ("s.pattern", filled("<a>${/", "[", "/}</a>")),
    "an alias of a long text": lambda: ("s.yaml", f"a: &a {'x' * MIB}\ninteractions: [{'*a,' * 100_000}]"),
    "unknown keys": lambda: ("s.yaml", "interactions: [1]\n" + "".join(f"key{n}: 1\n" for n in range(50_000))),
    "a number in base 60": lambda: ("s.yaml", filled("interactions: 1", ":1")),
    "unknown sources": lambda: (
        "s.yaml",
        SCRAPE + "".join(f"{{field_alias: a{n}, kind: generated, source_field: b}}," for n in range(20_000)) + "]}}]",
    ),
}


@pytest.mark.parametrize("name", HOSTILE)
def test_a_large_hostile_spec_is_refused(name, site, cli):
    file, text = HOSTILE[name]()
    assert refusal(cli, site, file, text).startswith(f"{file}:")
