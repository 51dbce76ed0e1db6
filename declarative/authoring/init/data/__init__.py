"""Drafts for records that come as data: JSON, XML, or JSON in a script."""
