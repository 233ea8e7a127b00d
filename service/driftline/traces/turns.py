"""Finds a turn in a conversation."""

from collections.abc import Sequence

from driftline_evaluators import Message


def last_turn(turns: Sequence[Message], *roles: str) -> int:
    """The index of the last that has one of the roles, or -1."""
    for at in reversed(range(len(turns))):
        if turns[at].role in roles:
            return at
    return -1


def last_asked(turns: Sequence[Message]) -> str:
    """The text of the user's last turn, or "" if there is none."""
    at = last_turn(turns, "user")
    return turns[at].text if at >= 0 else ""
