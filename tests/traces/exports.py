"""Made-up OTLP exports, in either encoding."""

import base64
import json

from google.protobuf import json_format
from opentelemetry.proto.logs.v1.logs_pb2 import LogsData
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from tests.support.data import START

CHAT = {"gen_ai.operation.name": "chat", "gen_ai.request.model": "m"}


def any_value(value):
    if isinstance(value, dict):
        return {"kvlistValue": {"values": pairs(value)}}
    if isinstance(value, list):
        return {"arrayValue": {"values": [any_value(item) for item in value]}}
    kind = {str: "stringValue", bool: "boolValue", int: "intValue", float: "doubleValue"}[type(value)]
    return {kind: json.dumps(value) if kind in ("intValue", "doubleValue") else value}


def pairs(attributes):
    return [{"key": key, "value": any_value(value)} for key, value in attributes.items()]


def nanoseconds(seconds):
    return str(START * 10**9 + int(seconds * 10**9))


def span(n, attributes=CHAT, *, parent=None, trace=1, start=0, end=1, events=(), **fields):
    return {
        "traceId": f"{trace:032x}",
        "spanId": f"{n:016x}",
        "parentSpanId": f"{parent:016x}" if parent else "",
        "startTimeUnixNano": nanoseconds(start),
        "endTimeUnixNano": nanoseconds(end),
        "attributes": pairs(attributes),
        "events": [{"name": name, "attributes": pairs(values)} for name, values in events],
    } | fields


def with_text(question="Why?", answer="Because."):
    def turn(role, text):
        return json.dumps([{"role": role, "parts": [{"type": "text", "content": text}]}])

    return CHAT | {
        "gen_ai.input.messages": turn("user", question),
        "gen_ai.output.messages": turn("assistant", answer),
    }


def log(n, name, body, *, at=0, attributes=None):
    ids = {"traceId": f"{1:032x}", "spanId": f"{n:016x}"} if n else {}
    return ids | {
        "eventName": name,
        "timeUnixNano": nanoseconds(at),
        "body": any_value(body),
        "attributes": pairs(attributes or {}),
    }


def asked(n, text="Why?", at=0):
    return log(n, "gen_ai.user.message", {"content": text}, at=at)


def answered(n, text="Because.", index=0):
    return log(
        n, "gen_ai.choice", {"index": index, "finish_reason": "stop", "message": {"content": text}}, at=1
    )


def spans(*items, scope="one", **others):
    """`others` are more scopes, with their spans."""
    scopes = [
        {"scope": {"name": name}, "spans": list(held)} for name, held in {scope: items, **others}.items()
    ]
    return {
        "resourceSpans": [{"resource": {"attributes": pairs({"service.name": "app"})}, "scopeSpans": scopes}]
    }


def logs(*items):
    resource = {"attributes": pairs({"service.name": "app"})}
    return {"resourceLogs": [{"resource": resource, "scopeLogs": [{"logRecords": list(items)}]}]}


def as_json(export):
    return json.dumps(export).encode()


def as_protobuf(export):
    def ids_in_base64(data):
        ids = data.keys() & {"traceId", "spanId", "parentSpanId"}
        return data | {key: base64.b64encode(bytes.fromhex(data[key])).decode() for key in ids}

    data = json.loads(json.dumps(export), object_hook=ids_in_base64)
    return json_format.ParseDict(
        data, TracesData() if "resourceSpans" in data else LogsData()
    ).SerializeToString()
