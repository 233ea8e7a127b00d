"""The parts of `driftline check`. Each yields findings, and changes nothing."""
