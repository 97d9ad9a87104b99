"""What the stages do around their networks."""
