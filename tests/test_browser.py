"""Rendered pages, steps, clicks and scrolls on sites that behave as real ones do."""

import base64
import json
from urllib.parse import parse_qs

import badsite
import pytest
from badsite import settings

pytestmark = pytest.mark.browser

# Two pixels wide, unlike the stand-in for a skipped picture.
PICTURE = {
    "type": "image/gif",
    "body": base64.b64decode("R0lGODlhAgABAIAAAAAAAP///yH5BAEAAAAALAAAAAACAAEAAAICRAoAOw=="),
}
MORE = """<ul id=list><li><b>1</b></ul><button id=more>More</button><script>
let page = 1;
more.onclick = async () => {
  const reply = await fetch(location.pathname + "/rows?page=" + ++page);
  if (reply.ok) list.innerHTML += await reply.text();
};
</script>"""


@pytest.fixture
def run(cli, browser_options):
    def run(spec, *options, name="s.pipet", **env):
        return cli(cli.write(name, spec), "--jsonl", *browser_options, *options, env=env)

    return run


def values(done, key):
    return [record[key] for record in done.records if key in record]


def data(value, **more):
    return {"type": "application/json", "body": json.dumps(value), **more}


def test_pictures_are_skipped_unless_the_page_looks_at_them(site, run):
    site.routes = {
        "/plain": "<img src=/skipped.gif><body onload=\"document.body.innerHTML += '<b>loaded</b>'\">",
        "/handler": "<b>whole</b><img src=/missing.gif onerror=\"document.querySelector('b').innerText = 'broken'\">",
        "/size": "<img id=i src=/a.gif><script>onload = () => document.write(`<b>${i.naturalWidth}</b>`)</script>",
        "/skipped.gif": PICTURE,
        "/a.gif": PICTURE,
    }
    done = run("\n".join(f"browser {site.url}/{path}\ntext: b\n" for path in ("plain", "handler", "size")))
    assert (done.status, values(done, "text")) == (0, ["loaded", "broken", "2"]), done
    assert site.asked("/skipped.gif") == []
    assert len(site.asked("/handler")) == 1


def test_a_reused_tab_keeps_nothing_of_another_run(site, run):
    script = """<script>
    document.write(`<b>${[localStorage.a, sessionStorage.a, window.name, document.cookie].join("")}.</b>`);
    localStorage.a = window.name = "left"; document.cookie = "a=left";
    addEventListener("pagehide", () => sessionStorage.a = "left");
    </script>"""
    cached = {"Cache-Control": "private, max-age=600"}
    site.routes = {
        "/": script,
        "/region": lambda handler: badsite.redirect("/price", **{"Set-Cookie": f"region={handler.path[-1]}"}),
        "/price": lambda handler: {"body": f"<b>{handler.headers['Cookie']}</b>", "headers": cached},
    }
    spec = f"browser {site.url}/?[1-3]\ntext: b\n\nbrowser {site.url}/region?[1-2]\ntext: b\n"
    done = run(spec, *settings(CONCURRENT_REQUESTS_PER_DOMAIN=1))
    assert values(done, "text") == [".", ".", ".", "region=1", "region=2"], done


def test_a_page_is_read_when_its_own_requests_are_over(site, run):
    site.routes = {
        "/": {
            "body": """<ul id=list><li><b>1</b></ul><price-tag id=tag>12</price-tag><script>
            tag.attachShadow({mode: "open"}).innerHTML = "<i><slot></slot> kr</i>";
            const add = async (n) => list.innerHTML += await (await fetch("/row?" + n)).text();
            add(2).then(() => add(3));
            </script>""",
            "headers": {"X-Edition": "noon"},
        },
        "/row": lambda handler: {"body": f"<li><b>{handler.path[-1]}</b>", "delay": 0.3},
    }
    spec = f"browser {site.url}/\nall[]: li b\nprice: i\nedition: header=X-Edition\n"
    (record,) = run(spec, *settings(USER_AGENT="tester/1")).records
    assert (record["all"], record["price"], record["edition"]) == (["1", "2", "3"], "12 kr", "noon")
    assert {request["headers"]["user-agent"] for request in site.seen} == {"tester/1"}


def test_a_placeholder_that_a_timer_replaces_is_not_read(site, run):
    site.routes = {
        "/": "<b id=b>wait</b><script>setTimeout(() => b.innerText = 'drawn', 450)</script>",
        "/more": """<ul id=list><li><b>1</b></ul><button onclick="this.remove(); list.innerHTML += '<li><b id=b>wait';
          setTimeout(() => b.innerText = 2, 400)">More</button>""",
    }
    done = run(f"browser {site.url}/\nn: b\n\nbrowser {site.url}/more\nrows: li\n  n: b\n> click button\n")
    assert (done.status, values(done, "n")) == (0, ["drawn", "1", "2"]), done


