"""Reads a file of eval items, all or nothing."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from hashlib import sha256
from typing import Any

import msgspec
from msgspec.structs import replace

from driftline.errors import InputError, UnreadableError
from driftline.evalsets.compare import mera
from driftline.evalsets.items import Item, Origin, Verified
from driftline.evalsets.private.exports import exported, row_of
from driftline.evalsets.private.reviewing import served_text
from driftline.evalsets.private.sheets import refuse, unguard
from driftline.sources.columns import ColumnMap, follow
from driftline.sources.rows import listing
from driftline.sources.tables import Row, Source, plain, read_rows
from driftline.traces import Rejection
from driftline.traces.bodies.params import read_params
from driftline.traces.jsontext import embedded, parse_json
from driftline.traces.native import from_native, is_prefill
from driftline.traces.values import as_dict, as_list, as_text
from driftline_evaluators import Message

# The fields of an item, with the names that data sets give them besides those that traces do.
_FIELDS = {
    "id": ("question_id", "item_id"),
    "messages": (),
    "input": ("text", "problem"),
    "system": ("system",),
    "reference": ("answer", "correct_answer", "target", "gold", "ideal", "label"),
    "tools": (),
    "attributes": (),
    "user": (),
    "conversation": (),
}
_STRUCTURED = ("messages", "tools", "attributes")
_OF_AN_EXPORT = frozenset({"canary", "core", "source", "verified_by", "verified_at", "forgotten", "request"})
_EXPORTED = {plain(name): name for name in (*_OF_AN_EXPORT, "slices", "documents", "params")}
_SHOW_AN_EXPORT = _OF_AN_EXPORT - {"canary", "request"}  # a team's own table may have some of them
_WRAPPERS = ("items", "data", "data.test", "data.train", "examples", "rows")
_FORMATTED = (
    "the reference is read as the workbook holds it, such as 0.15 where it shows 15%, or a date with its "
    "time; to keep what it shows, save the sheet as CSV"
)


class _Upload(msgspec.Struct, forbid_unknown_fields=True):
    items: list[Any]
    examples: list[Any] = []


def read_items(source: Source, columns: ColumnMap, name: str, warnings: list[str]) -> list[Item]:
    """Raises an InputError that names the bad rows. An `origin` holds the file's own ids, not yet hashed."""
    rows = read_rows(source, [*columns.inputs(), *_FIELDS["input"]], name=name)
    return _items_of(_unwrapped(rows), columns, name, warnings)


def _items_of(rows: Iterable[Row], columns: ColumnMap, name: str, warnings: list[str]) -> list[Item]:
    if unknown := [f for f in columns.columns if f not in _FIELDS and not f.startswith("attributes.")]:
        raise InputError(f"--map {unknown[0]}: an item has no such field (it has: {', '.join(_FIELDS)})")
    items: list[Item] = []
    faults: list[str] = []
    formatted: list[str] = []
    first_at: dict[str, str] = {}
    unnamed: Counter[str] = Counter()
    for row in rows:
        try:
            item = _item(row, columns)
        except UnreadableError as error:
            faults.append(f"{row.position}: {error}")
            continue
        if item is None:
            continue
        if row.formatted and item.reference in map(row.data.get, row.formatted):
            formatted.append(row.position)
        if not item.id:  # from the content, so that it holds when rows are added or sorted
            stem = "q" + sha256(msgspec.json.encode(item.messages)).hexdigest()[:12]
            unnamed[stem] += 1
            item = replace(item, id=stem if unnamed[stem] == 1 else f"{stem}-{unnamed[stem]}")
        if item.id in first_at:
            faults.append(f"{row.position}: it has the same id as {first_at[item.id]}")
        first_at.setdefault(item.id, row.position)
        items.append(item)
    refuse(faults)
    if formatted:
        warnings.append(f"{formatted[0]}: {_FORMATTED} (rows like it: {len(formatted)})")
    if not items:
        raise InputError(f"{name}: there is no item in it")
    return items


