"""Evaluators of `type: feedback`, and a benchmark's `feedback` section."""

from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from driftline.config import evaluators
from driftline.config.base import Count, Duration, Section, Share, problem
from driftline.config.evaluators import Spec
from driftline_evaluators.settings import Text

_GOOD = "true yes up thumbs_up like liked good positive pass helpful 👍"
_BAD = "false no down thumbs_down dislike disliked bad negative fail unhelpful 👎"
_USUAL = {word: float(words is _GOOD) for words in (_GOOD, _BAD) for word in words.split()}
_SPELLING = str.maketrans(" -", "__", "\ufe0f\U0001f3fb\U0001f3fc\U0001f3fd\U0001f3fe\U0001f3ff")


class FeedbackConfig(Section):
    wait: Duration = Field(
        14 * 86400.0, description="How long a trace waits for feedback once it is read, and feedback for it."
    )
    per_hour: Count = Field(10_000, description="How many of an hour's traces can get feedback.")


class FeedbackSpec(Spec):
    """Takes its scores from the feedback called `name`, and never sees an answer."""

    type: Literal["feedback"]
    role: Literal["other"] = "other"
    name: Text = Field("feedback", description="The `name` of the feedback that it takes.")
    range: list[float] | None = Field(
        None, min_length=2, max_length=2, description="The worst number and the best. By default, 0 and 1."
    )
    choices: dict[str, Share] | None = Field(None, min_length=1, description="The score of each label.")

    @field_validator("choices", mode="before")
    @classmethod
    def _labels(cls, choices: Any) -> Any:
        """YAML reads some labels as bools and numbers."""
        if not isinstance(choices, dict):
            return choices
        labels = {label_of(label): score for label, score in choices.items()}
        if len(labels) < len(choices):
            raise problem("two labels differ only in their spelling")
        return labels

    @model_validator(mode="after")
    def _builds(self) -> Self:
        if self.range and self.choices:
            raise problem("give either 'range' or 'choices'", "range")
        if self.range and self.range[0] == self.range[1]:
            raise problem("expected the worst number and the best, such as [1, 5]", "range")
        return self

    @property
    def replays(self) -> Literal["none"]:
        return "none"

    def score(self, value: bool | float | str | None) -> float | None:
        """None for a value that this evaluator doesn't take."""
        if value is None:
            return None
        label = label_of(value)
        if self.choices:
            return self.choices.get(label, self._by_sense.get(_USUAL.get(label)))
        if label in _USUAL:
            return None if self.range else _USUAL[label]
        worst, best = self.range or (0, 1)
        with suppress(ValueError):
            if 0 <= (score := (float(label) - worst) / (best - worst)) <= 1:
                return abs(score)
        return None

    def score_of(self, value: bool | float | str | None, label: str | None) -> float | None:
        """A number beside a label is the more exact, unless it lists labels."""
        scores = map(self.score, (label, value) if self.choices else (value, label))
        return next((score for score in scores if score is not None), None)

    @property
    def takes(self) -> str:
        """In words, for a message."""
        if self.choices:
            return f"one of {', '.join(self.choices)}"
        if self.range:
            return f"a number from {min(self.range):g} to {max(self.range):g}"
        return "true, false or a number from 0 to 1"

    @cached_property
    def _by_sense(self) -> dict[float | None, float]:
        """YAML 1.1 reads the labels `yes` and `no` as true and false."""
        choices = self.choices or {}
        return {_USUAL[label]: choices[label] for label in ("true", "false") if label in choices}


if TYPE_CHECKING:
    AnySpec = Spec
else:
    AnySpec = Annotated[evaluators.OF_ANSWERS | FeedbackSpec, Field(discriminator="type")]


def label_of(value: object) -> str:
    """What the spellings of one value share: 4, 4.0 and "4"; "Thumbs up" and "thumbs_up"."""
    text = str(value).strip().casefold()
    try:
        return f"{float(text):.15g}"
    except ValueError:
        return text.translate(_SPELLING)


def spelled(name: str) -> str:
    """A spreadsheet's `Thumbs` is the config's `thumbs`."""
    return name.strip().casefold()
