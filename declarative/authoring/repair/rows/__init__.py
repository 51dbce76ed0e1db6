"""A new query for a parent line, whose matches are the rows."""
