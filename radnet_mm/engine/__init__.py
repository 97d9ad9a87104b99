"""What the runner needs beyond MMEngine: config preparation, checkpoints, loops and hooks."""
