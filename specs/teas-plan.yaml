interactions:
  - do_once: visit_page
    inputs: {url: "http://127.0.0.1:8765/index.html"}
  - do_once: scrape_page
    inputs:
      selectors: [.tea]
      data_to_get:
        - {field_alias: name, kind: text, relocate: [h2]}
        - {field_alias: price, kind: text, relocate: [.price]}
