"""Speed, as ratios to plain forms measured in the same run: `python -m benchmarks`."""
