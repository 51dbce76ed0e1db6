"""A page as `init` and `repair` see it: its elements, and the queries that single them out."""
