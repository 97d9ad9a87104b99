"""Generate videos, train on them, test, and draw the result: `python -m demo`."""
