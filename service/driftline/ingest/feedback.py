"""Makes the stubs of traces and the remarks of feedback, with nothing raw left in either."""

import logging
import re
from collections import Counter, deque
from collections.abc import Mapping
from functools import cached_property, lru_cache
from itertools import starmap

import msgspec

from driftline.clock import HOUR
from driftline.config import Config
from driftline.config.base import nearest
from driftline.feedback.budget import Thinning
from driftline.feedback.notes import Keys, Notes, Reference, Remark, Stub
from driftline.feedback.takers import Takers
from driftline.ingest.budget import DRAWS
from driftline.ingest.facts import facets_of, release_of
from driftline.privacy import Hasher, Redactor
from driftline.privacy.hashing import id_kind, ids_in
from driftline.traces import Feedback, Rejection, Trace
from driftline.traces.feedback import INVALID
from driftline.traces.native import without_copied_steps
from driftline.traces.values import NESTED, as_text
from driftline_evaluators import Score
from driftline_evaluators.core import NO_REFERENCE

log = logging.getLogger(__name__)

COMMENT_CHARS = 500

_OTEL_CALL = re.compile(r"[0-9a-f]{32}-[0-9a-f]{16}")
_RESPONSE_KEYS = ("response_id", "gen_ai.response.id")
_REQUEST_KEYS = ("trace_id", "traceId", "request_id")
_MOST_FACETS, _MOST_TOLD, _MOST_OTHERS = 4096, 20, 20
_LATEST_VOTES, _FEWEST_UNFIT = 200, 10


