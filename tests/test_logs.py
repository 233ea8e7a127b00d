import json
import subprocess
import sys

# In a process of its own, since logging's set-up is global.
SCRIPT = """
import asyncio, logging, threading, warnings
from driftline import logs

logs.configure(structured=True, level=logging.INFO)

def fail():
    raise ValueError("PRIV" + "ATE")

async def forgotten():
    fail()

async def forget():
    asyncio.create_task(forgotten())
    await asyncio.sleep(0)

try:
    fail()
except ValueError:
    logging.getLogger("driftline.x").exception("two\\nlines")
thread = threading.Thread(target=fail)
thread.start()
thread.join()
asyncio.run(forget())
warnings.warn("old")
logging.getLogger("kafka.conn").error("PRIVATE")
logging.getLogger("httpx").info("PRIVATE")
"""


def test_each_line_is_json_and_no_exception_is_quoted():
    written = subprocess.run(
        [sys.executable, "-c", SCRIPT], capture_output=True, text=True, check=True
    ).stderr
    lines = [json.loads(line) for line in written.splitlines()]
    assert [line["logger"] for line in lines] == ["driftline.x", "driftline", "asyncio", "py.warnings"]
    assert all("ValueError at <string>:" in line["message"] for line in lines[:3])
    assert "PRIVATE" not in written
