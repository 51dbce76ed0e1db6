# More rules of YAML plans and rendered pages, which need Chromium.

- name: type-text-in-a-chosen-plan
  about: --plan picks one of several, type_text fills a field, and filters are functions too.
  basis: ours
  files:
    p.yaml: |
      other: {interactions: []}
      find:
        interactions:
          - {do_once: visit_page, inputs: {url: "http://127.0.0.1:8765/"}}
          - {do_once: type_text, inputs: {selectors: input, text: "{q} & co"}}
          - {do_once: click, inputs: {selectors: button}}
          - do_once: scrape_page
            inputs:
              selectors: p
              data_to_get:
                - {field_alias: price, kind: text, relocate: b, processing: [{function: number}]}
                - {field_alias: link, kind: attribute, name: href, relocate: a, processing: [{function: url}]}
  site:
    /: <form action=/find><input name=q><button>Go</button></form>
    "/find?q=th%C3%A9+%26+co": {body: "<html lang=de><p><b>1.200 €</b><a href=x>x</a>", delay: 0.5}
  args: [--plan, find, --var, q=thé, --jsonl, p.yaml]
  jsonl: [{price: 1200, link: "http://127.0.0.1:8765/x", _url: "http://127.0.0.1:8765/find?q=th%C3%A9+%26+co"}]

- name: a-click-to-an-error-page-skips-the-pass
  about: A navigation that a click starts is checked too, and the next pass goes on.
  basis: ours
  files:
    p.yaml: |
      interactions:
        - do_many: id
          for_each: [gone, a]
          interactions:
            - {do_once: visit_page, inputs: {url: "http://127.0.0.1:8765/"}}
            - {do_once: click, inputs: {selectors: "#{id}"}}
            - {do_once: scrape_page, inputs: {selectors: p, data_to_get: [{field_alias: t, kind: text}]}}
  site:
    /: <a id=gone href=/gone>x</a><a id=a href=/old>y</a>
    /gone: {status: 404, body: <p>Sorry}
    /old: {status: 302, headers: {Location: /a}}
    /a: {body: <p>A, delay: 0.3}
  args: [p.yaml]
  json: [{t: A, id: a}]
  fails: [/gone, "404"]

- name: an-endless-loop-fails
  about: A loop whose test never turns true ends as a failure, with its records.
  basis: ours
  files:
    p.yaml: |
      interactions:
        - {do_once: visit_page, inputs: {url: "http://127.0.0.1:8765/"}}
        - do_until: count
          condition: {elements_selector: p, value: 2}
          interactions: [{do_once: scrape_page, inputs: {selectors: p, data_to_get: [{field_alias: t, kind: text}]}}]
  site: {/: <p>one}
  args: [--set, DECLARATIVE_MAX_PASSES=20, p.yaml]
  json: [{t: one}]
  fails: ["p.yaml:3", 20 passes]

- name: runs-have-their-own-cookies
  about: Each value of concurrency_field gets a fresh tab, a failed run does not stop the others, and CSV has every key.
  basis: ours
  files:
    p.yaml: |
      concurrency_field: id
      interactions:
        - {do_once: visit_page, inputs: {url: "http://127.0.0.1:8765/{id}"}}
        - {do_once: scrape_page, inputs: {selectors: p, data_to_get: [{field_alias: t, kind: text}]}}
        - {do_once: scrape_page, inputs: {selectors: b, include_order: true, data_to_get: [{field_alias: u, kind: text}]}}
  site:
    /a: {body: <p>a</p><b>x</b>, headers: {Set-Cookie: id=1}}
    /b: {body: <p>b</p><script>document.write(document.cookie)</script><b>x</b>, delay: 0.5}
  args: [--var, id=a, --var, id=gone, --var, id=b, -O, o.csv, p.yaml]
  fails: /gone
  writes:
    o.csv: |
      t,ranking,u,_url
      a,,,http://127.0.0.1:8765/a
      ,1,x,http://127.0.0.1:8765/a
      b,,,http://127.0.0.1:8765/b
  requests: [{path: /b, headers: {Cookie: null}}]

- name: selector-lists-and-a-bad-selector
  about: Each part of a CSS list lies below the record, and a selector that Playwright rejects ends the run.
  basis: ours
  files:
    p.yaml: |
      interactions:
        - {do_once: visit_page, inputs: {url: "http://127.0.0.1:8765/"}}
        - do_once: scrape_page
          inputs:
            selectors: li
            data_to_get: [{field_alias: t, kind: text, find_all: true, relocate: "ul b, i[title='a,b'], u"}]
        - {do_once: scrape_page, inputs: {selectors: "li:nope(", data_to_get: [{field_alias: t, kind: text}]}}
  site: {/: "<ul><li><b>no</b><u>u</u><i title='a,b'>i</i></ul>"}
  args: [p.yaml]
  json: [{t: [u, i]}]
  fails: "p.yaml:7"

- name: browser-for-any-spec
  about: --browser renders followed pages, carries cookies along, leaves JSON as it is, and can be cached.
  basis: ours
  files:
    s.json: |
      {"URL": "http://127.0.0.1:8765/", "UseCookies": true, "Selectors": {
        "pages": {"Expr": "//a", "All": true, "Follow": true, "Selectors": {"h": "//h1"}}}}
  site:
    /: <body><script>document.cookie = "id=7"; document.write("<a href=/p>p</a><a href=/api>a</a>")</script>
    /p: <body><script>document.write("<h1>" + document.cookie + "</h1>")</script>
    /api: {type: application/json, body: '{"h1": "<b> & é"}'}
  before: [[--browser, --cache, c, s.json]]
  args: [--browser, --cache, c, --offline, s.json]
  json: {pages: {"http://127.0.0.1:8765/p": {h: id=7}, "http://127.0.0.1:8765/api": {h: <b> & é}}}
  requests: [{path: /p, count: 1}]

- name: any-text-crosses-from-the-page
  about: Quotes, controls and astral characters come whole, also from a page that has replaced JSON.stringify.
  basis: ours
  files:
    p.yaml: |
      interactions:
        - do_once: visit_page
          inputs: {url: "http://127.0.0.1:8765/"}
        - do_once: scrape_page
          inputs:
            selectors: [li]
            data_to_get:
              - {field_alias: text, kind: text}
  site:
    /: |
      <li></li><script>
      JSON.stringify = Array.prototype.toJSON = () => "broken";
      document.querySelector("li").textContent = "a\"\\\n\x01\u{1F600}\ud800z";
      </script>
  args: [p.yaml]
  json: [{text: "a\"\\\n\x01\U0001F600\uFFFDz"}]
