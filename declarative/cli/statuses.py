"""The exit statuses that a shell gives to a program which a signal has ended."""

INTERRUPTED = 130
CLOSED_PIPE = 141
