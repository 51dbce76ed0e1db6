# Rules that the other files do not reach, and features in combination.

# URLs

- name: url-with-a-query-and-no-path
  about: A URL without a path asks for "/", also when it has a query or paging gives it one.
  basis: ours
  files:
    s.pipet: |
      curl http://127.0.0.1:8765?q=lamp
      n: n

      curl http://127.0.0.1:8765
      n: n
      > ?after=next
  site:
    /?q=lamp: {body: '{"n": 0}', type: application/json}
    /: {body: '{"n": 1, "next": "x"}', type: application/json}
    /?after=x: {body: '{"n": 2}', type: application/json}
  args: [s.pipet]
  json: [{n: 0}, {n: 1}, {n: 2}]

- name: bare-host-is-the-root-page
  about: A next link to "/" leads back to a first URL that has no path, so the paging ends.
  basis: ours
  files:
    s.pipet: |
      curl http://127.0.0.1:8765
      h1
      > a
  site:
    /: <h1>Home</h1><a href="/">next</a>
  args: [--json, s.pipet]
  json: [[Home]]

- name: links-keep-doubled-slashes
  about: Resolving a link keeps empty path segments, which web archives and image proxies depend on.
  basis: ours
  files:
    s.pipet: |
      curl http://127.0.0.1:8765/web/http://shop.example/list/1
      image: img::attr(src) | @url
      > a
  site:
    /web/http://shop.example/list/1: <img src="/i.png"><a href="2">next</a>
    /web/http://shop.example/list/2: <img src="../crop//i.png">
  args: [s.pipet]
  json:
    - image: http://127.0.0.1:8765/i.png
    - image: http://127.0.0.1:8765/web/http://shop.example/crop//i.png

- name: dot-segments-in-absolute-urls
  about: As in curl and browsers, "." and ".." are taken out of an absolute URL's path too.
  basis: ours
  files:
    s.pipet: |
      curl http://127.0.0.1:8765/shop/./1
      h1
      > a
  site:
    /shop/1: <h1>One</h1><a href="http://127.0.0.1:8765/shop/old/../2">next</a>
    /shop/2: <h1>Two</h1>
  args: [--json, s.pipet]
  json: [[One], [Two]]

# Filters

- name: filters-get-a-json-string-as-it-is
  about: In a plain block a JSON string is parsed again after the pipe, not before it.
  basis: ours
  files:
    s.pipet: |
      curl http://127.0.0.1:8765/
      price | @number ,
      version | @replace ^ v
      code | @replace ^ x
  site:
    /: {body: '{"price": "1.299", "version": "1.10", "code": "12e3"}', type: application/json}
  args: [--json, s.pipet]
  json: [[1299, v1.10, x12e3]]

- name: full-width-numbers
  about: Full-width digits come with full-width separators.
  basis: ours
  files:
    s.pipet: |
      curl http://127.0.0.1:8765/
      prices[]: li | @number
  site:
    /: <html lang=ja><li>１２，３４５円<li>１２．５ｋｇ<li>12，800円
  args: [s.pipet]
  json: [{prices: [12345, 12.5, 12800]}]

- name: number-signs-and-groups
  about: A minus counts beside a currency sign, and a space groups only before exactly three digits.
  basis: ours
  files:
    s.pipet: |
      curl http://127.0.0.1:8765/
      numbers[]: li | @number
  site:
    /: <li>-€ 5<li>€-5<li>- 5<li>10-20<li>1 2345<li>12 345 678,9<li>1,23,456<li>0,123<li>1234.567<li>Rs.500<li>٣٤٫٥
  args: [s.pipet]
  json: [{numbers: [-5, -5, 5, 10, 1, 12345678.9, 123456, 0.123, 1234.567, 500, 34.5]}]

- name: afternoon-stays-afternoon
  about: The half of the day counts before a day number with a dot, and where it is written ahead of the time.
  basis: ours
  files:
    s.pipet: |
      curl http://127.0.0.1:8765/
      times[]: li | @date
  site:
    /: <li>10:30 pm 25.03.2024<li>2024년 3월 5일 오후 3:04<li>2024年3月5日 下午3:04
  args: [s.pipet]
  json: [{times: ["2024-03-25T22:30:00", "2024-03-05T15:04:00", "2024-03-05T15:04:00"]}]

