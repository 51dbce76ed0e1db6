"""Finding the next-page line."""
