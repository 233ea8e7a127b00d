"""The parts of `driftline compare` that run in the command: following the runs, and showing the result."""