- name: span-of-hours-is-no-offset
  about: The end of a span of hours is not read as an offset from UTC, while that of an ISO time is.
  basis: ours
  files:
    s.pipet: |
      curl http://127.0.0.1:8765/
      times[]: li | @date
  site:
    /: <li>5 March 2024 10:00-11:00<li>5 March 2024, 09:00-12:30<li>2024-03-05T10:00-05:00
  args: [s.pipet]
  json: [{times: ["2024-03-05T10:00:00", "2024-03-05T09:00:00", "2024-03-05T10:00:00-05:00"]}]

- name: times-and-zones-are-kept
  about: A time or a zone in the text is part of the date, in the common ways of writing them.
  basis: ours
  files:
    s.pipet: |
      curl http://127.0.0.1:8765/
      times[]: li | @date
  site:
    /: <li>5. März 2024, 14.30 Uhr<li>2024年3月5日 14時30分<li>2024-03-05t10:00:00z<li>5 March 2024 10:00 JST
  args: [s.pipet]
  json:
    - times: ["2024-03-05T14:30:00", "2024-03-05T14:30:00", "2024-03-05T10:00:00+00:00", "2024-03-05T10:00:00+09:00"]

- name: filters-on-lists
  about: Filters and commands work on each item, a miss stays in its place, and join leaves it out.
  basis: ours
  files:
    s.pipet: |
      curl http://127.0.0.1:8765/
      prices[]?: b | @number
      digits[]: b | @match '\d' | @default none
      joined[]: b | @match '\d' | @join +
      piped[]: b | @upper | rev
      plain: b | @replace '(\$)' '\1'
  site:
    /: <b>$1</b><b>sold</b><b>$3</b>
  args: [s.pipet]
  json: [{prices: [1, null, 3], digits: ["1", none, "3"], joined: 1+3, piped: [1$, DLOS, 3$], plain: '\11'}]

- name: json-parent-over-an-array-of-arrays
  about: Under @json the children run on each element of the array, also when the body is JSON already.
  basis: ours
  files:
    s.pipet: |
      curl http://127.0.0.1:8765/
      points: pairs | @json
        x: 0
        y: 1
  site:
    /: {body: '{"pairs": [[1, 2], [3, 4]]}', type: application/json}
  args: [s.pipet]
  json: [{points: [{x: 1, y: 2}, {x: 3, y: 4}]}]

# Paging

- name: counting-ends-at-an-empty-page-with-a-pipe
  about: A page without values ends counted paging and gives no entry, whether or not its lines have commands.
  basis: ours
  files:
    s.pipet: |
      curl http://127.0.0.1:8765/list?page=1
      names[]: li::text | tr a-z A-Z
      > ?page+=1
  site:
    /list?page=1: <li>oak
    /list: <p>Nothing here
  args: [s.pipet]
  json: [{names: [OAK]}]

- name: counting-compares-rows-after-their-pipes
  about: Rows repeat when their values do, though the markup that a command gets differs from page to page.
  basis: ours
  files:
    s.pipet: |
      curl http://127.0.0.1:8765/list?page=1
      rows: li
        name: a | sed 's/<[^>]*>//g'
      > ?page+=1
  site:
    /list?page=1: <li><a href="/p/1?from=1">Oak</a>
    /list?page=2: <li><a href="/p/1?from=2">Oak</a>
  args: [s.pipet]
  json: [{rows: [{name: Oak}]}]

- name: counting-under-a-follow-sees-a-repeat
  about: A followed page that answers every number alike gives its list once, also beside a single value.
  basis: ours
  files:
    s.pipet: |
      curl http://127.0.0.1:8765/
      >> a
        title: h1
        tags[]: b
        > ?page+=1
  site:
    /: <a href="/tags?page=1">tags</a>
    /tags: <h1>Tags</h1><b>oak</b>
  args: [s.pipet]
  json: [{title: Tags, tags: [oak]}]