def test_a_crawl_in_the_browser_follows_no_redirect_that_it_would_skip(site, run):
    site.routes = {
        "/": "<h1>home</h1><a href=/bye>bye</a><a href=/old>old</a>",
        "/bye": badsite.redirect("/logout"),
        "/old": badsite.redirect("/new"),
        "/new": "<h1>new</h1>",
    }
    done = run(f"crawl {site.url}/\ntitle: h1\n", "--browser")
    assert (done.status, values(done, "title"), site.asked("/logout")) == (0, ["home", "new"], []), done


def test_the_browser_follows_the_proxy_of_the_environment(sites, cli):
    site = sites()
    proxy = sites({f"{site.url}/": "<h1>by proxy</h1>"})
    done = cli(cli.write("s.pipet", f"browser {site.url}/\nh1\n"), env={"ALL_PROXY": proxy.url, "no_proxy": ""})
    assert (done.out.strip(), site.seen) == ("by proxy", [])


FORM = """<form action=/find method=post target=_blank><input type=hidden name=token value=t>
<label>Your town <input name=town></label>
<select id=size name=s style="display:none"><option value=1>Small<option value=2>Large</select>
<label><input type=radio name=day value=sa>Saturday</label><label><input type=radio name=day value=su>Sunday</label>
<input type=checkbox name=pets checked><button name=go value=1>Find</button></form>"""


def test_filling_in_a_form(site, run):
    site.routes = {"/": FORM, "/find": "<dl><dt>Map<dd onclick=location=`/map`>open</dl>", "/map": "<h1>found</h1>"}
    steps = "fill 'Your town' Åbo\nfill size Large\nfill day Sunday\nfill pets off\nsubmit\nwait dl\nclick label=Map\n"
    done = run(f"browser {site.url}/\n{steps}title: h1\n")
    assert (done.status, values(done, "title")) == (0, ["found"]), done
    sent = parse_qs(site.asked("/find")[0]["body"])
    assert sent == {"token": ["t"], "town": ["Åbo"], "s": ["2"], "day": ["su"], "go": ["1"]}


def test_a_step_that_cannot_be_done_says_what_there_is(site, run):
    site.routes = {"/": FORM, "/strict": "<form><input name=mail required><button>Go</button></form>"}
    steps = {"/?1": "fill twon x", "/?2": "fill size Huge", "/strict": "submit", "/?3": "capture *.json"}
    done = run("\n".join(f"browser {site.url}{path}\n{step}\ntitle: h1\n" for path, step in steps.items()))
    assert (done.status, done.records) == (1, [])
    told = {line: text for text in done.err.split("\n") for line in (2, 6, 10, 14) if f"s.pipet:{line}:" in text}
    assert 'town ("Your town")' in told[2]
    assert '2 ("Large")' in told[6]
    assert "mail" in told[10]
    assert "no reply fits" in told[14]


def test_a_secret_stays_on_its_site(sites, run):
    other = sites({"/": "<input name=pw type=password>"})
    form = "<form method=post action={}><input name=pw type=password><button {}>Go</button></form>"
    site = sites(
        {
            "/form": form.format(other.url, ""),
            "/button": form.format("/", f"formaction={other.url}"),
            "/relay": form.format("/onward", ""),
            "/onward": badsite.redirect(other.url, 307),
            "/moved": badsite.redirect(other.url),
        }
    )
    spec = f"browser {site.url}/{{form,button,relay,moved}}\nfill pw {{{{env.PW}}}}\nsubmit\ntitle: h1\n"
    done = run(spec, PW="hush & hush")
    assert (done.status, done.err.count("a secret would go to")) == (1, 4), done
    assert "hush" not in str(other.seen) + done.err


def test_a_login_hands_on_its_cookies_and_storage(site, run):
    site.routes = {
        "/in": """<input type=password id=pw onkeydown="if (event.key == 'Enter') {
          localStorage.token = 'local'; sessionStorage.token = 'session';
          document.cookie = 'id=cookie'; pw.remove() }">""",
        "/": "<script>document.write(`<b>${localStorage.token} ${sessionStorage.token} ${document.cookie}`)</script>",
    }
    spec = f"login browser {site.url}/in\nfill pw typed-here\nsubmit\n\nbrowser {site.url}/?[1-2]\ntext: b\n"
    done = run(spec, *settings(CONCURRENT_REQUESTS_PER_DOMAIN=1))
    assert (done.status, values(done, "text")) == (0, ["local session id=cookie"] * 2), done