def _unwrapped(rows: Iterable[Row]) -> Iterator[Row]:
    for row in rows:
        lists = [follow(row.data, key.split(".")) for key in _WRAPPERS] if isinstance(row.data, dict) else []
        inner = next((found for found in lists if isinstance(found, list)), None)
        if inner is None or row.data.keys() & {"input", "messages", "question", "prompt"}:
            yield row
        else:
            place = row.position.removesuffix(" item 1")
            yield from (Row(data, f"{place} item {n}") for n, data in enumerate(inner, 1))


def _item(row: Row, columns: ColumnMap) -> Item | None:
    """None for the gap that a forgotten item left in an export."""
    if isinstance(data := row.data, Rejection):
        raise UnreadableError(data.reason, data.detail)
    if not isinstance(data, dict):
        raise UnreadableError("not_an_object", "not a JSON object")
    if item := mera.item_of(data):
        return item
    core, verified, request, slices = False, None, False, tuple[str, ...]()
    if export := _as_exported(data):
        data = export
        if _is_yes(data.get("forgotten")):
            return None
        core, request = _is_yes(data.get("core")), _is_yes(data.get("request"))
        verified = _verified(data, row.cells)
        data = {key: unguard(v) if row.cells else v for key, v in data.items() if key not in _OF_AN_EXPORT}
        if slices := _slices(data.get("slices")):
            del data["slices"]
    paths = _assign(list(data), columns)
    if not paths.keys() & {"input", "messages"}:
        fault = f"no column holds the input; name one with --map input=COLUMN (it has: {listing(data)})"
        raise InputError(f"{row.position}: {fault}") if row.cells else UnreadableError("no_input", fault)
    fields = {name: _value(name, data, path, row.cells) for name, path in paths.items()}
    used = {path[0] for path in paths.values()}
    attributes = {key: value for key, value in data.items() if key not in used}
    if row.cells:
        attributes = {key: cell.strip() for key, cell in attributes.items() if cell.strip()}
    attributes |= {n.removeprefix("attributes."): v for n, v in fields.items() if n.startswith("attributes.")}
    if export and "documents" in attributes:
        attributes["documents"] = embedded(attributes["documents"])
    item = _built({name: fields.get(name) for name in _FIELDS}, attributes)
    if not export:
        item = _without_its_answer(item)
    return replace(item, core=core, verified=verified, request=request or item.request, slices=slices)


def _as_exported(data: dict[str, Any]) -> dict[str, Any] | None:
    """With an export's own names, if it is a row of one. Its header may have been retyped, or tidied."""
    named = {_EXPORTED.get(plain(key), key): value for key, value in data.items()}
    return named if "canary" in data or named.keys() >= _SHOW_AN_EXPORT else None


def _is_yes(value: Any) -> bool:
    return str(value).strip().lower() in ("yes", "true")


def _slices(value: Any) -> tuple[str, ...]:
    """Anything else in a column of that name is an attribute."""
    listed = as_list(embedded(value))
    return tuple(listed) if all(isinstance(label, str) and "=" in label for label in listed) else ()


def _verified(data: dict[str, Any], cells: bool) -> Verified | None:
    by, at = (as_text(data.get(key)) or "" for key in ("verified_by", "verified_at"))
    if not by.strip():
        return None
    try:
        time = datetime.fromisoformat(unguard(at))
    except ValueError:
        raise UnreadableError("invalid_row", "its verified_at is no time like 2026-01-31T09:00:00Z") from None
    return Verified(unguard(by) if cells else by, time.replace(tzinfo=time.tzinfo or UTC).timestamp())


def _assign(names: list[str], columns: ColumnMap) -> dict[str, tuple[str, ...]]:
    found = ColumnMap({"output": "", **columns.columns}).assign(names)
    found = {field: path for field, path in found.items() if field in _FIELDS or "." in field}
    for field, wish in columns.columns.items():
        if wish and field not in found:
            raise InputError(f"--map {field}={wish} names no column (it has: {listing(names)})")
    free = {plain(name): name for name in names if (name,) not in found.values()}
    for field, usual in _FIELDS.items():
        if (
            field not in found
            and field not in columns.columns
            and (field != "input" or "messages" not in found)
        ):
            column = next((free[plain(name)] for name in usual if plain(name) in free), None)
            found |= {field: (column,)} if column else {}
    return found