- name: a-join-gathers-all-pages
  about: A joined list under a paged follow holds the items of all its pages.
  basis: ours
  files:
    s.pipet: |
      curl http://127.0.0.1:8765/
      >> a
        tags[]: b | @upper | @join +
        > a.next
  site: {/: <a href=/1>tags</a>, /1: <b>oak</b><a class=next href=/2>next</a>, /2: <b>low</b>}
  args: [s.pipet]
  json: [{tags: OAK+LOW}]

- name: a-join-that-gathers-comes-last
  about: A stage after such a join would see one page at a time, so it is refused.
  basis: ours
  files:
    s.pipet: |
      curl http://127.0.0.1:8765/
      >> a
        length[]: b | @join + | wc -c | @number
        > a.next
  args: [s.pipet]
  fails: [s.pipet:3, must come last]
  requests: [{path: /, count: 0}]

- name: cursor-ends-when-empty
  about: A cursor of 0 is used, and an empty array ends the paging like an empty string.
  basis: ours
  files:
    s.pipet: |
      curl http://127.0.0.1:8765/api
      n: n
      > ?after=cursor
  site:
    /api: {body: '{"n": 1, "cursor": 0}', type: application/json}
    /api?after=0: {body: '{"n": 2, "cursor": []}', type: application/json}
  args: [s.pipet]
  json: [{n: 1}, {n: 2}]

# Selectors

- name: text-tests-with-of-type
  about: The text tests combine with every standard selector, of-type without a tag name too.
  basis: ours
  files:
    s.pipet: |
      curl http://127.0.0.1:8765/
      .row:contains(price):last-of-type
      .row:first-of-type b:contains(1)
      .row:nth-of-type(even):contains(price), .row:only-of-type
      .row:nth-last-of-type(-n+2):contains(price)
  site:
    /: <p class=row>Price <b>1</b></p><p class=row>Price <b>2</b></p>
  args: [--json, s.pipet]
  json: [[Price 2, "1", Price 2, Price 1]]

- name: css-on-xml-is-whole
  about: Lists in :not, :root and of-type on a prefixed name work on XML as on HTML.
  basis: ours
  files:
    s.pipet: |
      curl http://127.0.0.1:8765/
      rest[]: item > :not(title, link)
      version: :root::attr(version)
      author: dc\:creator:last-of-type
  site:
    /:
      type: application/rss+xml
      body: >-
        <rss version="2.0" xmlns:dc="urn:dc"><item><title>T</title><link>/1</link>
        <dc:creator>Ann</dc:creator><dc:creator>Bo</dc:creator></item></rss>
  args: [s.pipet]
  json: [{rest: [Ann, Bo], version: "2.0", author: Bo}]

