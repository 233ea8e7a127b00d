"""Rules and judges that score a model's answer in [0, 1], or say why they can't."""

from driftline_evaluators.core import (
    Answer,
    Case,
    ChatModel,
    Evaluator,
    Message,
    ModelError,
    Part,
    Score,
    ToolCall,
    evaluate,
)
from driftline_evaluators.judges.rubric import Judge
from driftline_evaluators.rules.health import Complete, NoError, NoRefusal
from driftline_evaluators.rules.structure import JsonSchema
from driftline_evaluators.rules.text import Match, Regex

__all__ = [
    "Answer",
    "Case",
    "ChatModel",
    "Complete",
    "Evaluator",
    "JsonSchema",
    "Judge",
    "Match",
    "Message",
    "ModelError",
    "NoError",
    "NoRefusal",
    "Part",
    "Regex",
    "Score",
    "ToolCall",
    "evaluate",
]