def test_steps_that_meet_the_login_renew_the_session(site, run):
    site.routes = {
        "/in": "<form method=post action=/check><input type=password name=pw><button>Go</button></form>",
        "/check": {"body": "<p>Welcome", "headers": {"Set-Cookie": "id=1"}},
        "/list": [badsite.redirect("/in"), "<h1>listed</h1>"],
    }
    done = run(f"login browser {site.url}/in\nfill pw typed-here\nsubmit\n\nbrowser {site.url}/list\nwait h1\nn: h1\n")
    assert (done.status, values(done, "n"), len(site.asked("/check"))) == (0, ["listed"], 2), done


def test_load_more_ends_only_for_a_good_reason(site, run):
    """One list ends on a click that brings nothing, in spite of a poll and a broken counter. The others break."""
    noise = "<script>fetch('/beat'); setInterval(() => fetch('/beat'), 700)</script>"
    site.routes = {
        "/good": MORE + noise,
        "/beat": {"status": 500},
        "/good/rows?page=2": {"body": "<li><b>2</b>", "delay": 1.3},
        "/good/rows": "",
        "/bad": MORE,
        "/bad/rows": {"status": 503},
        "/shut": MORE,
        "/shut/rows": {"status": 403},
    }
    done = run(f"browser {site.url}/{{good,bad,shut}}\nrows: li\n  n: b\n> click #more\n")
    assert (done.status, values(done, "n")) == (1, ["1", "2", "1", "1"]), done
    assert "s.pipet:4" in done.err
    assert "/bad/rows?page=2: 503" in done.err
    assert "/shut/rows?page=2: 403" in done.err
    assert "/good" not in done.err


def test_scrolling_a_pane_and_capturing_its_replies(site, run):
    site.routes = {
        "/": """<div id=pane style="height:400px;overflow:auto"></div><script>
        function Map() {}
        let page = 0, busy = false;
        async function more() {
          if (busy || page == 3 || pane.scrollTop + 500 < pane.scrollHeight) return;
          busy = true;
          for (const {n} of await (await fetch("/api?page=" + ++page)).json())
            pane.insertAdjacentHTML("beforeend", `<p style="height:700px;margin:0"><b>${n}</b></p>`);
          busy = false;
        }
        pane.onscroll = more; more();
        </script>""",
        "/api": lambda handler: data([{"n": handler.path[-1]}], delay=0.1),
    }
    spec = f"browser {site.url}/\nrows: p\n  n: b\n> scroll\n\n"
    spec += f"browser {site.url}/\ncapture '*/api?page=*'\nrows: @this\n  sent: n\n> scroll\n"
    done = run(spec)
    assert (done.status, values(done, "n"), values(done, "sent")) == (0, ["1", "2", "3"], ["1", "2", "3"]), done


def test_a_plan_waits_for_a_slow_load_more_and_fails_on_a_broken_one(site, run):
    site.routes = {
        "/slow": MORE,
        "/slow/rows?page=2": {"body": "<li><b>2</b>", "delay": 1.5},
        "/slow/rows": "",
        "/bad": MORE,
        "/bad/rows": {"status": 429},
    }
    plan = f"""
    concurrency_field: list
    interactions:
      - {{do_once: visit_page, inputs: {{url: "{site.url}/{{list}}"}}}}
      - do_until: no_more
        condition: {{elements_selector: li}}
        interactions: [{{do_once: click, inputs: {{selectors: button}}}}]
      - {{do_once: scrape_page, inputs: {{selectors: li, data_to_get: [{{field_alias: n, kind: text}}]}}}}
    """
    done = run(plan, "--var", "list=slow", "--var", "list=bad", name="p.yaml")
    assert (done.status, values(done, "n")) == (1, ["1", "2"]), done
    assert "p.yaml:7" in done.err
    assert "429" in done.err


def test_a_plan_types_a_value_of_the_environment_as_a_secret(site, run):
    site.routes = {"/": "<form action=/in><input name=key></form>", "/in": {"status": 403}}
    plan = f"""
    interactions:
      - {{do_once: visit_page, inputs: {{url: "{site.url}/"}}}}
      - {{do_once: type_text, inputs: {{selectors: input, text: "{{{{env.KEY}}}}"}}}}
      - {{do_once: use_keyboard, inputs: {{keys: Enter, delay: 0}}}}
    """
    done = run(plan, name="p.yaml", KEY="hush-1234")
    assert len(site.asked("/in?key=hush-1234")) == 1
    assert "/in?key={{env.KEY}}: 403" in done.err
    assert "KEY" in run(plan, "--sandbox", name="p.yaml", KEY="hush-1234").err
