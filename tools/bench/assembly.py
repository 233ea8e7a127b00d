"""What assembling requests costs: the CPU for a span, and the memory for requests that never end."""

import itertools
import json

import httpx
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from tests.support.running import Service
from tools.bench import corpus
from tools.bench.measure import Row, cpu, medians, memory
from tools.servers.process import wait_for

SPANS, WARM_UP, ENDLESS = 24_000, 400, 100_000
# Beside the four model calls of a request.
OTHERS = ("retrieval", "execute_tool", "execute_tool", "invoke_agent")
PASSAGE = "A passage of about the length that a chunk of a document has. " * 8


def _config(unit):
    return corpus.config().replace("    sample:", f"    unit: {unit}\n    sample:")


def _requests(count, first):
    """The corpus's exports, with each eight spans made one request."""
    number = first
    for encoded in corpus.otlp(count, first):
        export = TracesData.FromString(encoded)
        for span in export.resource_spans[0].scope_spans[0].spans:
            request, place = divmod(number, 8)
            span.trace_id = (request + 1).to_bytes(16)
            span.parent_span_id = b"" if place == 7 else (8 * request + 8).to_bytes(8)
            if place % 2:
                _make_other(span, OTHERS[place // 2], number)
            number += 1
        yield export.SerializeToString()


def _make_other(span, operation, number):
    documents = [{"id": f"kb-{n}", "score": 0.5, "content": PASSAGE} for n in range(3)]
    own = {
        "retrieval": {
            "retrieval.query.text": f"question {number}",
            "retrieval.documents": json.dumps(documents),
        },
        "execute_tool": {
            "tool.name": "look",
            "tool.call.arguments": json.dumps({"order": number}),
            "tool.call.result": json.dumps({"notes": PASSAGE * 3}),
        },
        "invoke_agent": {"agent.name": "tutor"},
    }[operation]
    del span.attributes[:]
    for key, value in {"operation.name": operation, **own}.items():
        span.attributes.add(key=f"gen_ai.{key}").value.string_value = value


def _endless(count):
    """A model call each, under a parent that never comes."""
    for encoded in corpus.otlp(count):
        export = TracesData.FromString(encoded)
        for span in export.resource_spans[0].scope_spans[0].spans:
            span.parent_span_id = b"\xff" * 8
        yield export.SerializeToString()


def _send(service, exports):
    with httpx.Client(timeout=120, headers={"content-type": "application/x-protobuf"}) as client:
        for export in exports:
            client.post(f"{service.url}/v1/traces", content=export).raise_for_status()


def _cpu_a_span(folder, config, make, traces_a_span):
    with Service(folder, config) as service:

        def take(exports, spans):
            start = cpu(service.process.pid)
            _send(service, exports)
            # Asking costs CPU too, so it is asked seldom.
            count = 1 + spans * traces_a_span
            wait_for(lambda: service.status()["traces"]["read"] == count, "traces", 600, 1)
            service.idle()
            return cpu(service.process.pid) - start

        # A card loads Presidio, which takes a second once, and would else count for one side only.
        service.post([next(corpus.traces(1)) | {"output": "Your card is 4111 1111 1111 1111."}])
        take(make(WARM_UP, 0), WARM_UP)
        return take(list(make(SPANS, WARM_UP)), WARM_UP + SPANS) / SPANS


def assembly(bench):
    folders = (bench.folder / f"requests-{n}" for n in itertools.count())

    def run():
        lone = _cpu_a_span(next(folders), _config("call"), corpus.otlp, 1)
        joined = _cpu_a_span(next(folders), _config("request"), _requests, 1 / 8)
        return {"lone": lone, "joined": joined, "ratio": joined / lone}

    m = medians(run)
    yield Row(
        "CPU for a span in a request of eight, over HTTP",
        f"{m['joined'] * 1e6:.0f} µs",
        f"a lone span: {m['lone'] * 1e6:.0f} µs",
        f"{m['ratio']:.2f} times",
        "1.5 times",
        m["ratio"] <= 1.5,
    )
    with Service(next(folders), "request_wait: 1h\n" + _config("request")) as service:
        _send(service, _endless(ENDLESS))
        (waiting,), peak = (
            service.metric("driftline_assembling_requests"),
            memory(service.process.pid, "VmHWM"),
        )
        assert service.metric("driftline_assembled_requests_total", outcome="memory") == [ENDLESS - waiting]
    yield Row(
        f"memory with {ENDLESS:,} requests that never end",
        f"{peak:.0f} MiB",
        f"{waiting:,.0f} still wait",
        "",
        "under 500 MiB",
        peak < 500,
    )
