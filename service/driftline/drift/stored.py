"""What is stored of each thing that changes in memory. These names are the store's format.

A field that is renamed in memory keeps its stored name here, with `field(name=...)`. The bounds tell state
that makes no sense, which is then set aside and rebuilt; and none can be written.
"""

import math
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from driftline.clock import Time
from driftline.drift.anchors.screen import DROPS
from driftline.drift.anchors.state import Inquiry, Verdict
from driftline.drift.detection.absence import Absence
from driftline.drift.detection.comparison import Ending
from driftline.drift.detection.gate import Item
from driftline.drift.diagnosis.causes import CAUSES
from driftline.drift.diagnosis.causes.release import Change
from driftline.drift.diagnosis.conclusion import Conclusion
from driftline.drift.diagnosis.context import Context
from driftline.drift.diagnosis.edits import PromptCheck
from driftline.drift.diagnosis.facts import Finding, Look, Severity, Stage, Tests
from driftline.drift.diagnosis.inputs.evidence import Evidence
from driftline.drift.diagnosis.state import Phase, Worse
from driftline.evalsets import Version
from driftline.stats import pairs
from driftline.stats.detector import LAMBDAS, POOLED, Mark
from driftline.stats.persistence import SPAN, Lasted
from driftline.stats.recovery import CLOSE_AT

_BETS = 2 * len(LAMBDAS)

Count = Annotated[int, Meta(ge=0, le=2**53)]
Sum = Annotated[float, Meta(ge=-1e-6, le=1e200)]
Level = Annotated[float, Meta(ge=-1e-6, le=1 + 1e-6)]
Positive = Annotated[float, Meta(gt=0, le=1e308)]
Drop = Annotated[float, Meta(ge=-1.001, le=1.001)]
Swing = Annotated[float, Meta(ge=-1e12, le=1e12)]
Place = Annotated[int, Meta(ge=0, le=2**62)]
IncidentId = Annotated[str, Meta(pattern=r"^i[0-9]{1,15}$")]
Pair = Annotated[list[Sum], Meta(min_length=2, max_length=2)]
History = dict[str, Annotated[tuple[Sum, ...], Meta(min_length=2, max_length=2 + _BETS)]]


def _need(condition: object) -> None:
    if not condition:
        raise ValueError("its values contradict each other")


def _check(history: History) -> None:
    _need(POOLED in history)
    for n, total, *sums in history.values():
        _need(0.5 < n <= history[POOLED][0] and total <= 1.001 * n and len(sums) in (0, _BETS))
        _need(all(0.999 * n <= value <= 1.001 * n * math.exp(max(LAMBDAS)) for value in sums))


class Bet(Struct, array_like=True):
    wealth: Annotated[float, Meta(ge=1, le=1e200)]
    evidence: Sum
    start: Mark | None
    before: History | None


class Detector(Struct):
    history: History
    within: list[Bet]
    across: list[Bet]
    outbreak: Annotated[list[Bet], Meta(max_length=1)] = field(
        default_factory=lambda: [Bet(1, 0, None, None)]
    )

    def __post_init__(self) -> None:
        _need(len(self.within) in (len(LAMBDAS), _BETS) and len(self.across) in (0, len(self.within)))
        if self.history:
            _check(self.history)


class Fall(Struct):
    baseline: History
    rose: bool
    began: float | None
    n: Count
    total: Sum
    recovery: Annotated[float, Meta(ge=0, le=CLOSE_AT)]
    lasted: Lasted = "none"
    ticket_from: Level = 0.0
    blocks: Count = 0
    held: bool = False
    paged: bool = False
    history: History | None = None
    counted: Level | None = None
    harder: Drop = 0.0
    recurs: bool = False
    large: bool = False
    likely_over: bool = False
    absence: Absence | None = None

    def __post_init__(self) -> None:
        _check(self.baseline)
        _check(self.history or self.baseline)
        _need(self.total <= 1.001 * self.n)


class Block(Struct, array_like=True):
    start: Mark
    n: Annotated[int, Meta(ge=1, le=2**53)]
    between: Sum
    counts: History

    def __post_init__(self) -> None:
        _check(self.counts | {POOLED: (self.n, 0.0)})
        _need(sum(tally[0] for tally in self.counts.values()) == self.n)


class Blocks(Struct, array_like=True):
    counts: History = {}
    between: Sum = 0.0
    blocks: Count = 0
    swings: Sum = 0.0
    measured: Sum = 0.0

    def __post_init__(self) -> None:
        if self.counts:
            _check(self.counts)


class Run(Struct, array_like=True):
    start: Mark
    evidence: Level
    n: Positive
    total: Sum

    def __post_init__(self) -> None:
        _need(self.n > 0.5 and self.total <= 1.001 * self.n)


class Persistence(Struct):
    reference: Blocks = field(default_factory=Blocks)
    older: Blocks = field(default_factory=Blocks)
    newer: Blocks = field(default_factory=Blocks)
    latest: Annotated[list[tuple[Positive, Drop, Swing]], Meta(max_length=SPAN)] = []
    runs: dict[int, Run] = {}
    gravity: Level = 0.0
    risen: Count = 0
    unsettled: Count = 0


