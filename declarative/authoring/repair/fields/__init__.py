"""New queries for the lines that give the values of a row or a page."""
