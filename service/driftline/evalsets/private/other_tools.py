"""A row of a set's export as a sample of Inspect AI, and as a test of promptfoo."""

import re
from typing import Any

import msgspec

from driftline.models.openai import wire_message
from driftline.reports.conversations import with_calls
from driftline.traces.turns import last_asked
from driftline_evaluators import Message, ToolCall

_Row = dict[str, Any]
_EXTRAS = ("attributes", "tools", "params", "documents")
_INSPECT_ROLES = {"system": "system", "developer": "system", "assistant": "assistant", "tool": "tool"}

# promptfoo renders each variable as a Nunjucks template, runs or reads one that names a file or a package,
# and drops a final line break.
_TEMPLATE_SIGN = re.compile(r"\{(?=[{%#])|(?<=#)\}|\A(?=file://|package:)|(?<=\n)\Z")
_JSON_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')


def inspect_sample(row: _Row) -> _Row:
    messages: tuple[Message, ...] = row["messages"]
    is_plain = len(messages) == 1 and messages[0].role == "user" and messages[0].text
    return {
        "id": row["id"],
        "input": messages[0].text if is_plain else [_inspect_message(*pair) for pair in with_calls(messages)],
        "target": row["reference"] or "",
        "metadata": {name: row[name] for name in (*_EXTRAS, "canary") if name in row},
    }


def _inspect_message(message: Message, answered: ToolCall | None) -> _Row:
    role = _INSPECT_ROLES.get(message.role, "user")
    made: _Row = {"role": role, "content": message.text}
    if message.tool_calls:
        made["tool_calls"] = [_inspect_call(call) for call in message.tool_calls]
    if role == "tool":
        function = answered.name if answered else message.name
        made |= {"tool_call_id": message.tool_call_id, "function": function}
    return made


def _inspect_call(call: ToolCall) -> _Row:
    """Inspect takes only an object as arguments."""
    arguments = {} if call.arguments is None else call.arguments
    whole = arguments if isinstance(arguments, dict) else {"arguments": arguments}
    return {"id": call.id or "", "function": call.name, "arguments": whole}


def promptfoo_test(row: _Row) -> _Row:
    """Structures go as JSON text, since promptfoo would follow a `$ref` or a `file://` inside them."""
    messages: tuple[Message, ...] = row["messages"]
    asked = last_asked(messages)
    variables = {"input": _literal(asked), "messages": _json([wire_message(m) for m in messages])}
    if row["reference"] is not None:
        variables["reference"] = _literal(row["reference"])
    extras = {name: _json(row[name]) for name in _EXTRAS if row.get(name)}
    return {
        "description": f"item {_literal(row['id'])}",
        "vars": variables,
        "metadata": {"id": _literal(row["id"]), **extras, "canary": row["canary"]},
    }


def _literal(text: str) -> str:
    """The template that gives `text`. Most text is its own."""
    return _TEMPLATE_SIGN.sub(r'{{ "\g<0>" }}', text)


def _json(value: object) -> str:
    """JSON that is its own template, since no string in it has a brace as such."""
    return _JSON_STRING.sub(
        lambda string: string[0].replace("{", r"\u007b").replace("}", r"\u007d"),
        msgspec.json.encode(value).decode(),
    )
