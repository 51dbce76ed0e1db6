- id: declarative-check
  name: declarative check
  description: Find the faults of scraping specs, with no request.
  entry: declarative check
  language: python
  files: \.(pipet|pattern)$
