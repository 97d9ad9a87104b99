"""Features of long videos: making them, storing them, and providing those that a run lacks."""
