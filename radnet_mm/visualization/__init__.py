"""Boxes on frames, timelines and plots."""
