"""Trying a spec on its first pages, and saying what each line matched or why it did not."""
