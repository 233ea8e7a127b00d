import pytest

from driftline.config import parse_config
from driftline.ingest.selectors import Selectors
from driftline.traces.native import from_native

SAID = [
    ("system", "You route messages."),
    ("user", "Order 7 is late"),
    ("assistant", "quoted"),
    ("user", "middle"),
    ("user", "Name the intent."),
]
TRACE = {
    "task": "refunds",
    "messages": [{"role": role, "content": text} for role, text in SAID],
    "attributes": {"plan": "pro", "release": "1.4", "beta": True, "task": "inner"},
}


@pytest.mark.parametrize(
    ("match", "selected"),
    [
        ("{}", True),
        ("{task: refunds}", True),
        ("{task: Refunds}", False),
        ("{task: [billing, refunds], plan: pro}", True),
        ("{task: refunds, plan: free}", False),
        ("{release: 1.4, beta: true}", True),
        ("{attributes.task: inner}", True),
        ("{region: null}", True),
        ("{plan: null}", False),
        ("{prompt.has_all: route messages}", True),
        ("{prompt.has_all: Route messages}", False),
        ("{prompt.has_all: [route, 7, the intent]}", True),
        ("{prompt.has_all: [route, absent]}", False),
        ("{prompt.has_all: quoted}", False),
        ("{prompt.has_all: middle}", False),
        ("{prompt.has_none: [absent, quoted]}", True),
        ("{prompt.has_none: [absent, late]}", False),
        ("{prompt.has_all: route, task: refunds, prompt.has_none: absent}", True),
        ("{prompt.has_all: route, task: billing}", False),
    ],
)
def test_match(match, selected):
    config = parse_config(f"benchmarks: {{b: {{match: {match}}}, all: {{match: {{}}}}}}")
    selectors = Selectors({name: b.match for name, b in config.benchmarks.items()})
    assert sorted(selectors.matching(from_native(TRACE))) == ["all", "b"][: 1 + selected]
