"""`declarative repair`: new queries for the lines of a spec that broke, from where its old values stand today.

`blocks` goes through a block's lines, and `rows`, `fields`, `links` and `next_pages` each mend one kind. `proof`
compares a whole run of the mended spec with the `old_records`. Any doubt means that nothing is written, unless a
partial repair is asked for. `turnover` makes a guess where no old record is left.
"""

from declarative.authoring.repair.repair import Repair, can_be_mended, repair, suggest

__all__ = ["Repair", "can_be_mended", "repair", "suggest"]
