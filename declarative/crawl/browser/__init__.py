"""Everything that runs in Chromium. Importing any of it imports Playwright."""
