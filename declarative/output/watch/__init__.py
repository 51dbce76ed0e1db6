"""Watching: comparing a round with the last good one, telling the news, and what is remembered in between."""
