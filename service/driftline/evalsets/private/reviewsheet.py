"""Review in a spreadsheet: the queue goes out as a sheet, and the decisions come back from it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple, TypeVar

from msgspec import Struct

from driftline.config.base import fingerprint
from driftline.errors import ConflictError, InputError
from driftline.evalsets.paging import pages
from driftline.evalsets.private import candidates, reviewing
from driftline.evalsets.private.candidates import Candidate, Label
from driftline.evalsets.private.parts import Parts
from driftline.evalsets.private.reviewing import (
    IN_THE_QUEUE,
    CandidateView,
    Decision,
    served_text,
    suggestion_of,
)
from driftline.evalsets.private.sheets import guard, refuse, to_csv, to_xlsx, unguard
from driftline.reports import words
from driftline.sources.rows import listing
from driftline.sources.tables import plain, read_rows
from driftline.store.samples import facts_of, traces_of
from driftline.traces import Rejection, Trace
from driftline.traces.final_call import in_words
from driftline_evaluators import Message

T = TypeVar("T")
SheetFormat = Literal["csv", "xlsx"]

_COLUMNS = ("id", "input", "output", "reference", "decision", "label", "reviewer", "slices", "canary", "seen")
_OF_A_REQUEST = ("documents", "tool_results")
_OWN = frozenset(map(plain, _COLUMNS + _OF_A_REQUEST))
_DECISIONS: dict[str, Literal["accept", "reject"]] = {
    word: meaning for meaning in ("accept", "reject") for word in (meaning, f"{meaning}ed", meaning[0])
}
_LABELS: dict[str, Label] = {
    word: meaning for meaning in ("pass", "fail") for word in (meaning, f"{meaning}ed", meaning[0])
}
_EACH_END = 2300  # characters of a long text; escaped, each may take seven of the 32,767 that a cell holds
_LINE, _BREAK = re.compile(r"(.*) line (\d+)"), re.compile(r"\r\n?|\n")
_CUT = " […] "
_INPUT_STAYS = "it is accepted with its own input, which a sheet can't edit; if that won't do, reject it"
_OUTPUT_STAYS = "its output was edited, and its reference was accepted as it was; correct that in the pages"
_REWRITTEN = (
    "its output has changed with its reference, as when a spreadsheet rewrites numbers, dates or letters; "
    "if the reference is right, clear the output"
)
_SEEN = re.compile(r"revision_(\d{1,9})(?:_([0-9a-f]{8}))?")
_ROUNDED = re.compile(r"-?\d(?:[.,]\d+)?E\+\d\d+|#(?:NAME\?|VALUE!|REF!|DIV/0!)|Err:\d{3}")


class SheetResult(Struct, frozen=True, omit_defaults=True):
    """`unchanged` rows hold no decision, or a known one. `skipped` ones are bad or late, and say why."""

    accepted: int
    rejected: int
    labelled: int
    unchanged: int
    skipped: list[str]
    warnings: list[str] = []


class _Row(NamedTuple):
    """`cells` are by our own names. `is_converted` is of a reference that is shown as a date or the like."""

    position: str
    cells: dict[str, str]
    is_converted: bool


def write_sheet(queue: Iterable[CandidateView], canary: str, form: SheetFormat) -> bytes:
    rows = [
        [
            view.id,
            _cut(_conversation(view.messages)),
            _cut(_output(view)),
            _cut(view.suggestion or ""),
            "",
            view.label or "",
            "",
            ", ".join(view.slices),
            canary,
            f"revision_{view.revision}_{_digest(_cut(view.suggestion or ''))}",
            _cut("\n\n".join(document.text for document in view.documents)),
            _cut("\n".join(in_words(step) for step in view.steps if step.kind == "tool")),
        ]
        for view in queue
    ]
    columns: tuple[str, ...] = _COLUMNS
    if any(any(row[len(_COLUMNS) :]) for row in rows):
        columns += _OF_A_REQUEST
    rows = [row[: len(columns)] for row in rows]
    if form == "csv":
        return b"".join(to_csv(columns, rows))
    menus = {"decision": ("accept", "reject"), "label": ("pass", "fail")}
    return to_xlsx(columns, rows, ("input", "output", "reference", *_OF_A_REQUEST), menus)


def import_sheet(
    parts: Parts, benchmark: str, content: bytes, name: str, reviewer: str | None, skip_bad: bool, named: bool
) -> SheetResult:
    """With a bad row nothing is taken, unless `skip_bad`. `reviewer` stands where a row names nobody."""
    rows, faults, unread = _rows(content, name)
    store, now, done = parts.store, parts.clock(), Counter[str]()
    skipped: dict[int, str] = {}
    bad: dict[int, str] = {}
    edited: dict[int, list[str]] = {}
    by_id: dict[str, list[int]] = {}
    for n, row in enumerate(rows):
        by_id.setdefault(row.cells["id"], []).append(n)
    with store.transaction():
        for page in pages(list(by_id)):
            known = candidates.named(store, benchmark, page)
            seqs = [candidate.seq for candidate in known.values()]
            traces, facts = traces_of(store, seqs), facts_of(store, seqs)
            outcomes: dict[str, Candidate] = {}
            for n in (n for id in page for n in by_id[id]):
                position, cells, _ = rows[n]
                position += f": id {words.brief(words.printable(cells['id']), 24)}"
                candidate = known.get(cells["id"])
                trace = traces.get(candidate.seq) if candidate else None
                try:
                    if (decision := _decision(rows[n], trace, reviewer)) is None:
                        continue
                    if candidate is None:
                        raise InputError(f"{benchmark} has no candidate with this id")
                    if named and decision.decision == "accept" and not decision.reviewer:
                        raise InputError("it names no reviewer; give your name, or fill in that column")
                    said = _signed(cells, decision)
                    after = reviewing.applied(candidate, decision, trace, facts.get(candidate.seq), now, said)
                    if outcomes.setdefault(after.id, after) != after:
                        raise InputError("an earlier row decides otherwise for the same id")
                    if decision.decision == "accept" and trace:
                        edited[n] = [f"{position}: {text}" for text in _lost_edits(cells, trace, decision)]
                except InputError as error:
                    bad[n] = f"{position}: {error}"
                except ConflictError as error:
                    skipped[n] = f"{position}: {error}"
            changed = [after for after in outcomes.values() if after != known[after.id]]
            candidates.save(store, benchmark, changed)
            done.update(
                c.state for c in changed if (c.state, c.item) != (known[c.id].state, known[c.id].item)
            )
            done.update(changed=len(changed), labelled=sum(c.label != known[c.id].label for c in changed))
        if not skip_bad:
            refuse(faults + [bad[n] for n in sorted(bad)])
    skipped |= bad
    unchanged = len(rows) - done["changed"] - len(skipped)
    late = faults + [skipped[n] for n in sorted(skipped)]
    warnings = [f"{name}: these columns are not read: {listing(unread)}"] * bool(unread)
    warnings += [warning for n in sorted(edited) for warning in edited[n]]
    return SheetResult(done["verified"], done["rejected"], done["labelled"], unchanged, late, warnings)


def _signed(cells: Mapping[str, str], decision: Decision) -> str | None:
    """A digest of a row that names its reviewer. One person may import the sheets of several."""
    said = [decision.decision, decision.label, decision.reference]
    return fingerprint(said)[:8] if cells.get("reviewer", "").strip() else None


def _lost_edits(cells: Mapping[str, str], trace: Trace, decision: Decision) -> Iterator[str]:
    """One who takes a name out of the question, or corrects the wrong column, must learn that it is lost."""
    if _is_edited(cells.get("input", ""), _conversation(trace.messages)):
        yield _INPUT_STAYS
    if decision.reference is None and _is_edited(cells.get("output", ""), _output(trace)):
        yield _OUTPUT_STAYS


def _is_edited(cell: str, text: str) -> bool:
    return bool(cell.strip()) and _loosely(unguard(cell)) != _loosely(_cut(text))


def _output(of: CandidateView | Trace) -> str:
    return served_text(of.output, of.tool_calls) or (f"[error] {of.error}" if of.error else "")


def _rows(content: bytes, name: str) -> tuple[list[_Row], list[str], list[str]]:
    """The rows, the faults, and the added columns that hold something."""
    if content.startswith(b"PK") and b"application/vnd.oasis.opendocument" in content[:100]:
        raise InputError(f"{name} is an .ods file; save it as xlsx (File, Save As, Excel), and send that")
    rows, faults, unread, breaks = [], [], list[str](), 0
    for row in read_rows(content, ["decision", "label"], name=name):
        # A spreadsheet numbers rows, and in a CSV file one row may take many lines.
        line = _LINE.fullmatch(row.position)
        position = f"{line[1]} row {int(line[2]) - breaks}" if line else row.position
        breaks += sum(len(_BREAK.findall(cell)) for cell in row.data.values()) if row.cells else 0
        if isinstance(row.data, Rejection):
            faults.append(f"{position}: {row.data.detail}")
            continue
        if not row.cells:
            raise InputError(f"{name}: a review sheet is CSV or xlsx")
        cells, added = dict[str, str](), dict[str, str]()
        for column, cell in row.data.items():
            if (own := plain(column)) in _OWN and own not in cells:
                cells[own] = cell
            elif cell.strip():
                added[column] = cell
        unread += [column for column in added if column not in unread]
        if "id" not in cells or not cells.keys() & {"decision", "label"}:
            raise InputError(f"{name}: it needs the columns id and decision (it has: {listing(row.data)})")
        # A decision that is taken is hard to mend. One that a team made itself has no `seen`.
        if "seen" in cells and (lost := _renamed(cells, added.values())):
            raise InputError(
                f"{name}: the column {lost} is gone, and these are new: {listing(unread)}; "
                "give it its name again, or delete the new ones"
            )
        cells["id"] = unguard(cells["id"].strip())
        rows.append(_Row(position, cells, "reference" in map(plain, row.formatted)))
    if not rows and not faults:
        raise InputError(f"{name}: there is no row in it")
    return rows, faults, unread


def _renamed(cells: Mapping[str, str], added: Iterable[str]) -> str | None:
    """A missing column that one of a row's added cells may belong to. A note is no label."""
    held = set(map(_as_word, added))
    fits = {"reference": held, "decision": held, "label": held & _LABELS.keys()}
    return next((column for column, found in fits.items() if found and column not in cells), None)


