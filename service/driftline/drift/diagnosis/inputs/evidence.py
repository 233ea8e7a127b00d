"""What is known of the inputs around a change point. It is stored with the incident, and holds no word."""

from typing import Annotated, Literal, NamedTuple

from msgspec import Meta, Struct

from driftline.stats.intervals import Z_01
from driftline.stats.paired import Difference
from driftline.traces.sample import Inputs

Share = Annotated[float, Meta(ge=0, le=1)]
Sign = Literal["search_failed", "no_documents", "score", "unrelated", "failed", "empty", "same"]

_AT_ONCE, _SOON = 100, 600  # samples


class Asked(NamedTuple):
    """A scored sample. `question` is empty when its text is gone, and it stands for `weight` traces."""

    seq: int
    score: float
    question: str
    inputs: Inputs | None
    weight: float = 1.0


class Signal(Struct, frozen=True):
    """A sign of bad input that has grown, with its shares of the requests. No `tool` is any of them.

    It is `from_prompt` when an edit of the prompt could have caused it too.
    """

    cause: Literal["retrieval", "tool"]
    sign: Sign
    tool: str | None
    before: Share
    after: Share
    from_prompt: bool = False


class Moved(Struct, frozen=True):
    """A topic whose share has grown, or that `fell` much further than the rest.

    Its words are those of its `samples` that hash to `features`.
    """

    before: Share
    after: Share
    score_before: Share | None
    score_after: Share
    features: tuple[int, ...]
    samples: tuple[Annotated[int, Meta(ge=0, le=2**53)], ...]
    fell: bool = False


class Evidence(Struct, frozen=True):
    """`n` is how many samples had come since the change point.

    `varying` is whether the application adds text that varies, and `changed` whether the questions have.
    `familiar` is the change in score of those most like the earlier ones, if there are enough.
    The new questions `explain` the change when it sits in them, and the familiar ones score as before.
    Chats have `lost_history` when fewer have their earlier turns, though their last ones read as before.
    `history_cut` is the most that they had, and the number that they are now cut to. Changed questions
    have been `usual_since` that time again, while the scores stayed low.
    """

    n: int
    varying: bool = False
    changed: bool = False
    familiar: Difference | None = None
    explain: bool = False
    signals: tuple[Signal, ...] = ()
    topics: tuple[Moved, ...] = ()
    lost_history: bool = False
    history_cut: tuple[int, int] | None = None
    usual_since: float | None = None

    @property
    def clears_the_application(self) -> bool:
        """Whether the fall is in new kinds of question, or may be and it is too soon to say."""
        # When no question is familiar, the application may have reworded them all.
        in_doubt = self.familiar.z > -2 and self.n < _SOON if self.familiar else self.n < _AT_ONCE
        return self.explain or (self.changed and in_doubt)

    def may_be_the_mix(self, fall: float) -> bool:
        """Whether more of a known kind of question may be all that happened. That kind is partly familiar."""
        familiar = self.familiar
        fell_too = familiar is not None and familiar.z < -Z_01 and -familiar.effect >= fall / 2
        return self.changed and not fell_too