- name: xpath-number-of-nothing-is-no-match
  about: A broken path fails a named block inside number() too, and does not fill a column with null.
  basis: ours
  files:
    s.pipet: |
      curl http://127.0.0.1:8765/
      price: xpath=number(//b[@class="price"])
  site:
    /: <b class=cost>12</b>
  args: [s.pipet]
  fails: matched nothing
  json: [{price: null}]

- name: xml-has-one-outermost-element
  about: Above the root element of an XML document there is no other element.
  basis: ours
  files:
    s.json: |
      {"URL": "http://127.0.0.1:8765/", "Selectors": {
        "depth": "count(//c/ancestor::*)",
        "top": "//c/ancestor::*[last()]/@id",
        "above": {"Expr": "//c/ancestor::*", "All": true, "Selectors": {"name": "name()"}}}}
  site:
    /: {body: '<a id="1"><b><c/></b></a>', type: text/xml}
  args: [s.json]
  json: {depth: 2, top: "1", above: [{name: b}, {name: a}]}

- name: xpath-goes-on-from-preceding-text
  about: A path may go on from text nodes that a backward step found.
  basis: ours
  files:
    s.json: |
      {"URL": "http://127.0.0.1:8765/", "Selectors": {
        "label": "//b/preceding::text()[1]/..",
        "mark": "//b/preceding-sibling::node()[1]/preceding-sibling::i"}}
  site:
    /: <p><i>Price</i>:<b>12</b></p>
  args: [s.json]
  json: {label: "Price:12", mark: Price}

- name: nested-root-with-any-step
  about: In a nested selector // includes the match itself, however the step after it is spelt.
  basis: ours
  files:
    s.json: |
      {"URL": "http://127.0.0.1:8765/", "Selectors": {"item": {"Expr": "//li", "Selectors": {
        "short": "//li/@id", "long": "//child::li/@id", "node": "//node()[@id]/@id"}}}}
  site:
    /: <li id=a>One<li id=b>Two
  args: [s.json]
  json: {item: {short: a, long: a, node: a}}

- name: xml-link-is-its-text
  about: Only an HTML element gives its href in place of its text.
  basis: ours
  files:
    s.json: |
      {"URL": "http://127.0.0.1:8765/", "Selectors": {"page": {"Expr": "//loc", "Follow": true, "Selectors": {"h": "//h1"}}}}
  site:
    /: {body: '<list><loc href="/other">page</loc></list>', type: text/xml}
    /page: <h1>Page</h1>
  args: [s.json]
  json: {page: {"http://127.0.0.1:8765/page": {h: Page}}}

# Templates

- name: template-compares-null
  about: Null and a missing key equal no text, so one record without a field does not fail the template.
  basis: ours
  files:
    s.pipet: |
      curl http://127.0.0.1:8765/
      items
    s.tpl: '{{range index . 0 0}}{{if eq .state "sold"}}S{{end}}{{if ne .state "sold"}}n{{end}}{{end}}'
  site:
    /: {body: '{"items": [{"state": "sold"}, {"state": null}, {}]}', type: application/json}
  args: [s.pipet]
  text: Snn

- name: template-null-through-functions
  about: Null and a missing key print nothing, also through the functions that print or escape.
  basis: ours
  files:
    s.pipet: |
      curl http://127.0.0.1:8765/
      @this
    s.tpl: '{{with index . 0 0}}[{{.note | html}}][{{.note | urlquery}}][{{js .gone}}][{{print .note}}]{{end}}'
  site:
    /: {body: '{"note": null}', type: application/json}
  args: [s.pipet]
  text: "[][][][]"

- name: template-key-of-a-list
  about: The result is a list, so asking it for a key is a fault and not an empty page.
  basis: ours
  files:
    s.pipet: |
      curl http://127.0.0.1:8765/
      heading: h1
    s.tpl: "Today: {{.heading}}"
  site:
    /: <h1>Mugs</h1>
  args: [s.pipet]
  fails: s.tpl

# Records

- name: records-through-paged-follows
  about: Records of a deep group take the values around them, lists from all pages, and the URL of their own page.
  basis: ours
  files:
    s.pipet: |
      curl http://127.0.0.1:8765/
      shop: h1
      categories: nav a
        >> a
          category: h2
          tags[]: s
          products: li
            name: a
            >> a
              price: b | @number
          > a.next
  site:
    /: <h1>Shop</h1><nav><a href=/c/1>1</a><a href=/c/2>2</a></nav>
    /c/1: <h2>Seats</h2><s>oak</s><li><a href=/p/1>Stool</a></li><a class=next href=/c/1b>next</a>
    /c/1b: <h2>Seats, page 2</h2><s>ash</s><li><a href=/p/2>Bench</a></li>
    /c/2: <h2>Empty</h2>
    /p/1: {body: <b>45</b>, delay: 0.2}
    /p/2: <b>80</b>
  args: [--jsonl, --records, products, s.pipet]
  jsonl:
    - {shop: Shop, category: Seats, tags: [oak, ash], name: Stool, price: 45, _url: "http://127.0.0.1:8765/c/1"}
    - {shop: Shop, category: Seats, tags: [oak, ash], name: Bench, price: 80, _url: "http://127.0.0.1:8765/c/1b"}

- name: records-of-several-groups-and-blocks
  about: _group is the group's key or the block's number, a row wins a clash, and a page without rows is a record.
  basis: ours
  files:
    s.pipet: |
      curl http://127.0.0.1:8765/{full,empty}
      name: h1
      mugs: li
        name: b
        size: i

      curl http://127.0.0.1:8765/empty
      heading: h1
  site:
    /full: <h1>Full</h1><li><b>Red</b><i>S</i>
    /empty: <h1>Empty</h1>
  args: [--jsonl, s.pipet]
  jsonl:
    - {name: Red, size: S, _group: mugs, _url: "http://127.0.0.1:8765/full"}
    - {name: Empty, size: null, _group: 1, _url: "http://127.0.0.1:8765/empty"}
    - {heading: Empty, _group: 2, _url: "http://127.0.0.1:8765/empty"}

- name: records-of-colibri-follows
  about: A Follow group's records have the URL of the page followed, and an inner Follow is a list without URLs.
  basis: ours
  files:
    s.json: |
      {"URL": "http://127.0.0.1:8765/", "Selectors": {"shop": "//h1",
        "categories": {"Expr": "//a", "All": true, "Follow": true, "Selectors": {"title": "//h2",
          "products": {"Expr": "//a", "All": true, "Follow": true, "Selectors": {"price": "//b"}}}}}}
  site:
    /: <h1>Shop</h1><a href=/old>Seats</a><a href=/c/2>Empty</a>
    /old: {status: 301, headers: {Location: /c/1}}
    /c/1: <h2>Seats</h2><a href=/p/1>Stool</a>
    /c/2: <h2>Empty</h2>
    /p/1: <b>45</b>
  args: [--jsonl, s.json]
  jsonl:
    - {shop: Shop, title: Seats, products: [{price: "45"}], _url: "http://127.0.0.1:8765/c/1"}
    - {shop: Shop, title: Empty, products: [], _url: "http://127.0.0.1:8765/c/2"}

- name: variables-in-combination
  about: The first variable in the line changes slowest, and a value is no glob and no variable.
  basis: ours
  files:
    s.pipet: |
      curl -H 'X-Size: {{size}}' http://127.0.0.1:8765/?q={{word}}
      h: h1
  site:
    /: <h1>Found</h1>
  args: [--var, "word=[1-2]", --var, "word={{size}}", --var, size=S, --var, size=L, s.pipet]
  json:
    - {size: S, word: "[1-2]", h: Found}
    - {size: S, word: "{{size}}", h: Found}
    - {size: L, word: "[1-2]", h: Found}
    - {size: L, word: "{{size}}", h: Found}
  requests:
    - {path: "/?q=%5B1-2%5D", headers: {X-Size: L}, count: 1}
    - {path: "/?q=%7B%7Bsize%7D%7D", headers: {X-Size: S}, count: 1}

- name: variable-in-a-form-that-looks-like-json
  about: The type that a body is sent as decides how a variable is escaped, so a value adds no field to a form.
  basis: ours
  files:
    s.pipet: |
      curl http://127.0.0.1:8765/ -H 'Content-Type: application/x-www-form-urlencoded' -d '{"q":"{{word}}"}'
      h: h1
  site:
    /: <h1>Found</h1>
  args: [--var, word=a&b=c, s.pipet]
  requests:
    - {method: POST, body: '{"q":"a%26b%3Dc"}'}

# Watching

- name: key-on-a-new-field
  about: A field that the spec has just gained is not compared, so naming it as the key is no change.
  basis: ours
  files:
    s.pipet: |
      curl http://127.0.0.1:8765/
      mugs: li
        price: b
    edit.pipet: |
      curl http://127.0.0.1:8765/
      h1 | printf '  sku: i\n' >> s.pipet
  site:
    /: <h1>Mugs</h1><li><i>SKU-1</i><b>12</b>
  before: [[--changes, s.pipet], [edit.pipet]]
  args: [--changes, --key, sku, --json, s.pipet]
  text: ""

- name: repeated-keys-are-compared-whole
  about: A key that repeats in either round matches no records, while other keys still do.
  basis: ours
  files:
    s.pipet: |
      curl http://127.0.0.1:8765/
      mugs: li
        sku: i
        price: b | @number
  site:
    /: [<li><i>A</i><b>1</b><li><i>B</i><b>2</b>, <li><i>B</i><b>3</b><li><i>A</i><b>1</b><li><i>A</i><b>5</b>]
  before: [[--changes, --key, sku, s.pipet]]
  args: [--changes, --key, sku, s.pipet]
  text: |
    ~ B  price: 2 → 3
    + A  price: 5

- name: new-only-asks-again-after-a-failure
  about: A record whose page failed is not stored, one without a link always comes, and the others are left out.
  basis: ours
  files:
    s.pipet: |
      curl http://127.0.0.1:8765/
      mugs: li
        name: li
        >> a
          price: b
  site:
    /: <li><a href=/1>Red</a><li><a href=/2>Blue</a><li>Soon
    /1: <b>1</b>
    /2: [{status: 403}, <b>2</b>]
  before: [[--new-only, --jsonl, s.pipet]]
  args: [--new-only, --jsonl, s.pipet]
  jsonl:
    - {name: Blue, price: "2", _url: "http://127.0.0.1:8765/"}
    - {name: Soon, price: null, _url: "http://127.0.0.1:8765/"}
  requests:
    - {path: /1, count: 1}

- name: changes-show-page-text-as-it-is
  about: An environment value is kept out of the state and _url, but the same word in a page's text is data.
  basis: ours
  files:
    s.pipet: |
      curl http://127.0.0.1:8765/?q={{env.WORD}}
      hits: li
        name: li
  site:
    /: <li>Slate lamp
  env: {WORD: lamp}
  args: [--changes, s.pipet]
  text: "+ name: Slate lamp"

- name: a-relative-redirect-resolves-as-a-link
  about: Empty path segments stay, and raw bytes are encoded.
  basis: ours
  files:
    s.pipet: |
      curl http://127.0.0.1:8765/web//a/start
      title: h1
  site:
    /web//a/start: {status: 302, headers: {Location: "end//x y"}}
    /web//a/end//x%20y: <h1>There</h1>
  args: [--jsonl, s.pipet]
  jsonl:
    - {title: There, _url: "http://127.0.0.1:8765/web//a/end//x%20y"}

- name: a-date-format-without-a-day
  about: No day or month is made up.
  basis: ours
  files:
    s.pipet: |
      curl http://127.0.0.1:8765/
      month: b | @date '%B %Y'
      year: i | @date %Y
  site:
    /: <b>March 2024</b><i>1999</i>
  args: [s.pipet]
  json: [{month: 2024-03, year: "1999"}]

- name: colibri-equal-text-nodes
  about: Equal texts in one element are different nodes.
  basis: ours
  files: {c.json: '{"URL": "http://127.0.0.1:8765/", "Selectors": {"u": {"Expr": "//td/text() | //th/text()", "All": true}, "b": {"Expr": "//b/ancestor::tr//text()", "All": true}}}'}
  site:
    /: {body: <table><tr><td>1<br>1<br>2<td><b>x</b></table>, type: text/html; charset=utf-8}
  args: [c.json]
  json:
    u: ['1', '1', '2']
    b: ['1', '1', '2', x]

- name: colibri-equal-text-and-tail
  about: The same in XML.
  basis: ours
  files: {c.json: '{"URL": "http://127.0.0.1:8765/", "Selectors": {"u": {"Expr": "//text() | //z", "All": true}}}'}
  site:
    /: {body: <d><i>y</i>y</d>, type: text/xml}
  args: [c.json]
  json:
    u: [y, y]

- name: colibri-sibling-before-a-text
  about: A preceding-sibling step may start at a text node.
  basis: ours
  files: {c.json: '{"URL": "http://127.0.0.1:8765/", "Selectors": {"k": "//p/text()[contains(.,''12'')]/preceding-sibling::b[1]"}}'}
  site:
    /: {body: <p><b>Price</b> 12<br><b>Size</b> L</p>, type: text/html; charset=utf-8}
  args: [c.json]
  json: {k: Price}

- name: colibri-two-prefixes-for-one-namespace
  about: Names match as the document spells them.
  basis: ours
  files: {c.json: '{"URL": "http://127.0.0.1:8765/", "Selectors": {"a": {"Expr": "//atom:link/@href", "All": true}, "b": {"Expr": "//atom10:link/@href", "All": true}}}'}
  site:
    /: {body: '<rss xmlns:atom="http://www.w3.org/2005/Atom"><channel><atom:link href="one"/><atom10:link xmlns:atom10="http://www.w3.org/2005/Atom" href="two"/></channel></rss>', type: application/rss+xml}
  args: [c.json]
  json:
    a: [one]
    b: [two]

- name: pattern-two-prefixes-for-one-namespace
  about: A prefix is just part of the name.
  basis: ours
  files: {p.pattern: '<atom10:link href="${h}"/>'}
  site:
    /: {body: '<rss xmlns:atom="http://www.w3.org/2005/Atom"><channel><atom:link href="one"/><atom10:link xmlns:atom10="http://www.w3.org/2005/Atom" href="two"/></channel></rss>', type: application/rss+xml}
  args: [--url, 'http://127.0.0.1:8765/', p.pattern]
  json: {h: two}

- name: pattern-undeclared-prefix
  about: A feed with an undeclared prefix is well-formed XML.
  basis: ours
  files: {p.pattern: '<item><link>${l}</link><title>${t}</title></item>'}
  site:
    /: {body: '<rss><item><title><![CDATA[T]]></title><link>http://x.example/</link><dc:creator>me</dc:creator></item></rss>', type: text/xml}
  args: [--url, 'http://127.0.0.1:8765/', p.pattern]
  json: {l: 'http://x.example/', t: T}

- name: colibri-undeclared-prefix
  about: The same for colibri.
  basis: ours
  files: {c.json: '{"URL": "http://127.0.0.1:8765/", "Selectors": {"t": "//title", "c": "//dc:creator"}}'}
  site:
    /: {body: '<rss><item><title><![CDATA[T]]></title><link>http://x.example/</link><dc:creator>me</dc:creator></item></rss>', type: text/xml}
  args: [c.json]
  json: {t: T, c: me}

- name: colibri-space-in-a-namespace
  about: A namespace name need not be a valid URI.
  basis: ours
  files: {c.json: '{"URL": "http://127.0.0.1:8765/", "Selectors": {"t": "//title"}}'}
  site:
    /: {body: '<rss xmlns:g="http://base.google.com/ns/1.0 "><title>T</title></rss>', type: text/xml}
  args: [c.json]
  json: {t: T}

- name: colibri-xhtml-entity
  about: XHTML with its DOCTYPE may use &nbsp;.
  basis: ours
  files: {c.json: '{"URL": "http://127.0.0.1:8765/", "Selectors": {"p": "//p"}}'}
  site:
    /: {body: '<!DOCTYPE html PUBLIC "-//W3C//DTD XHTML 1.0 Strict//EN" "xhtml1-strict.dtd"><html xmlns="http://www.w3.org/1999/xhtml"><body><p>a&nbsp;b</p></body></html>', type: application/xhtml+xml}
  args: [c.json]
  json: {p: a b}

- name: pattern-xmlns-attribute
  about: An xmlns copied from the page is present in it.
  basis: ours
  files: {p.pattern: '<feed xmlns="http://www.w3.org/2005/Atom"><title>${t}</title></feed>'}
  site:
    /: {body: '<feed xmlns="http://www.w3.org/2005/Atom"><title>T</title></feed>', type: application/atom+xml}
  args: [--url, 'http://127.0.0.1:8765/', p.pattern]
  json: {t: T}

- name: pattern-dash-after-a-class-escape
  about: In JavaScript a dash beside \w is a dash.
  basis: ours
  files: {p.pattern: '<li>${x}${/^[\w-\.]+@/}</li>'}
  site:
    /: {body: <li>a-b.c@x.y, type: text/html; charset=utf-8}
  args: [--url, 'http://127.0.0.1:8765/', p.pattern]
  json: {x: a-b.c@x.y}

- name: pattern-dash-before-a-class-escape
  about: The same before \d.
  basis: ours
  files: {p.pattern: '<li>${x}${/^[+-\d]+$/}</li>'}
  site:
    /: {body: <li>-125, type: text/html; charset=utf-8}
  args: [--url, 'http://127.0.0.1:8765/', p.pattern]
  json: {x: '-125'}

- name: colibri-regex-with-an-empty-first-match
  about: A regex that matched is not said to have matched nothing.
  basis: ours
  files: {c.json: '{"URL": "http://127.0.0.1:8765/", "Selectors": {"a": {"Expr": "(?m)^.*$", "All": true}}}'}
  site:
    /:
      body: |2-

        ab
      type: text/plain
  args: [c.json, --strict]
  json:
    a: ['', ab]

- name: colibri-custom-method
  about: Another spelling whose value does not fit is a custom field.
  basis: ours
  files: {c.json: '{"URL": "http://127.0.0.1:8765/", "Selectors": {"a": {"Expr": "//a/@href", "Follow": true, "method": "by eye"}}}'}
  site:
    /: {body: <a href=/b>, type: text/html; charset=utf-8}
    /b: x
  args: [c.json]
  json:
    a: {'http://127.0.0.1:8765/b': null}

- name: colibri-base-in-a-template
  about: A base inside a template is not the page's.
  basis: ours
  files: {c.json: '{"URL": "http://127.0.0.1:8765/", "Selectors": {"a": {"Expr": "//a/@href", "Follow": true}}}'}
  site:
    /: {body: <template><base href=/t/></template><a href=x>, type: text/html; charset=utf-8}
    /x: x
    /t/x: x
  args: [c.json]
  json:
    a: {'http://127.0.0.1:8765/x': null}

- name: colibri-link-padded-with-nbsp
  about: A link is trimmed.
  basis: ours
  files: {c.json: '{"URL": "http://127.0.0.1:8765/", "Selectors": {"a": {"Expr": "//p", "Follow": true}}}'}
  site:
    /: {body: <p>&nbsp;/b&nbsp;</p>, type: text/html; charset=utf-8}
    /b: x
  args: [c.json]
  json:
    a: {'http://127.0.0.1:8765/b': null}

- name: colibri-ancestors-of-texts
  about: An ancestor step may start at a text, also one that follows an element, or at an attribute.
  basis: ours
  files:
    c.json: |
      {"URL": "http://127.0.0.1:8765/", "Selectors": {
        "text": {"Expr": "//text()[.='t']/ancestor::*/@n", "All": true},
        "attribute": "//i/@n/ancestor::*[1]/@n",
        "twice": {"Expr": "//b/text()[1] | //b/text()[2] | //b/text()", "All": true}}}
  site:
    /: {body: '<a n="a"><b n="b">t<i n="i"/>t</b></a>', type: text/xml}
  args: [c.json]
  json: {text: [b, a], attribute: i, twice: [t, t]}

- name: colibri-namespace-fault-hides-no-other
  about: A feed that is cut short is malformed, whatever its prefixes.
  basis: ours
  files: {c.json: '{"URL": "http://127.0.0.1:8765/", "Selectors": {"t": "//dc:title"}}'}
  site:
    /: {body: <rss><dc:title>T</dc:title><item>, type: text/xml}
  args: [c.json]
  fails: malformed XML

- name: plan-unquoted-id-selector
  about: A selector that YAML takes for a comment is an error, not a field of the whole record.
  basis: ours
  files:
    p.yaml: |
      interactions:
        - do_once: scrape_page
          inputs:
            selectors: li
            data_to_get:
              - field_alias: price
                kind: text
                relocate: #price
  args: [check, p.yaml]
  fails: ["p.yaml:8", quotes]

- name: plan-item-that-yaml-rewrites
  about: A postcode with a leading zero is octal to YAML.
  basis: ours
  files:
    p.yaml: |
      interactions:
        - {do_many: code, for_each: [1, true, 01234], interactions: []}
  args: [check, p.yaml]
  warns: reads this as 668
