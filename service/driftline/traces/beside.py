"""What an application logs beside a call's prompt and answer: the earlier turns, and the provider's usage."""

import re
from typing import Any

from msgspec.structs import replace

from driftline.traces.bodies.messages import TRUNCATED, is_message, read_messages, unwrapped
from driftline.traces.bodies.usage import read_usage
from driftline.traces.call import Call
from driftline.traces.jsontext import literal
from driftline.traces.trace import Trace
from driftline.traces.turns import last_turn
from driftline.traces.values import as_dict, first
from driftline_evaluators import Message


def spellings(names: str) -> frozenset[str]:
    """How a record's key or a table's header may spell each of these names."""
    spaced = [name.replace("_", space) for name in names.split() for space in "_ -"]
    cased = [case(name) for name in spaced for case in (str.lower, str.upper, str.title, str.capitalize)]
    joined = [name.title().replace("_", "") for name in names.split()]
    return frozenset({*cased, *joined, *(name[0].lower() + name[1:] for name in joined)})


_OF_A_CHAT = spellings("chat_history conversation_history message_history previous_messages")
HISTORIES = _OF_A_CHAT | spellings("history")  # which may as well be a patient's, or an order's
_COUNTS = ("prompt_tokens", "completion_tokens", "input_tokens", "output_tokens")
_USAGES = spellings("usage token_usage usage_metadata") | {f"usage.{count}" for count in _COUNTS}
BESIDE = HISTORIES | _USAGES
_PRINTED = ("{'", "[{'", "[(", "[['")
_SPOKEN = re.compile(r"^(?!\s*(?i:no|none|empty)\b[\w ]{0,30}\W*$)\s*\S+\s+\S")  # and not "No history"
_ROLES = {
    **dict.fromkeys(("user", "human", "customer"), "user"),
    **dict.fromkeys(("assistant", "ai", "bot", "chatbot", "model", "agent"), "assistant"),
    **{role: role for role in ("system", "tool")},
}


def with_usage(trace: Trace) -> Trace:
    """Fills the counts of tokens that the trace lacks."""
    call = Call(input_tokens=trace.input_tokens, output_tokens=trace.output_tokens)
    for key in sorted(_USAGES.intersection(trace.attributes)):
        read_usage(call, literal(trace.attributes[key]))
    flat = {
        key[len("usage.") :]: value for key, value in trace.attributes.items() if key.startswith("usage.")
    }
    read_usage(call, flat)
    return replace(trace, input_tokens=call.input_tokens, output_tokens=call.output_tokens)


def with_history(trace: Trace) -> Trace:
    """Puts the earlier turns before a lone question. If they can't be read, it is marked as lacking them."""
    *system, question = trace.messages
    if question.role != "user" or any(turn.role != "system" for turn in system):
        return trace
    prompt = "\n".join(turn.text for turn in trace.messages)
    for key in sorted(HISTORIES.intersection(trace.attributes)):
        value = trace.attributes[key]
        turns = read_history(key, value)
        if turns is None and key in _OF_A_CHAT and str(value).strip() not in prompt:
            return replace(trace, messages=(*system, TRUNCATED, question))
        turns = _before(turns or [], question, trace.output)
        turns = [turn for turn in turns if not (system and turn.role == "system")]
        if not all(turn.text in prompt for turn in turns):  # a template may have written them into it
            return replace(trace, messages=(*system, *turns, question))
    return trace


def read_history(key: str, value: Any) -> list[Message] | None:
    """None where it may be a conversation, in a shape that is unknown."""
    items = literal(value, _PRINTED)
    if isinstance(items, dict):
        items = items.get("messages", items)
    if not isinstance(items, list):
        has_turns = _SPOKEN.search(items) if isinstance(items, str) else any(as_dict(items).values())
        return None if has_turns and key in _OF_A_CHAT else []
    listed = [turn for item in items for turn in _turns(item, in_pairs=key in _OF_A_CHAT)]
    if not all(listed):
        return None
    turns = [replace(turn, role=_ROLES.get(turn.role, "")) for turn in read_messages(listed)]
    is_read = all(turn.role for turn in turns) and any(turn.content for turn in turns)
    return turns if is_read or not items else None


def _turns(item: Any, *, in_pairs: bool) -> list[dict[str, Any]]:
    """From a message, a role with its text, or a question with its answer. Anything else is left empty."""
    if isinstance(item, list) and len(item) == 2:
        if str(item[0]).lower() in _ROLES:
            return [{"role": item[0], "content": item[1]}]
        asked, answered = (item[0], item[1] or "") if in_pairs else (None, None)
    else:
        asked = first(as_dict(item), "user", "human", "question")
        answered = first(as_dict(item), "assistant", "ai", "bot", "answer")
    if isinstance(asked, str) and isinstance(answered, str):
        return [{"role": "user", "content": asked}, {"role": "assistant", "content": answered}]
    turn = unwrapped(as_dict(item))
    return [turn if "role" in turn or is_message(turn) else {}]


def _before(turns: list[Message], question: Message, answer: str | None) -> list[Message]:
    """The history may have been logged with this call's question added, its tools' turns and its answer."""
    last = last_turn(turns, "user")
    if last < 0:
        return turns
    asked, said = turns[last].text.strip(), turns[-1].text.strip() if last < len(turns) - 1 else ""
    is_this_call = asked and asked in question.text and said in ("", (answer or "").strip())
    return turns[:last] if is_this_call else turns