def _decision(row: _Row, trace: Trace | None, reviewer: str | None) -> Decision | None:
    cells = row.cells
    decision, label = _word(cells, "decision", _DECISIONS), _word(cells, "label", _LABELS)
    cell, suggested = cells.get("reference", ""), (trace and suggestion_of(trace)) or ""
    reference: str | None = unguard(cell)
    shown = _SEEN.fullmatch(cells.get("seen", "").strip())
    if shown and shown[2] == _digest(unguard(cell)) != _digest(_cut(suggested)) and trace:
        # The cell is as it went out, and the trace's reference has come since.
        if decision == "accept":
            raise ConflictError("a reference has come for it since the sheet was made; review it again")
        reference = None
    if decision == "accept" and trace and not suggested and not cell.strip():
        raise InputError("it has no reference; give one, or reject it")
    if reference is None or _loosely(reference) == _loosely(_cut(suggested)):
        reference = None  # untouched, so it is the suggestion to the letter, whatever the sheet did to it
    elif decision == "accept" and (row.is_converted or _ROUNDED.fullmatch(cell)):
        raise InputError(
            "the spreadsheet has rounded or converted the reference; type it after an apostrophe"
        )
    elif decision == "accept" and _CUT in cell and _cut(suggested) != suggested:
        raise InputError("the reference was cut short for the sheet; correct it in the pages")
    elif decision == "accept" and "reference" in cells and not cell.strip():
        raise InputError("the reference was cleared; give the right one, or reject it")
    elif decision is None and (trace is None or not cell.strip()):
        reference = None
    elif decision != "reject" and trace and _may_be_rewritten(suggested, cells, trace):
        raise InputError(_REWRITTEN)
    if decision is None and label is None and reference is None:
        return None
    seen = int(shown[1]) if shown else IN_THE_QUEUE
    return Decision(decision, reference, label, unguard(cells.get("reviewer", "")).strip() or reviewer, seen)


