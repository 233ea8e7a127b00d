"""Which scores feed the detectors. The bound needs exchangeable scores, and repeats are not."""

import math
from statistics import median

from msgspec import Struct

from driftline.clock import DAY, HOUR
from driftline.drift.detection.strata import stratum_of
from driftline.stats.detector import Mark
from driftline.store.samples import Scored

LATE_S = 4 * HOUR
QUIET_S = 600.0
LONGEST_CONVERSATION_S = HOUR
REPEAT_S = HOUR
UNTIMED_GAP_S = REPEAT_S / 120  # without times, 120 samples count as an hour

_RECENT, _LATELY = 100, 500  # samples
_SPELL_SKIPS, _SPELL_FEEDS, _SPELLS = 100, 10, 3
_STARVED_FROM, _ALWAYS_STARVED_FROM = 20, 100  # scores that are skipped for each that is fed
_FORGET_EVERY = 16
_MOST_HELD = 1000
_MOST_REMEMBERED = 5000


class Item(Struct, frozen=True, array_like=True):
    """A score on its way to the detectors, which hold it against the earlier ones of its `stratum`.

    `control` is the control's result on the same question.
    """

    x: float
    mark: Mark
    slices: tuple[str, ...] = ()
    facets: dict[str, str] = {}
    stored_at: float = 0.0
    stratum: str = ""
    control: str = ""


def mark_of(scored: Scored) -> Mark:
    return Mark(scored.seq, scored.facts.trace_id, scored.facts.time)


class Conversation(Struct, array_like=True):
    chosen: Item
    rank: int
    prompt: str | None
    first: float
    last: float
    stored_at: float


class Spell(Struct, array_like=True):
    """It ends once it has lasted an hour and skipped `_SPELL_SKIPS`, so a burst fills no more than two."""

    began: float
    skipped: int = 0
    fed: int = 0


class Gate(Struct):
    """`moment` is the newest sample's time, or a count in its place. `held` is by last activity.

    None of `times` is after `ceiling`, which spares most samples the median. `spells` are the latest
    since one that fed `_SPELL_FEEDS`. `late_share` is that of about the last `_LATELY` samples.
    """

    moment: float = 0.0
    times: list[float] = []
    held: dict[str, Conversation] = {}
    spoken_for: dict[str, float] = {}
    prompts: dict[str, float] = {}
    skipped: dict[str, int] = {}
    ceiling: float = math.inf
    spells: list[Spell] = []
    late_share: float = 0.0

    def is_starved(self, scored: int) -> bool:
        """Whether scores have come for hours and hardly any was fed: a tenth of the usual share."""
        usual = scored / max(1, scored - sum(self.skipped.values()))
        bar = min(_ALWAYS_STARVED_FROM, max(_STARVED_FROM, 10 * usual))
        return sum(spell.skipped >= bar * spell.fed for spell in self.spells[:-1]) >= _SPELLS

    def offer(self, scored: Scored, x: float, control: str = "") -> list[Item]:
        """The items that are ready now that this score has come."""
        facts = scored.facts
        if facts.time is not None and self._is_late(facts.time):
            return self._skip("late")
        self.moment = self.moment + UNTIMED_GAP_S if facts.time is None else facts.time
        ready = self.release() if self.held else []
        item = Item(
            x, mark_of(scored), facts.slices, facts.facets, scored.stored_at, stratum_of(facts.topic), control
        )
        name = facts.conversation
        if name is None:
            return ready + self._unless_repeat(item, facts.prompt, self.moment)
        if abs(self.moment - self.spoken_for.get(name, -DAY)) < DAY:
            return ready + self._skip("conversation")
        turn = Conversation(item, facts.rank, facts.prompt, self.moment, self.moment, scored.stored_at)
        if earlier := self.held.pop(name, None):
            self._skip("conversation")
            turn.first = earlier.first
            if earlier.rank < turn.rank:
                turn.chosen, turn.rank, turn.prompt = earlier.chosen, earlier.rank, earlier.prompt
        if self.moment - turn.first >= LONGEST_CONVERSATION_S:
            return ready + self._feed(name, turn)
        self.held[name] = turn
        return ready

    def release(self, now: float = 0.0) -> list[Item]:
        """One item for each conversation that has gone quiet, by the traces' time or by the clock."""
        ready: list[Item] = []
        while self.held:
            name, oldest = next(iter(self.held.items()))
            quiet = max(self.moment - oldest.last, now - oldest.stored_at) >= QUIET_S
            dated_ahead = oldest.last - self.moment > LATE_S  # it would hold up those behind it
            if not (quiet or dated_ahead or len(self.held) >= _MOST_HELD):
                break
            ready += self._feed(name, self.held.pop(name))
        return ready

    def _feed(self, name: str, conversation: Conversation) -> list[Item]:
        # By its own time, since the trace that ended the wait may be misdated; and not if it is itself.
        if conversation.first - self.moment <= LATE_S:
            self._remember(self.spoken_for, name, conversation.first, DAY)
        return self._unless_repeat(conversation.chosen, conversation.prompt, conversation.last)

    def _is_late(self, time: float) -> bool:
        late = False
        if self.ceiling - time > LATE_S:
            self.ceiling = max(self.times, default=time)
            late = bool(self.times) and median(self.times) - time > LATE_S
        if time > self.ceiling:
            self.ceiling = time
        # Late samples count too, so that the median follows when the senders' clocks are set back for good.
        self.times.append(time)
        del self.times[:-_RECENT]
        self.late_share += (late - self.late_share) / _LATELY
        return late

    def _unless_repeat(self, item: Item, prompt: str | None, moment: float) -> list[Item]:
        if prompt is not None:
            if prompt in self.prompts and abs(moment - self.prompts[prompt]) <= REPEAT_S:
                return self._skip("repeat")
            self._remember(self.prompts, prompt, moment, REPEAT_S)
        if self.spells:
            self.spells[-1].fed += 1
            self.spells = self.spells if self.spells[-1].fed < _SPELL_FEEDS else []
        return [item]

    def _skip(self, reason: str) -> list[Item]:
        self.skipped[reason] = self.skipped.get(reason, 0) + 1
        last = self.spells[-1] if self.spells else None
        if last is None or (last.skipped >= _SPELL_SKIPS and abs(self.moment - last.began) >= HOUR):
            self.spells = [*self.spells[-_SPELLS:], last := Spell(self.moment)]
        last.skipped += 1
        return []

    def _remember(self, memory: dict[str, float], key: str, moment: float, span: float) -> None:
        memory.pop(key, None)
        memory[key] = moment
        if len(memory) <= _MOST_REMEMBERED and len(memory) % _FORGET_EVERY:
            return
        if len(memory) > _MOST_REMEMBERED:
            del memory[next(iter(memory))]
        if moment - next(iter(memory.values())) <= span:
            return
        # A few traces that are dated ahead must not make all else look old.
        now = min(moment, median(self.times)) if self.times else moment
        while now - memory[next(iter(memory))] > span:
            del memory[next(iter(memory))]
