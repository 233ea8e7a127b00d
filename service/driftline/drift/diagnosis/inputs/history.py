"""Do the prompts hold less of their chats' earlier turns than they did, and is the fall in those?

Shorter chats alone may be the users' doing. It is the application's when follow-ups still come, without
what they follow.
"""

from collections.abc import Callable, Sequence
from statistics import fmean

from driftline.drift.diagnosis.inputs.evidence import Asked
from driftline.drift.diagnosis.inputs.likeness import MOST_FAMILIAR, Likeness, change_within
from driftline.drift.diagnosis.settings import LATEST
from driftline.stats.intervals import Z_10
from driftline.stats.paired import Difference, unpaired
from driftline.topics.question import first_turn_in, last_turn_in
from driftline.topics.words import vocabulary

_LIMITS = range(20)  # earlier turns
_USUAL, _STRAY = 0.1, 0.03
_FEWEST_MISSED, _FEWEST = 30, 20
_BEYOND_CHANCE = 3.5  # standard errors


def has_shrunk(before: Sequence[Asked], since: Sequence[Asked]) -> bool:
    """Whether chats beyond some length were usual, and lost a third of their share as the fall began."""
    old, new = _turns(before[-LATEST:]), _turns(since[:LATEST])
    for limit in _LIMITS if old and new else ():
        if (share := fmean(_over(limit, old))) < _USUAL:
            break
        change = unpaired(_over(limit, old), _over(limit, new))
        if change.z < -_BEYOND_CHANCE and change.effect <= -share / 3:
            return True
    return False


def cut_of(before: Sequence[Asked], since: Sequence[Asked]) -> tuple[int, int] | None:
    """The most earlier turns that a prompt had before and has now, if the longer chats have vanished."""
    # The change point is an estimate, so the samples next to it may belong to either side.
    old, new = _turns(before), _turns(since[len(since) // 3 :])
    for limit in _LIMITS if old and new else ():
        longer, shorter = fmean(_over(limit, old)), unpaired(_over(limit - 1, old), _over(limit - 1, new))
        if longer * len(new) >= _FEWEST_MISSED and fmean(_over(limit, new)) <= _STRAY * longer:
            # Fewer examples make every prompt shorter, and a limit only the long ones.
            return (max(old), limit) if longer <= 1 - _USUAL and abs(shorter.z) < _BEYOND_CHANCE else None
    return None


def holds_the_fall(before: Sequence[Asked], since: Sequence[Asked], cut: tuple[int, int] | None) -> bool:
    """Whether prompts now begin in the middle of a chat, while the whole chats fell under half as far."""
    examples = min(_turns(before))  # every prompt has so many
    if cut and cut[1] > examples:
        spared = _change_below(cut[1], before, since)
    else:
        spared = _change_in_first_turns(examples, before, since)
    if spared is None:
        return False
    least = spared.effect - (Z_10 * spared.error if cut else 0)  # a cut pages, so it must be sure
    return least > (fmean(_scores(since)) - fmean(_scores(before))) / 2


def _change_below(limit: int, before: Sequence[Asked], since: Sequence[Asked]) -> Difference | None:
    """In the chats that are too short to be cut, if the others now begin with other words."""
    (old, long_before), (new, long_since) = _parted(before, limit), _parted(since, limit)
    if min(map(len, (old, new, long_before, long_since))) < _FEWEST:
        return None
    is_cut = _likeness(long_before, long_since, first_turn_in).changed
    return unpaired(_scores(old), _scores(new)) if is_cut else None


def _change_in_first_turns(
    examples: int, before: Sequence[Asked], since: Sequence[Asked]
) -> Difference | None:
    """In the lone turns that read like first ones, if others now come among them, and follow-ups differ."""
    (old, follow_ups), (new, _) = _parted(before, examples + 1), _parted(since, examples + 1)
    if min(map(len, (old, new, follow_ups))) < _FEWEST:
        return None
    likeness = _likeness(old, new, last_turn_in)
    if not (likeness.changed and _likeness(old, follow_ups, last_turn_in).changed):
        return None
    sides = (likeness.before, old), (likeness.since, new)
    return change_within(MOST_FAMILIAR, *(list(zip(b, _scores(s), strict=True)) for b, s in sides))


def _parted(samples: Sequence[Asked], turns: int) -> tuple[list[Asked], list[Asked]]:
    """Those with fewer earlier turns, and the rest."""
    known = [(one, one.inputs.history) for one in samples if one.inputs]
    return [one for one, n in known if n < turns], [one for one, n in known if n >= turns]


def _likeness(some: Sequence[Asked], others: Sequence[Asked], turn_in: Callable[[str], str]) -> Likeness:
    return Likeness(*([vocabulary(turn_in(one.question)) for one in side] for side in (some, others)))


def _scores(samples: Sequence[Asked]) -> list[float]:
    return [one.score for one in samples]


def _turns(samples: Sequence[Asked]) -> list[int]:
    return [one.inputs.history for one in samples if one.inputs]


def _over(limit: int, turns: Sequence[int]) -> list[float]:
    return [float(n > limit) for n in turns]
