"""Queries by what things mean to a reader: a column's header, a label, a schema.org type."""