class Noting:
    """Thread safe, though its counts may then be a little short. Without `budgeted`, every trace gets a stub.

    `watched` are the benchmarks that have a feedback evaluator. `unused` counts feedback that nothing takes.
    """

    def __init__(self, hasher: Hasher, redactor: Redactor, *, budgeted: bool) -> None:
        self._hasher, self._redactor, self._budgeted = hasher, redactor, budgeted
        self.watched: dict[str, Thinning] = {}
        self.unused = 0
        self._over: Counter[str] = Counter()
        self._facets: dict[object, str | None] = {}
        self._told: set[str] = set()
        self._owner = lru_cache(maxsize=4096)(lambda kind, id: self._keys.of_owner(kind, id))

    def configure(self, config: Config) -> None:
        old, self.watched = self.watched, {}
        self._judged = {name for name, b in config.benchmarks.items() if b.judges_need_references}
        self._has_references = bool(config.benchmarks)  # no default rule reads one
        self._takers = Takers(config)
        # Of the latest votes of each name, whether any evaluator took the value.
        self._fits = {name: deque[bool](maxlen=_LATEST_VOTES) for name in self._takers.by_name}
        for name in self._takers.benchmarks.values():
            per_hour = config.benchmarks[name].feedback.per_hour
            self.watched[name] = old.get(name) or Thinning(per_hour)
            self.watched[name].per_hour = per_hour

    def lacks_reference(self, benchmark: str, trace: Trace, scores: Mapping[str, Score]) -> bool:
        return trace.reference is None and (benchmark in self._judged or NO_REFERENCE in scores.values())

    def stub(
        self,
        name: str,
        trace: Trace,
        draw: int,
        time: float,
        slices: tuple[str, ...],
        sample: str | None,
        notes: Notes,
    ) -> None:
        """Add its stub to `notes`, unless it has no id, or is over the budget and no `sample`."""
        budget = self.watched.get(name) if self._budgeted else None
        if budget and not budget.keeps(time, draw / DRAWS) and not sample:
            self._over[name] += 1
            return
        id, conversation, user, others = trace.id, trace.conversation, trace.user, None
        response, request = (*trace.other_ids, None)[:2] if trace.other_ids else (None, None)
        keys, names_someone = _keys_of_ids(tuple(trace.attributes))
        if keys:
            given = [as_text(trace.attributes[key]) if key else None for key in keys]
            response, request = response or given[0], request or given[1]
        if names_someone or trace.steps or not NESTED.isdisjoint(map(type, trace.attributes.values())):
            others = tuple(starmap(self._owner, _others_of(trace))) or None
            if names_someone and not conversation and (conversation := _conversation_in(trace)):
                others = (*(others or ()), self._keys.of(conversation))
        if id and len(id) == 49 and _OTEL_CALL.fullmatch(id):
            request = id[:32]
        if not (id or response or request or conversation):
            return
        key = self._keys.of
        stub = Stub(
            name,
            time,
            time == trace.time,
            key(id or f"\0{draw}"),
            key(response) if response else None,
            key(request) if request else None,
            key(conversation) if conversation else None,
            self._owner("user", user) if user else None,
            slices,
            self._facets_of(trace),
            sample,
            others,
        )
        notes.stubs.append(stub)

    def completed(self, notes: Notes) -> Notes | None:
        """None if they are not worth a write. The count of traces over the budget then waits for the next."""
        if not notes:
            return None
        over, self._over = self._over, Counter()
        notes.over_budget = dict(over)
        return notes

    def takes(self, feedback: Feedback) -> bool:
        return bool(self._takers.of(feedback))

    def note(self, feedback: Feedback, arrived: float, notes: Notes) -> Rejection | None:
        """Add it to `notes` if anything takes it. A value that no evaluator of its name takes is refused."""
        takers, vote = self._takers.of(feedback), self._takers.vote_in(feedback)
        scores = self._takers.scores_of(vote)
        if takers:
            self._fits[vote.name].append(bool(scores))
        reference = self._reference(feedback.reference) if self._has_references else None
        if scores or reference:
            keys, redactor = tuple(map(self._keys.of, feedback.ids)), self._redactor
            shown = (redactor.stored_id("trace", id).encode() for id in feedback.ids)
            comment = redactor.label(feedback.comment, COMMENT_CHARS) if scores and feedback.comment else ""
            masked = tuple(map(self._keys.mask, keys, shown))
            # One that is dated ahead would outlast every later word.
            said_at = feedback.time if feedback.time and feedback.time < arrived + HOUR else arrived
            notes.remarks.append(
                Remark(keys, masked, said_at, scores, comment, reference, vote if scores else None)
            )
        elif not takers:
            self._unused(feedback)
        if takers and not scores:
            evaluator, spec = takers[0].evaluator, takers[0].spec
            return Rejection(
                INVALID, f"the feedback's value doesn't fit {evaluator}, which takes {spec.takes}"
            )
        return None

    def problems(self) -> list[str]:
        """Where thumbs are sent as 1 and -1, only the complaints are refused, and the score is perfect."""
        return [
            f"benchmark {benchmark}: {unfit} of the last {len(fits)} votes don't fit {evaluator}, "
            f"which takes {spec.takes}, so its score leaves them out; set its `range` or `choices`"
            for name, fits in self._fits.items()
            if (unfit := fits.count(False)) >= _FEWEST_UNFIT
            for benchmark, _, evaluator, spec in self._takers.by_name.get(name, ())
        ]

    @cached_property
    def _keys(self) -> Keys:
        """Made on first use, since a store adopts its hash key after it is opened."""
        return Keys(self._hasher)

    def _facets_of(self, trace: Trace) -> str:
        """A system prompt is read only once it repeats: one of its own for each call would cost too much."""
        first, release = trace.prompt[0], release_of(trace)
        prompt = hash(first.content) if first.role == "system" and type(first.content) is str else None
        if (facets := self._facets.get(key := (trace.model, release, prompt))) is not None:
            return facets
        if len(self._facets) >= _MOST_FACETS:
            self._facets.clear()
        if prompt is not None and key not in self._facets:
            self._facets[key] = None
            key = trace.model, release, None
        if (facets := self._facets.get(key)) is None:
            bare = trace if key[2] is not None else msgspec.structs.replace(trace, messages=(), steps=())
            facets = msgspec.json.encode(facets_of(bare, self._redactor, self._hasher)).decode()
            self._facets[key] = facets
        return facets

    def _reference(self, text: str | None) -> Reference | None:
        if text is None:
            return None
        redaction = self._redactor.redact(Trace((), reference=text))
        self._redactor.count(redaction)
        kept = redaction.trace and redaction.trace.reference
        return Reference(kept or "", kept != text)

    def _unused(self, feedback: Feedback) -> None:
        self.unused += 1
        if len(self._told) < _MOST_TOLD and (name := self._redactor.label(feedback.name)) not in self._told:
            self._told.add(name)
            what = f"feedback named '{name}'; {nearest(name, self._takers.by_name)}"
            log.warning("no evaluator takes %s", what if feedback.is_vote else "a late reference")


@lru_cache(maxsize=256)
def _keys_of_ids(keys: tuple[str, ...]) -> tuple[tuple[str | None, ...] | None, bool]:
    """The attributes with a response's id and a request's, if any; and whether one has an owner's."""
    found = tuple(next((key for key in own if key in keys), None) for own in (_RESPONSE_KEYS, _REQUEST_KEYS))
    return found if any(found) else None, any(map(id_kind, keys))


def _others_of(trace: Trace) -> list[tuple[str, str]]:
    """Besides its own user and conversation, each kind and id by which `forget` would find its sample."""
    own = {"user": trace.user, "conversation": trace.conversation}
    named = list(ids_in(without_copied_steps(trace).attributes))
    named += ids_in([value for step in trace.steps for value in (step.input, step.output)])
    return [(kind, id) for kind, id in dict.fromkeys(named) if id != own[kind]][:_MOST_OTHERS]


def _conversation_in(trace: Trace) -> str | None:
    """One that only an attribute names, such as `app.session_id`. Feedback may name it too."""
    ids = (value for key, value in trace.attributes.items() if id_kind(key) == "conversation")
    return next(filter(None, (as_text(id) for id in ids if type(id) not in NESTED)), None)
