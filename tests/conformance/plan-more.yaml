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

- name: error-page-with-a-fragment
  about: A retry of a URL with a fragment asks the site again.
  basis: ours
  files:
    p.yaml: |
      interactions:
        - {do_once: visit_page, inputs: {url: "http://127.0.0.1:8765/x#top"}}
        - {do_once: scrape_page, inputs: {selectors: p, data_to_get: [{field_alias: t, kind: text}]}}
  site:
    /x: {status: 503, body: <p>Service down}
  args: [p.yaml]
  json: []
  fails: '503'

- name: hash-routes-on-an-error-page
  about: A change of fragment does not make an error page good.
  basis: ours
  files:
    p.yaml: |
      interactions:
        - {do_many: n, for_each: [1, 2], interactions: [{do_once: visit_page, inputs: {url: "http://127.0.0.1:8765/x#/page/{n}"}}, {do_once: scrape_page, inputs: {selectors: p, data_to_get: [{field_alias: t, kind: text}]}}]}
  site:
    /x: {status: 404, body: <p>Not found}
  args: [p.yaml]
  json: []
  fails: '404'

- name: wait-times-out-across-a-navigation
  about: A timeout fails, even if the page moved on meanwhile.
  basis: ours
  files:
    p.yaml: |
      interactions:
        - {do_once: visit_page, inputs: {url: "http://127.0.0.1:8765/"}}
        - {do_once: wait_for, inputs: {selectors: .results, timeout: 1500}}
        - {do_once: scrape_page, inputs: {selectors: p, data_to_get: [{field_alias: t, kind: text}]}}
  site: {/: '<p>wait<script>setTimeout(()=>location="/login",500)</script>', /login: <p>Please log in</p><button onclick="document.querySelector('p').textContent='clicked'">b</button>}
  args: [p.yaml]
  json: []
  fails: .results

- name: click-falls-back-across-a-navigation
  about: A click that never happened tries the next selector.
  basis: ours
  files:
    p.yaml: |
      interactions:
        - {do_once: visit_page, inputs: {url: "http://127.0.0.1:8765/"}}
        - {do_once: click, inputs: {selectors: [.nope, button], timeout: 1500}}
        - {do_once: scrape_page, inputs: {selectors: p, data_to_get: [{field_alias: t, kind: text}]}}
  site: {/: '<p>wait<script>setTimeout(()=>location="/login",500)</script>', /login: <p>Please log in</p><button onclick="document.querySelector('p').textContent='clicked'">b</button>}
  args: [p.yaml]
  json:
  - {t: clicked}

- name: error-page-that-sends-home
  about: A 404 is a failure though its script leaves for another page.
  basis: ours
  files:
    p.yaml: |
      interactions:
        - {do_many: n, for_each: [gone, a], interactions: [{do_once: visit_page, inputs: {url: "http://127.0.0.1:8765/{n}"}}, {do_once: scrape_page, inputs: {selectors: p, data_to_get: [{field_alias: t, kind: text}]}}]}
  site:
    /: <p>Home
    /a: <p>A
    /gone: {status: 404, body: <script>location.replace("/")</script><p>Not found}
  args: [p.yaml]
  json:
  - {t: A, n: a}
  fails: '404'

- name: lazy-frame
  about: A scrape never waits; a frame that has not loaded has no matches.
  basis: ours
  files:
    p.yaml: |
      interactions:
        - {do_once: visit_page, inputs: {url: "http://127.0.0.1:8765/"}}
        - {do_once: scrape_page, inputs: {selectors: div, data_to_get: [{field_alias: h, kind: text, relocate: h2}, {field_alias: a, kind: text, iframe: iframe, relocate: b}]}}
  site: {/: '<div><h2>1</h2><iframe src=/f></iframe></div><div style="margin-top:20000px"><h2>2</h2><iframe loading=lazy src=/f?2></iframe></div>', /f: <b>in</b>}
  args: [p.yaml]
  json:
  - {h: '1', a: in}
  - {h: '2', a: null}