class Hour(Struct, array_like=True):
    start: Mark
    moment: float
    n: Count
    total: Sum

    def __post_init__(self) -> None:
        _need(self.total <= 1.001 * self.n)


class AllTraffic(Struct):
    hour: Hour | None
    persistence: Persistence
    counted: Count
    apart: Annotated[float, Meta(ge=0.99, le=1000)] = 1.0
    last: float | None = None


class Watch(Struct):
    slice: str | None
    detector: Detector
    fall: Fall | None
    times: list[float]
    unfamiliar: Level = 0.0
    block: Block | None = None
    persistence: Persistence = field(default_factory=Persistence)
    before_rise: History | None = None
    all_traffic: AllTraffic | None = None
    rolled_back: tuple[Count, Count] | None = None
    faults: list[tuple[Count, Count]] = []

    def __post_init__(self) -> None:
        if self.before_rise:
            _check(self.before_rise)


class Trend(Struct):
    width: Annotated[int, Meta(ge=1)]
    runs: list[Pair]


class Conversation(Struct, array_like=True):
    chosen: Item
    rank: int
    prompt: str | None
    first: float
    last: float
    stored_at: Time


class Spell(Struct, array_like=True):
    began: float
    skipped: Count
    fed: Count


class Gate(Struct):
    moment: float
    times: list[float]
    held: dict[str, Conversation]
    spoken_for: dict[str, float]
    prompts: dict[str, float]
    skipped: dict[str, Count]
    spells: list[Spell] = []
    late_share: Level = 0.0


class PairTest(Struct):
    wealth: Annotated[list[Sum], Meta(min_length=len(pairs.LAMBDAS), max_length=len(pairs.LAMBDAS))]
    n: Count
    old: Sum
    new: Sum
    squares: Sum

    def __post_init__(self) -> None:
        _need(max(self.old, self.new, self.squares) <= 1.001 * self.n)


class Case(Struct, array_like=True):
    x: Level
    traits: tuple[str, ...]
    setting: str


class Turn(Struct, array_like=True):
    mark: Mark
    test: PairTest


class Comparison(Struct):
    field_name: str
    stable: str
    canary: str
    began: Mark
    test: PairTest
    worse_at: Mark | None
    recovery: Sum
    alone: bool
    ended: Ending | None
    until: Count
    waiting: list[Case]
    pending: list[Case]
    asked: dict[str, Count]
    turns: list[Turn] = []

    def __post_init__(self) -> None:
        _need(self.worse_at is None or self.test.n)
        _need(all(turn.test.n < self.test.n for turn in self.turns))


class Seen(Struct, array_like=True):
    first: Count
    last: Count
    n: Count
    mean: Level
    gap: Sum
    standing: bool
    route: bool
    accepted: bool = False


class Canaries(Struct):
    count: Count = 0
    versions: dict[str, dict[str, Seen]] = {}
    comparisons: list[Comparison] = []
    helpers: dict[str, Count] = {}

    def __post_init__(self) -> None:
        _need(all(each.field_name in self.versions for each in self.comparisons))


class Pace(Struct, array_like=True):
    fed: int = 0
    moment: float | None = None
    recent: tuple[tuple[Sum, Sum], tuple[Sum, Sum]] = ((0.0, 0.0), (0.0, 0.0))


class SeriesState(Struct):
    cursor: Count
    scored: Count
    total: Sum
    unscored: dict[str, Count]
    trend: Trend
    gate: Gate
    overall: Watch
    slices: dict[str, Watch]
    comparable_from: Count = 0
    first: list[Item] = []
    median: Positive | None = None
    normal_from: Count = 0
    pace: Pace = field(default_factory=Pace)
    canaries: Canaries = field(default_factory=Canaries)
    revised: Count = 0
    others: Level = 0.0

    def __post_init__(self) -> None:
        _need(self.total <= self.scored <= self.cursor)
        _need(all(watch.slice == name for name, watch in [(None, self.overall), *self.slices.items()]))
        _need(all(0 <= held.chosen.x <= 1 for held in self.gate.held.values()))
        _need(all(item.x > 0 for item in self.first))


class Tally(Struct):
    cursor: Count = 0
    assessed: Count = 0
    failures: Count = 0
    window: list[tuple[Level, Positive]] = []


class Baseline(Struct):
    run: Count
    answered: Level | None
    whole: bool


class SequentialTest(Struct):
    asked: Count
    judged: Count
    slice: str | None
    slope: Annotated[float, Meta(gt=0, le=1)]
    slack: Positive
    sampled: Count
    last_seq: Count
    reach: Count
    verdicts: dict[str, Verdict]
    leaned: bool
    ended: bool


class Growth(Struct):
    run: Count | None = None
    answered: Count = 0
    cursor: Count | None = None
    frozen_at: Count = 0
    trusted: Count = 0
    vouched: Count = 0
    in_doubt: bool = False


class Sums(Struct, array_like=True):
    n: Sum
    total: Sum


