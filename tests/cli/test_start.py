"""What the command line loads before it knows what is wanted."""

import subprocess
import sys

HEAVY = {"duckdb", "fastapi", "genai_prices", "google", "httpx", "kafka", "numpy", "pydantic", "spacy"}


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "driftline", "--help"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    loaded = {line.rpartition("|")[2].strip().partition(".")[0] for line in lines}
    assert "typer" in loaded and not loaded & HEAVY
