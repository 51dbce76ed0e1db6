"""The editor, driven in Chromium."""

import json
import os
import tomllib
from contextlib import ExitStack

import openpyxl
import pytest
from conftest import ROOT
from editing import MUGS, Person, chromium, framed, mug_shop, serving
from members import PASSWORD, Members, data
from playwright.sync_api import expect

pytestmark = [pytest.mark.browser, pytest.mark.xdist_group("editor")]

AXE = ROOT / "node_modules" / "axe-core" / "axe.min.js"
MUG_SPEC = "// Mugs\ncurl URL/list/1\nmugs: .mug\n  name: h2\n"


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def edit(browser, site, tmp_path, monkeypatch):
    """Opens the editor on an address or, if it has several lines, on a spec. URL stands for the site."""
    monkeypatch.chdir(tmp_path)
    site.routes = mug_shop()
    people = []

    def opened(target="", settings=None):
        target = target.replace("URL/", f"{site.url}/")
        if "\n" in target:
            (tmp_path / "mugs.pipet").write_text(target)
            target = "mugs.pipet"
        server = stack.enter_context(serving(target, {"RETRY_TIMES": 0, **(settings or {})}))
        page = stack.enter_context(browser.new_context(viewport={"width": 1280, "height": 800})).new_page()
        people.append(Person(page))
        page.goto(server.url)
        return people[-1]

    with ExitStack() as stack:
        yield opened
    assert [fault for person in people for fault in person.faults] == []


def assert_accessible(person):
    """In both themes. The site's own page is not ours to mend."""
    if not AXE.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("axe-core is missing; run npm install")
    page = person.page
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE.read_text("utf-8"))
    for scheme, only in (("light", {}), ("dark", {"runOnly": ["color-contrast"]})):
        page.emulate_media(color_scheme=scheme)
        found = page.evaluate("options => axe.run(document, {iframes: false, preload: false, ...options})", only)
        serious = [each for each in found["violations"] if each["impact"] in ("serious", "critical")]
        assert [(each["id"], each["nodes"][0]["html"], each["nodes"][0]["failureSummary"]) for each in serious] == []


def test_a_listing_becomes_a_spec_and_a_workbook_by_mouse_alone(edit, cli, tmp_path):
    person = edit("curl URL/list/1\ntitle: title\n")
    person.press("Rows")
    person.click(".mug .price")
    expect(person.guide).to_contain_text("3 rows")
    person.press("Done")
    person.page.locator("th button").first.click()
    person.press("Remove all others")
    person.click(".price", 1)
    person.press("Next page")
    person.click("a.next")
    expect(person.guide).to_contain_text("The next page works")
    assert person.column("price") == [str(mug["price"]) for mug in MUGS[:6]]
    person.press("Open a row’s link")
    person.click("h2 a")
    person.click("dd")
    assert person.column("origin") == ["Japan", "Wales", "Spain", *["comes with the run"] * 3]
    person.press("Save")
    expect(person.guide).to_contain_text("Saved as")
    person.press("Run")
    with person.page.expect_download() as download:
        person.page.get_by_role("link", name="Excel").click(timeout=90_000)
    download.value.save_as(tmp_path / download.value.suggested_filename)

    names, *rows = openpyxl.load_workbook(tmp_path / "mugs.xlsx").active.values
    assert [row[:3] for row in rows] == [(mug["name"], mug["price"], mug["origin"]) for mug in MUGS]
    assert cli("mugs.pipet", "--jsonl").records == [dict(zip(names, row, strict=True)) for row in rows]
    assert len(cli.read("mugs.pipet").splitlines()) == 7


def test_it_asks_for_an_address_and_opens_with_a_draft_that_is_marked(edit, site, cli):
    person = edit()
    person.page.get_by_role("textbox").fill(f"{site.url}/list/1")
    person.press("Open")
    assert person.column("price") == [str(mug["price"]) for mug in MUGS[:6]]
    assert {"Red mug", "$4.50", "Next"} <= set(person.marked())
    expect(person.page.get_by_role("table").get_by_role("row")).to_have_count(7)
    assert len(site.asked("/list/1")) == len(site.asked("/list/2")) == 1

    person.press("Watch…")
    person.page.get_by_role("dialog").get_by_role("button", name="Save").click()
    person.press("Add the job")
    expect(person.page.get_by_role("dialog")).to_contain_text("declarative watch.toml --forever")
    ((name, job),) = tomllib.loads(cli.read("watch.toml"))["jobs"].items()
    assert (cli.read(job["spec"]), job["every"]) == (person.text, "1d")
    assert cli("check", "watch.toml").status == 0, name


