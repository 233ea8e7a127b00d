"""What the verdict of a sequential test means for the incidents."""

from collections.abc import Sequence

from msgspec.structs import replace

from driftline.config import SERVED, Series
from driftline.drift.anchors.pool import Pool
from driftline.drift.anchors.state import FEWEST_ANCHORS, SequentialTest, Verdict
from driftline.drift.diagnosis.causes import UNKNOWN
from driftline.drift.diagnosis.state import Diagnosis
from driftline.drift.diagnosis.verdicts import concerns
from driftline.drift.incidents.incident import Incident
from driftline.drift.incidents.journal import Journal
from driftline.drift.incidents.passes import has_recovered, take_pass
from driftline.stats.detector import Mark


def step_anchors(journal: Journal, pool: Pool, series: Sequence[Series], sampled: int, last_seq: int) -> None:
    """Take what the anchors have found, and have them go on as the open incidents allow."""
    served = {one.evaluator: one for one in series if one.model == SERVED}
    for test, evaluator in pool.new_verdicts():
        _take_verdict(journal, pool, served[evaluator], test)
    for incident in _faults(journal):
        if incident.anchored and incident.model != SERVED and pool.is_edited(incident.model):
            journal.close(incident, "retired")  # as its series is
    if _faults(journal):
        pool.hold_answers()
    for done in pool.finished_passes(series):
        take_pass(journal, pool, done, last_seq)
    faults = _faults(journal)
    blamed = {i.evaluator for i in faults if "served" in i.causes}
    pool.upkeep(sampled, last_seq, in_doubt=bool(faults), blamed=blamed)


def _faults(journal: Journal) -> list[Incident]:
    return [i for i in journal.open.values() if i.measure == "score" and i.causes != ["traffic"]]


def _take_verdict(journal: Journal, pool: Pool, series: Series, test: SequentialTest) -> None:
    verdict = test.verdicts[series.evaluator]
    alike = journal.falls_of(series.evaluator)
    own = next((i for i in alike if i.anchored and i.model == SERVED), None)
    for incident in (i for i in alike if i.diagnosis.is_worse and not (i.anchored or i.slice)):
        if verdict.outcome == "worse" or _shows_recovery(incident, verdict):
            journal.mended(incident, verdict.outcome != "worse")
    if verdict.outcome != "worse":
        if own and _shows_recovery(own, verdict):
            journal.close(own, "recovered")
        return
    for incident in filter(_awaits_it, alike):
        journal.diagnosed(incident, replace(incident.diagnosis, verdict=verdict), incident.context)
    if not any(i.model == SERVED and i.diagnosis.is_worse for i in alike):
        change, judged = verdict.change, pool.replays.runs.all[verdict.run]
        worst = pool.replays.versions.items(judged.version, verdict.worst[:1]).values()
        mark = Mark(test.last_seq, next((item.id for item in worst), ""), judged.started_at)
        diagnosis = Diagnosis(mark, size=change.effect, after_run=verdict.run, verdict=verdict)
        own = journal.fell(series, own, diagnosis, mark, (verdict.before, verdict.before + change.effect))
    if own:
        journal.measured(own, verdict.change)


def _awaits_it(incident: Incident) -> bool:
    """One that has another cause would outlast the model's fault, and go on paging for it."""
    diagnosis = incident.diagnosis
    causes = set(incident.causes) - UNKNOWN - {"release"}
    unexplained = incident.model == SERVED and (not causes or "served" in causes)
    return concerns(diagnosis, incident.slice) and (unexplained or not diagnosis.is_tested)


def _shows_recovery(incident: Incident, verdict: Verdict) -> bool:
    """Only a later test than the one that blamed it can."""
    blame = incident.diagnosis.verdict
    if not (blame and blame.outcome == "worse" and blame.run < verdict.run):
        return False
    return verdict.outcome == "cleared" or (
        verdict.change.n >= max(FEWEST_ANCHORS, blame.change.n / 2)
        and has_recovered(incident, verdict.change)
    )