class Screen(Struct):
    before: Sums
    lately: Sums
    since: Sums
    cusums: Annotated[list[Sum], Meta(min_length=len(DROPS), max_length=len(DROPS))]
    peak: Sum
    times: list[float]
    stored_at: float
    waited: Sum
    a_day: Sum
    credit: Sum
    series: str = ""


class Anchors(Struct):
    version: Version
    wanted: Count
    facets: dict[str, list[str]]
    baselines: dict[str, Baseline]
    emptied: bool = False
    growth: Growth = field(default_factory=Growth)
    tests: dict[str, SequentialTest] = {}


class AnchorState(Struct):
    off: bool
    current: Anchors | None
    coming: Anchors | None
    renewal_due: bool
    check_at: Count
    passes: dict[str, Count]
    passed_at: dict[str, Time]
    pass_due: bool
    due_at: Time
    pass_failed: bool
    pass_count: Count
    pass_changes: dict[str, dict[str, float]]
    inquiry: Inquiry | None
    screens: dict[str, Screen] = {}
    tested_at: Time | None = None
    test_due: bool = False
    verdicts: dict[str, Count] = {}
    pass_gaps: dict[str, Level] = {}
    since: Count = 0


class PassWatch(Struct):
    reference: Count
    finished_at: Time | None
    detector: Detector


class Diagnosis(Struct):
    since: Mark
    at_trigger: Count
    size: float
    started_at: Time
    after_run: Count | None
    phase: Phase
    inquiry: Inquiry | None
    tests: Tests
    no_anchors: str | None
    worse: list[Worse]
    looks: tuple[Look, ...]
    looked_at: Count
    look_due: tuple[Count, Time] | None
    reached: Stage
    broken_pins: tuple[Finding, ...]
    conclusion: Conclusion
    verdict: Verdict | None = None
    inputs: Evidence | None = None
    judged_before: float = 0.0
    mended: bool = False
    asked_at: Level = 0.0
    asked_after: Count = 0


class Setting(Struct):
    shares: dict[str, float]
    familiar: list[str]
    missed: dict[str, float] = {}


class Facets(Struct):
    before: dict[str, dict[str, Level]]
    since: dict[str, dict[str, Pair]]
    n: Count
    comparable: bool
    totals_before: dict[str, dict[str, Pair]] = {}
    first: dict[str, list[str]] = {}
    timed: list[Change] | None = None
    doubtful: bool = False
    neighbours: list[str] = []
    settings: dict[str, Setting] = {}
    routes: list[str] = []


class Moments(Struct, array_like=True):
    n: Count
    mean: Drop
    squares: Sum


class Measurement(Struct):
    series: str
    reference: History
    facets: Facets
    earlier_changes: list[Change]
    drops: Moments
    blamed: list[Change] = []
    under: Moments = field(default_factory=lambda: Moments(0, 0.0, 0.0))
    undone: Moments = field(default_factory=lambda: Moments(0, 0.0, 0.0))
    rest: Moments = field(default_factory=lambda: Moments(0, 0.0, 0.0))
    changed_for_all: list[str] = []
    unrivalled: list[Change] = []
    at_least: Level = 0.0

    def __post_init__(self) -> None:
        _check(self.reference)


class VotedFall(Struct):
    series: str
    began: Place
    triggered: Place
    level: Level
    ended: Place | None = None
    again: Place | None = None


class Canary(Struct):
    series: str
    field: str
    stable: str | None
    name: str
    alone: bool


class Recurrence(Struct):
    period: Positive
    times: Annotated[int, Meta(ge=1, le=3)]
    began: float
    until: float
    depth: Level


class Incident(Struct):
    id: IncidentId
    benchmark: str
    evaluator: str
    model: str
    slice: str | None
    began: Mark
    triggered: Mark
    opened_at: Time
    before: Level
    after: Level
    diagnosis: Diagnosis
    rose: bool
    pairwise: bool
    measure: Literal["score", "latency", "cost"]
    median: Positive | None
    drop: float | None
    confirmed: bool
    changes: list[Change]
    context: Context | None
    causes: list[str]
    severity: Severity
    earlier_causes: list[str]
    floor: Severity
    closed_at: Time | None
    closed_by: (
        Literal["recovered", "accepted", "retired", "harmless", "rolled_back", "rolled_out", "gone"] | None
    )
    measurement: Measurement | None = None
    voted: VotedFall | None = None
    until: Count = 0
    lasted: Lasted = "none"
    prompts: PromptCheck = PromptCheck()
    canary: Canary | None = None
    retriggered: Count = 0
    fall: IncidentId | None = None
    shown_as: IncidentId | None = None
    last_time: float | None = None
    depth: Level = 0.0
    deepest: Level = 0.0
    recurrences: list[Recurrence] = []
    earlier_signs: list[Finding] = []

    def __post_init__(self) -> None:
        found = [finding.cause for finding in (*self.diagnosis.conclusion.findings, *self.earlier_signs)]
        _need({*self.causes, *self.earlier_causes, *found} <= set(CAUSES))
        _need((self.closed_at is None) == (self.closed_by is None))
        _need(
            self.closed_by
            or self.voted
            or self.canary
            or (self.measurement is None) != (self.diagnosis.after_run is None)
        )