def test_nothing_serious_is_found_by_an_accessibility_checker(edit, site):
    person = edit()
    expect(person.page.get_by_role("textbox")).to_be_focused()
    assert_accessible(person)
    person.page.keyboard.type(f"{site.url}/list/1\n")
    person.column("price")
    person.type_line("size: h1 | cat\ngone: .gone\n")
    person.click(".price")
    expect(person.problems).to_contain_text("Run the command")
    assert_accessible(person)
    person.type_line("stock: .stock | @numbr")
    person.header("gone").click()
    assert_accessible(person)


def test_a_table_and_its_headers(edit, site):
    cells = "".join(f"<tr><td>Port {n}</td><td>2026-03-0{n}</td><td>{n}00</td></tr>" for n in range(1, 5))
    site.routes["/ports"] = framed(f"<table><thead><th>Name<th>Opened<th>Berths<tbody>{cells}</table>")
    person = edit("curl URL/ports\nports: tbody tr\n  name: column=Name\n")
    person.click("td", 5)
    assert person.column("berths") == ["100", "200", "300", "400"]
    assert "Name" not in "".join(person.marked())
    person.rename("berths", "moorings")
    person.header("moorings").click()
    person.press("Text")
    assert person.text.endswith("  moorings: column=Berths\n")
    person.header("name").click()
    person.press("Remove")
    assert person.text.endswith("ports: tbody tr\n  moorings: column=Berths\n")


def test_second_clicks_reject_and_add_and_buttons_adjust(edit, site):
    items = [f'<li class="item"><b>Tea {n}</b> <i>{n} g</i></li>' for n in range(4)]
    items.insert(2, '<li class="item advert"><b>Buy now</b> <i>cheap</i></li>')
    site.routes["/teas"] = framed(f"<h1>Teas</h1><ul>{''.join(items)}</ul>")
    person = edit("curl URL/teas\nteas: li\n  name: b\n")
    person.press("Rows")
    person.click("b")
    for _ in range(2):  # whichever the first choice has, the advert is both taken and left out
        was_taken = "Buy now" in person.column("name")
        person.point(".advert b")
        expect(person.page.locator("#pointer-label")).to_contain_text(
            "Leave this out" if was_taken else "Take this too"
        )
        person.click(".advert b")
        assert ("Buy now" in person.column("name")) is not was_taken
        person.point("h1")
    person.press("Done")
    person.click("i", 1)
    name = person.page.locator("th .name").last.text_content()
    person.press("Wider")
    expect(person.page.locator("tbody tr").first).to_contain_text("Tea 0 0 g")
    person.press("Narrower")
    person.press("Just this one value")
    expect(person.guide).to_contain_text("is added")
    assert len(set(person.column(name))) == 1


def test_a_json_api_is_a_tree_to_click_in(edit, site):
    for page in (1, 2):
        following = "/api/2" if page == 1 else None
        site.routes[f"/api/{page}"] = data({"mugs": MUGS[3 * page - 3 : 3 * page], "next": following})
    person = edit("curl URL/api/1\nmugs: mugs\n  name: name\n")
    person.click("[data-key=origin]", 1)
    person.press("Next page")
    person.click("[data-key=next]")
    expect(person.guide).to_contain_text("The next page works")
    assert person.column("origin") == [mug["origin"] for mug in MUGS[:6]]
    expect(person.shown.locator("[data-key=origin][data-declarative-mark]")).to_have_count(3)


