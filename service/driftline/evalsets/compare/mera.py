"""MERA's item format, its few-shot prompt and its submission file (github.com/MERA-Evaluation/MERA)."""

import io
import json
import re
import zipfile
from collections.abc import Mapping, Sequence
from string import ascii_uppercase
from typing import Any

import msgspec
from msgspec import Struct

from driftline.errors import UnreadableError
from driftline.evalsets.items import Item
from driftline_evaluators import Message

HUMAN_ACCURACY = 0.844
"""On MaMuRAMu's test split, as its authors report it."""

_KEY = "mera"
_TASKS = ("MaMuRAMu", "ruMMLU", "ruWorldTree", "ruOpenBookQA", "MathLogicQA")
_FIELD = re.compile(r"\{\{|\}\}|\{(\w+)\}")


class Row(Struct, frozen=True):
    """What an item keeps of its row, among its attributes, so that an export can be imported again."""

    id: int | str
    instruction: str
    inputs: dict[str, str]

    @property
    def letters(self) -> str:
        """Of the options, or "" for a task that has none."""
        found = "".join(letter for letter in ascii_uppercase if option_key(letter) in self.inputs)
        return found if len(found) > 1 and self.question_key in self.inputs else ""

    @property
    def question_key(self) -> str:
        return next((key for key in ("text", "question", "inputs") if key in self.inputs), "text")

    def instructed(self) -> str:
        """The question in its own instruction."""
        if not self.instruction.strip():
            return self.bare()
        return _FIELD.sub(
            lambda m: self.inputs.get(m[1], m[0]) if m[1] else m[0][0], self.instruction
        ).strip()

    def bare(self) -> str:
        """The question as it follows a shot."""
        if not self.letters:
            return self.instructed() if self.instruction.strip() else "\n".join(self.inputs.values())
        options = (f"{letter}) {self.inputs[option_key(letter)]}" for letter in self.letters)
        return "\n".join([self.inputs[self.question_key], *options, "Ответ:"])


def option_key(letter: str) -> str:
    return f"option_{letter.lower()}"


def item_of(data: object) -> Item | None:
    """None if `data` isn't one of MERA's rows. Raises UnreadableError if it is a broken one."""
    if not (isinstance(data, Mapping) and "inputs" in data and isinstance(meta := data.get("meta"), Mapping)):
        return None
    if "outputs" not in data and "instruction" not in data:
        return None
    inputs, instruction, outputs = data["inputs"], data.get("instruction") or "", data.get("outputs")
    inputs = {"inputs": inputs} if isinstance(inputs, str) else inputs
    if not isinstance(inputs, Mapping) or not inputs or not isinstance(instruction, str):
        raise UnreadableError("invalid", "a MERA item needs `inputs`, and an `instruction` that is text")
    if isinstance(number := meta.get("id"), bool) or not isinstance(number, int | str):
        raise UnreadableError("invalid", "a MERA item needs `meta.id`")
    if not isinstance(outputs, str | int | None):
        raise UnreadableError("invalid", "a MERA item's `outputs` must be one answer")
    row = Row(number, instruction, {str(k): str(v) for k, v in inputs.items() if v is not None})
    reference = None if outputs is None else str(outputs).strip() or None
    if row.letters:
        if any(name and name not in row.inputs for name in _FIELD.findall(instruction)):
            raise UnreadableError("invalid", "the `instruction` names a field that `inputs` lacks")
        if reference and reference not in tuple(row.letters):
            raise UnreadableError("invalid", f"`outputs` is none of the letters {row.letters}")
    attributes: dict[str, Any] = {k: v for k, v in meta.items() if k != "id" and isinstance(v, str | int)}
    domain = attributes.get("domain")
    return Item(
        f"{domain}-{number}" if domain else str(number),  # ids repeat between the domains of an open split
        (Message("user", row.instructed()),),
        reference,
        attributes=attributes | {_KEY: msgspec.to_builtins(row)},
        slices=(f"domain={domain}",) if domain else (),
    )


def row_of(item: Item) -> Row | None:
    try:
        return msgspec.convert(item.attributes[_KEY], Row)
    except (KeyError, msgspec.ValidationError):
        return None


def with_inputs(item: Item, changed: Mapping[str, str]) -> Item:
    row = item.attributes[_KEY]
    attributes = item.attributes | {_KEY: row | {"inputs": row["inputs"] | dict(changed)}}
    return msgspec.structs.replace(item, attributes=attributes)


def has_mamuramu_shape(item: Item) -> bool:
    row = row_of(item)
    return row is not None and row.letters == "ABCD" and "subject" in row.inputs


def task_name(benchmark: str) -> str:
    """MERA finds a task's file by its exact spelling."""
    plain = re.sub(r"[\W_]", "", benchmark).lower()
    return next((task for task in _TASKS if task.lower() in plain), benchmark)


def submission(task: str, outputs: Sequence[tuple[int | str, str]]) -> bytes:
    """The zip, from each item's id and answer."""
    test = [{"outputs": output, "meta": {"id": number}} for number, output in outputs]
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(f"{task}.json", json.dumps({"data": {"test": test}}, ensure_ascii=False, indent=4))
    return buffer.getvalue()
