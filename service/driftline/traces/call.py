"""A model call while it is being pieced together from another tool's record."""

from typing import Any

from msgspec import Struct

from driftline.traces.trace import RunIds, Trace
from driftline.traces.values import as_count, as_ending, as_text, first, service_of
from driftline_evaluators import Message, ToolCall

# Attributes that are really fields. Ids must leave the attributes, since only the fields are hashed.
_FIELD_OF = {
    **dict.fromkeys(("user.id", "enduser.id", "user_id", "userId", "user", "end_user"), "user"),
    **dict.fromkeys(("gen_ai.request.user", "gen_ai.user", "llm.user", "langfuse.user.id"), "user"),
    **dict.fromkeys(("gen_ai.conversation.id", "session.id", "langfuse.session.id"), "conversation"),
    **dict.fromkeys(("conversation", "conversation_id", "session_id", "sessionId"), "conversation"),
    **dict.fromkeys(("thread_id", "langfuse_session_id"), "conversation"),
    **dict.fromkeys(("langfuse_user_id", "user_api_key_end_user_id", "user_api_key_user_id"), "user"),
    "gcp.vertex.agent.session_id": "conversation",
    "task": "task",
    "reference": "reference",
}
_RANKS = {key: rank for rank, key in enumerate(_FIELD_OF)}
OWNER_KEYS = {key: field for key, field in _FIELD_OF.items() if field in ("user", "conversation")}
_NO_MESSAGES = (Message("user", ""),)
_LABEL_TOKENS = 10  # a limit this low is set to fit a label, which may well fill it


class Call(Struct):
    """Trace's fields, still open to change. `finish` is the emitter's own word."""

    messages: list[Message] = []
    id: str | None = None
    time: float | None = None
    task: str | None = None
    model: str | None = None
    requested_model: str | None = None
    response_id: str | None = None
    request_id: str | None = None
    conversation: str | None = None
    user: str | None = None
    tools: tuple[Any, ...] = ()
    output: str | None = None
    tool_calls: tuple[ToolCall, ...] = ()
    finish: str | None = None
    error: str | None = None
    reference: str | None = None
    latency_s: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    attributes: dict[str, Any] = {}
    params: dict[str, Any] = {}
    output_truncated: bool = False

    @property
    def has_text(self) -> bool:
        return self.output is not None or any(message.content for message in self.messages)

    @property
    def _limit(self) -> int | None:
        return as_count(first(self.params, "max_completion_tokens", "max_tokens"))

    def instruct(self, system: str) -> None:
        """Put the system prompt first, unless the emitter has listed it among the messages too."""
        if system and not any(m.role == "system" and m.content == system for m in self.messages):
            self.messages.insert(0, Message("system", system))

    def fill(self, other: "Call") -> None:
        """Take from another account of the same call whatever this one lacks."""
        if not any(message.content for message in self.messages):
            self.messages = other.messages or self.messages
            self.tools = other.tools or self.tools  # without text, an emitter leaves the schemas out too
        elif len(self.messages) == 1 and self.messages[0].role == "system" and other.messages:
            instructions, self.messages = (
                self.messages[0].text,
                list(other.messages),
            )  # Strands has them apart
            self.instruct(instructions)
        if not any(call.arguments is not None for call in self.tool_calls):
            self.tool_calls = other.tool_calls or self.tool_calls
        self.tools = self.tools or other.tools
        self.attributes = other.attributes | self.attributes
        self.params = other.params | self.params
        self.output_truncated |= other.output_truncated
        for name in self.__struct_fields__:
            if getattr(self, name) is None:
                setattr(self, name, getattr(other, name))

    def trace(self) -> Trace:
        attributes = self.attributes
        for key in sorted(filter(_RANKS.__contains__, attributes), key=_RANKS.__getitem__):
            if (value := as_text(attributes.pop(key))) and not getattr(self, _FIELD_OF[key]):
                setattr(self, _FIELD_OF[key], value)
        finish = as_ending(self.finish)
        if finish == "error":
            finish, self.error = None, self.error or f"the answer ended with {self.finish}"
        if not self.error and (finish == "stop" or not self.finish):
            finish = "tool_calls" if self.tool_calls else "stop" if self.output else finish
            if not self.finish and _LABEL_TOKENS < (self.output_tokens or 0) == self._limit:
                finish = "length"
        ids = tuple([id for id in (self.response_id, self.request_id) if id and id != self.id])
        return Trace(
            tuple(self.messages) or _NO_MESSAGES,
            self.id,
            self.time,
            self.task or service_of(attributes),
            self.model or self.requested_model or None,
            self.conversation or None,
            self.user or None,
            self.tools,
            self.output or None if self.tool_calls or self.error else self.output,
            self.tool_calls,
            finish,
            self.error,
            self.reference,
            self.latency_s,
            self.input_tokens,
            self.output_tokens,
            attributes,
            self.params,
            self.output_truncated and self.output is None and not self.tool_calls,
            other_ids=RunIds(ids) if self.request_id in ids else ids,
        )