def test_a_page_that_scripts_draw_is_read_in_a_browser_with_its_styles(edit, site):
    script = f"""<style id="css"></style><div id="app"></div>
    <script>css.sheet.insertRule(".cost {{ color: rgb(1, 2, 3) }}");
    app.innerHTML = {json.dumps(" ".join(mug["name"].split()[0] for mug in MUGS))}.split(" ")
      .map((name, n) => `<div class="card"><h3>${{name}} cup</h3><p class="cost">$${{n + 1}}.00</p></div>`)
      .join("")</script>"""
    site.routes["/app"] = f"<!doctype html><title>Cups</title>{script}"
    person = edit("URL/app")
    expect(person.page.locator("tbody tr")).to_have_count(len(MUGS))
    assert person.text.startswith("browser ")
    expect(person.shown.locator(".cost").first).to_have_css("color", "rgb(1, 2, 3)")


def test_a_login_waits_for_its_button_and_is_done_once(edit, site, monkeypatch):
    monkeypatch.setenv("PW", "")
    monkeypatch.delenv("PW")
    members = Members(site)
    person = edit(f"{members.login()}curl URL/list\nitems: .items li\n  number: a\n")
    person.page.get_by_role("button", name="Enter them…").click()
    person.page.get_by_label("PW").fill(PASSWORD)
    assert site.seen == []
    person.press("Continue")
    assert person.column("number") == ["0", "1", "2"]
    person.press("Open a row’s link")
    person.click(".items a")
    expect(person.problems).to_contain_text(f"{site.url}/item/0")
    assert not site.asked("/item/0")
    person.press("Open these links")
    person.click(".price")
    person.type_line("heading: h1")
    assert (person.column("price"), person.column("heading")) == (["0", "1", "2"], ["Items"] * 3)
    assert members.passwords == [PASSWORD]
    assert PASSWORD not in person.page.content()


def test_undo_and_redo_cover_clicks_and_typing(edit):
    person = edit(MUG_SPEC)
    person.column("name")
    first = person.text
    person.click(".maker")
    second = person.text
    assert second == f"{first}  maker: .maker\n"
    person.type_line("heading: h1")
    person.press("Undo")
    while person.text != second:
        person.press("Undo")
    person.press("Undo")
    assert (person.text, "Claywork" in person.marked()) == (first, False)
    person.press("Redo")
    assert (person.text, "Claywork" in person.marked()) == (second, True)


def test_a_typing_mistake_is_underlined_and_the_good_lines_stay(edit, site):
    person = edit(MUG_SPEC)
    person.column("name")
    person.type_line("  price: .price | @numbr")
    expect(person.page.locator("#lines .fault")).to_have_text("@numbr")
    expect(person.problems).to_contain_text("number")
    assert person.column("name") == ["Red mug", "Blue mug", "Green mug"]
    person.page.keyboard.press("Backspace")
    person.page.keyboard.type("er\nmaker: .makr")
    assert person.column("price") == ["4.5", "5.5", "6.5"]
    person.header("maker").click()
    expect(person.page.get_by_role("dialog")).to_contain_text("maker")
    expect(person.header("maker")).to_contain_text("0 of 3")
    assert len(site.asked("/list/1")) == 1


def test_the_keyboard_picks_too(edit):
    person = edit(MUG_SPEC)
    person.point("h1")
    person.page.mouse.move(0, 0)
    person.page.locator("#overlay").focus()
    for key in [*["ArrowDown"] * 4, "Enter"]:
        person.page.keyboard.press(key)
    assert person.column("price") == ["4.5", "5.5", "6.5"]


def test_a_site_that_is_down_is_said_to_be_and_can_be_tried_again(edit, site):
    good, site.routes["/list/1"] = site.routes["/list/1"], {"status": 503}
    person = edit(MUG_SPEC)
    expect(person.page.locator("#no-page")).to_contain_text("503")
    person.type_line("  maker: .maker")
    assert len(site.asked()) == 1
    site.routes["/list/1"] = good
    person.press("Try again")
    assert person.column("maker") == ["Kiln & Co", "Claywork", "North Pottery"]