def _value(field: str, data: dict[str, Any], path: tuple[str, ...], cells: bool) -> Any:
    value = data[path[0]]
    if cells and not value.strip():
        return None
    if isinstance(value, str) and (field in _STRUCTURED or path[1:]):
        try:
            value = parse_json(value.encode())
        except UnreadableError:
            raise UnreadableError("invalid_json", f"its {field} can't be read as JSON") from None
    elif cells and field not in ("input", "system", "reference"):
        value = value.strip()
    return follow(value, path[1:])


def _built(fields: dict[str, Any], attributes: dict[str, Any]) -> Item:
    system, asked = as_text(fields.pop("system")), fields["input"]
    if not fields["messages"] and isinstance(asked, list) and all(isinstance(m, dict) for m in asked):
        fields["messages"], fields["input"] = asked, None
    if not isinstance(fields["tools"], list | None) or not isinstance(fields["attributes"], dict | None):
        raise UnreadableError("invalid_row", "'tools' must be a list, and 'attributes' an object")
    own = {name: attributes[name] for name in ("documents", "steps") if name in attributes}
    trace = from_native(fields | own)
    if not any(message.text.strip() for message in trace.messages):
        raise UnreadableError("no_input", "its input is empty")
    if any(message.role == "user" and not message.content for message in trace.messages):
        raise UnreadableError("no_input", "a message of the user is empty")
    if not trace.replayable:
        raise UnreadableError("invalid_messages", "it holds media, and an item can hold only text")
    messages = trace.replayed
    if system and messages[0].role != "system":
        messages = (Message("system", system), *messages)
    origin = Origin("", trace.user, trace.conversation) if trace.user or trace.conversation else None
    given = embedded(attributes.get("params"))
    params = read_params(as_dict(given)) or None
    if params and params == given:  # anything else in a column of that name is still an attribute
        del attributes["params"]
    attributes |= trace.attributes
    if trace.steps:
        del attributes["steps"]
    item = Item(
        trace.id or "", messages, trace.reference, trace.tools, attributes, origin=origin, params=params
    )
    return replace(item, documents=trace.documents, request=bool(trace.steps))


def _without_its_answer(item: Item) -> Item:
    """A chat for fine-tuning ends with the answer. Beside another reference, that turn is a prefill."""
    *asked, last = item.messages
    answer = served_text(last.text, last.tool_calls)
    if last.role != "assistant" or not asked or not answer or is_prefill(last):
        return item
    if item.reference and item.reference.strip() != answer.strip():
        return item
    return replace(item, messages=tuple(asked), reference=item.reference or answer)


def to_upload(items: Iterable[Item], examples: Iterable[Item]) -> bytes:
    """Both in one body, so that they are imported together or not at all."""

    def row(item: Item) -> dict[str, Any]:
        origin = item.origin or Origin("")
        has_history = item.core or item.verified or item.request or item.slices
        fields = exported(item, "") if has_history else row_of(item)
        return fields | {"user": origin.user, "conversation": origin.conversation}

    return msgspec.json.encode({"items": list(map(row, items)), "examples": list(map(row, examples))})


def read_upload(body: bytes, columns: ColumnMap, warnings: list[str]) -> tuple[list[Item], list[Item]]:
    """The items and the examples in what `to_upload` wrote, or the items in any file."""
    try:
        upload = msgspec.json.decode(body, type=_Upload)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return read_items(body, columns, "the upload", warnings), []

    def read(values: list[Any], name: str) -> list[Item]:
        rows = (Row(value, f"{name} item {n}") for n, value in enumerate(values, 1))
        return _items_of(rows, columns, name, warnings)

    return read(upload.items, "items"), read(upload.examples, "examples") if upload.examples else []