- name: live-table
  about: A scrape reads the page as it is now, even one that is redrawn.
  basis: ours
  files:
    p.yaml: |
      interactions:
        - {do_once: visit_page, inputs: {url: "http://127.0.0.1:8765/"}}
        - {do_once: scrape_page, inputs: {selectors: li, data_to_get: [{field_alias: p, kind: text, relocate: "i:has-text('Price')"}]}}
  site: {/: '<ul id=u></ul><script>function r(){u.innerHTML="<li><i>Price</i></li>".repeat(20)};r();setInterval(r,10)</script>'}
  args: [p.yaml]
  json:
  - {p: Price}

- name: keys-go-to-a-frame
  about: Without selectors, keys go wherever the focus is.
  basis: ours
  files:
    p.yaml: |
      interactions:
        - {do_once: visit_page, inputs: {url: "http://127.0.0.1:8765/"}}
        - {do_once: click, inputs: {selectors: iframe}}
        - {do_once: use_keyboard, inputs: {keys: [a, b], delay: 1}}
        - {do_once: scrape_page, inputs: {selectors: p, data_to_get: [{field_alias: t, kind: text}]}}
  site: {/: <p></p><iframe src=/f></iframe>, /f: '<input style="position:fixed;inset:0;width:100%;height:100%" oninput="parent.document.querySelector(''p'').textContent=value">'}
  args: [p.yaml]
  json:
  - {t: ab}

- name: page-with-its-own-map
  about: A global named Map does not break a scrape.
  basis: ours
  files:
    p.yaml: |
      interactions:
        - {do_once: visit_page, inputs: {url: "http://127.0.0.1:8765/"}}
        - {do_once: scrape_page, inputs: {selectors: p, data_to_get: [{field_alias: t, kind: text}]}}
  site: {/: '<script>function Map(el){this.el=el}</script><p>a'}
  args: [p.yaml]
  json:
  - {t: a}

- name: frame-that-did-not-load
  about: Chromium's own error page is not data.
  basis: ours
  files:
    p.yaml: |
      interactions:
        - {do_once: block_routes, inputs: {url_patterns: [ads]}}
        - {do_once: visit_page, inputs: {url: "http://127.0.0.1:8765/"}}
        - {do_once: scrape_page, inputs: {selectors: div, data_to_get: [{field_alias: a, kind: text, iframe: iframe, relocate: h1}]}}
  site: {/: <div><iframe src=/ads></iframe></div>}
  args: [p.yaml]
  json:
  - {a: null}

- name: generated-with-relocate
  about: If relocate finds nothing the value is null, for every kind.
  basis: ours
  files:
    p.yaml: |
      interactions:
        - {do_once: visit_page, inputs: {url: "http://127.0.0.1:8765/"}}
        - {do_once: scrape_page, inputs: {selectors: p, data_to_get: [{field_alias: t, kind: text}, {field_alias: c, kind: generated, source_field: t, relocate: .no}]}}
  site: {/: <p>a}
  args: [p.yaml]
  json:
  - {t: a, c: null}

- name: variable-in-a-word
  about: '{name} is replaced in any string value.'
  basis: ours
  files:
    p.yaml: |
      interactions:
        - {do_once: visit_page, inputs: {url: "http://127.0.0.1:8765/"}}
        - {do_once: wait_for, inputs: {selectors: p, state: "{s}"}}
        - {do_once: scrape_page, inputs: {selectors: p, data_to_get: [{field_alias: t, kind: text}]}}
  site: {/: <p>a}
  args: [p.yaml, --var, s=attached]
  json:
  - {t: a}

- name: variable-in-an-inner-list
  about: '{name} is replaced in any string value.'
  basis: ours
  files:
    p.yaml: |
      interactions:
        - {do_once: visit_page, inputs: {url: "http://127.0.0.1:8765/"}}
        - {do_many: n, for_each: [["{a}"]], interactions: [{do_once: scrape_page, inputs: {selectors: p, data_to_get: [{field_alias: t, kind: text}]}}]}
  site: {/: <p>a}
  args: [p.yaml, --var, a=A]
  json:
  - t: a
    n: [A]