def test_a_run_can_be_stopped_and_holds_nothing_up(edit, site):
    person = edit(MUG_SPEC + "> a.next\n")
    site.routes["/list/3"] = {"body": "", "delay": 600}
    expect(person.page.locator("tbody tr")).to_have_count(6)
    person.press("Run")
    expect(person.page.locator("#run-status")).to_contain_text("6 rows from 2 pages")
    person.click(".maker")
    assert len(person.column("maker")) == 6
    person.press("Stop")
    expect(person.page.locator("#run-status")).to_contain_text("Stopped")
    expect(person.page.get_by_role("button", name="Run")).to_be_enabled()
    expect(person.page.locator("#run-panel")).to_contain_text("The spec has changed since")
    with person.page.expect_download() as download:
        person.page.get_by_role("link", name="JSON").click()
    assert [each["name"] for each in json.loads(download.value.path().read_text())] == [m["name"] for m in MUGS[:6]]


def test_enter_alone_saves_over_no_other_spec(edit, site, cli):
    person = edit(MUG_SPEC)
    person.column("name")
    dialog, label = person.page.get_by_role("dialog"), person.page.locator("#file")
    cli.write("mugs.pipet", "// newer\n")
    person.press("Save")
    dialog.get_by_role("textbox").press("Enter")
    expect(label).to_have_text("mugs-2.pipet · saved")
    assert (cli.read("mugs.pipet"), cli.read("mugs-2.pipet")) == ("// newer\n", person.text)

    cli.write("mugs-2.pipet", "// newer\n")
    person.press("Save")
    dialog.get_by_role("checkbox").check()
    person.press("Replace it")
    expect(dialog).to_have_count(0)
    assert cli.read("mugs-2.pipet") == person.text

    person.page.locator("#address").fill(f"{site.url}/list/2")
    person.press("Open")
    expect(label).to_contain_text("not saved")
    person.press("Save")
    expect(dialog).to_contain_text("This is a new draft")


def test_a_spec_that_broke_is_offered_a_repair(edit, cli):
    cli.write("old.jsonl", "".join(json.dumps({"name": mug["name"], "by": mug["maker"]}) + "\n" for mug in MUGS[:3]))
    person = edit(MUG_SPEC + "  by: .brand\n")
    person.press("Repair…")
    person.press("Look for them")
    expect(person.page.locator("dialog ins")).to_contain_text("by: .maker")
    person.press("Change the spec")
    expect(person.header("by")).to_contain_text("3 of 3")


def test_the_shown_page_runs_nothing_asks_nobody_and_is_never_our_markup(edit, site, sites):
    other = sites()
    tag = "<img src=x onerror=document.title='ran'>"
    main = f"""<meta http-equiv="refresh" content="9; url={other.url}/refresh"><base href="{other.url}/">
    <link rel="prefetch" href="/prefetch"><link rel="icon" href="/icon"><script src="/script.js"></script>
    <script>parent.document.title = "ran"</script><iframe src="/frame" srcdoc="<img src=/inner>"></iframe>
    <object data="/object"></object><embed src="/embed"><video src="/video" poster="/poster" autoplay></video>
    <svg onload="parent.document.title='ran'"></svg><form><input id="appendChild"><input name="parentNode"></form>
    <img name="elementsFromPoint" src="data:," data-src="/lazy.png" onerror="parent.document.title='ran'">
    <noscript><p>No scripts</p></noscript><b><p class="note">{tag.replace("<", "&lt;")}</b></p>
    <div id="cookies"><span>We use cookies</span></div><p hidden class="late">Revealed</p>"""
    site.routes["/wild"] = framed(main).replace("/shop.css", f"{site.url}/shop.css")
    person = edit("curl URL/wild\nheading: header\n")
    asked = []
    person.page.on("request", lambda request: asked.append(request.url))
    person.click(".note b")
    assert tag in person.page.locator("tbody td").all_text_contents()
    expect(person.shown.locator("img[src*=asset]")).to_have_count(1)
    assert person.page.locator("img[onerror]").count() == 0
    assert "ran" not in person.page.title()
    assert {each["path"] for each in other.seen} <= {"/lazy.png"}
    assert [url for url in asked if not url.startswith(person.page.url)] == []

    person.press("Hide this")
    person.point("#cookies span")
    person.page.mouse.down()
    person.page.mouse.up()
    expect(person.shown.locator("#cookies")).to_be_hidden()
    person.press("No styles")
    expect(person.shown.locator(".late")).to_be_visible()
