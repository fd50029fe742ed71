"""Speed, accuracy and coverage, measured beside the peers in one run: `python -m benchmarks`."""