def _may_be_rewritten(suggested: str, cells: Mapping[str, str], trace: Trace) -> bool:
    """A CSV file without our apostrophes, or in a code page, spoils cells. Nobody needs to edit an output."""
    is_fragile = guard(suggested) != suggested or not suggested.isascii()
    return is_fragile and _is_edited(cells.get("output", ""), _output(trace))


def _word(cells: Mapping[str, str], column: str, meanings: Mapping[str, T]) -> T | None:
    word = _as_word(cells.get(column, ""))
    if word and word not in meanings:
        allowed = ", ".join(map(str, dict.fromkeys(meanings.values())))
        given = words.brief(words.printable(cells[column]), 24)
        raise InputError(f'the {column} must be {allowed} or empty, and is "{given}"')
    return meanings.get(word)


def _as_word(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).strip().casefold().removesuffix(".")


def _loosely(text: str) -> str:
    """Without what a spreadsheet may change in a cell that nobody edits. Lines and indents are kept."""
    visible = re.sub(r"[\0-\x08\x0e-\x1b\ufeff\ufffd-\uffff]", "", unicodedata.normalize("NFC", text))
    return "\n".join(re.sub(r"\s", " ", line).rstrip() for line in visible.strip().splitlines())


def _digest(text: str) -> str:
    return fingerprint(_loosely(text))[:8]


def _conversation(messages: Sequence[Message]) -> str:
    if len(messages) == 1:
        return messages[0].text
    return "\n\n".join(f"{m.role}: {served_text(m.text, m.tool_calls) or ''}" for m in messages)


def _cut(text: str) -> str:
    return text if len(text) <= 2 * _EACH_END else text[:_EACH_END] + _CUT + text[-_EACH_END:]
