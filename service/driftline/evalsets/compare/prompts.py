"""Turns items into the calls that a protocol asks for."""

import re
from collections.abc import Iterator, Sequence
from random import Random

from msgspec.structs import replace

from driftline.config.base import nearest
from driftline.errors import ConflictError
from driftline.evalsets.compare import mera, noise
from driftline.evalsets.compare.options import find_options
from driftline.evalsets.compare.protocol import Protocol
from driftline.evalsets.items import Item
from driftline.evalsets.runs import Cell
from driftline.traces.turns import last_asked, last_turn
from driftline_evaluators import Case, Message

_FIELD = re.compile(r"(?<!\{)\{([^\W\d]\w*)\}(?!\})")


def variant_names(protocol: Protocol) -> list[str]:
    """Of the cells without noise. The others are named for their noise, and use the first prompt."""
    return [f"prompt {n}" for n in range(1, len(protocol.prompts) + 1)] or [""]


class Prompts:
    def __init__(self, protocol: Protocol, examples: Sequence[Item]) -> None:
        self._protocol = protocol
        self._pool = [example for example in examples if example.reference and not example.forgotten]
        self._by_domain: dict[str, list[Item]] = {}
        for example in self._pool:
            if (domain := example.attributes.get("domain")) is not None:
                self._by_domain.setdefault(str(domain), []).append(example)

    def cells(self, position: int, item: Item) -> Iterator[Cell]:
        """Raises ConflictError for a prompt with a field that the item lacks."""
        protocol, shots = self._protocol, self.shots(item)
        templates: Sequence[str | None] = protocol.prompts or [None]
        for variant, template in zip(variant_names(protocol), templates, strict=True):
            case = self._case(item, template, shots)
            for repeat in range(protocol.repeats):
                yield Cell(position, variant, repeat, None if case == item.case() else case)
        plain = self._case(item, templates[0], shots).messages if protocol.noise else ()
        for kind in protocol.noise:
            # Seeded by the item, so that it meets the same noise in every version and on every model.
            noisy = _noisy(item, kind, Random(f"{protocol.seed}/{kind}/{item.id}"))
            if (case := self._case(noisy, templates[0], shots)).messages != plain:
                yield Cell(position, kind, 0, case)

    def shots(self, item: Item) -> list[Item]:
        """The first examples of the item's own domain, but never the same question."""
        domain, found = item.attributes.get("domain"), list[Item]()
        pool = self._by_domain.get(str(domain), []) if self._by_domain and domain is not None else self._pool
        for example in pool:
            if len(found) == self._protocol.shots:
                break
            if _question(example) != _question(item):
                found.append(example)
        return found

    def _case(self, item: Item, template: str | None, shots: Sequence[Item]) -> Case:
        if mera.row_of(item):
            first, *later = [*shots, item]
            asked = [_worded(first, template), *map(_bare, later)]
            answered = [f"{question} {shot.reference}" for question, shot in zip(asked, shots, strict=False)]
            messages = [Message("user", "\n\n".join([*answered, asked[-1]]))]
        else:
            messages = list(item.messages)
            if template and (at := last_turn(messages, "user")) >= 0:
                messages[at] = replace(messages[at], content=_worded(item, template))
            start = next((n for n, message in enumerate(messages) if not _instructs(message)), len(messages))
            messages[start:start] = [
                Message(role, text or "")
                for shot in shots
                for role, text in (("user", _worded(shot, template)), ("assistant", shot.reference))
            ]
        if (system := self._protocol.system) is not None:
            messages = [Message("system", system)] * bool(system) + [m for m in messages if not _instructs(m)]
        return replace(item.case(), messages=tuple(messages))


def _instructs(message: Message) -> bool:
    return message.role in ("system", "developer")


def _text(item: Item) -> str:
    if row := mera.row_of(item):
        return row.instructed()
    return last_asked(item.messages)


def _bare(item: Item) -> str:
    return row.bare() if (row := mera.row_of(item)) else _text(item)


def _question(item: Item) -> list[str]:
    return _bare(item).split()


def _worded(item: Item, template: str | None) -> str:
    """A template that leaves the question out is an instruction, and goes before it."""
    if template is None:
        return _text(item)
    row = mera.row_of(item)
    fields = {
        key: str(value) for key, value in item.attributes.items() if isinstance(value, str | int | float)
    }
    asking = {"input": _text(item)}
    if row:
        fields |= row.inputs
        asking |= dict.fromkeys(("text", "question"), row.inputs.get(row.question_key, ""))
    fields = asking | fields | {"input": asking["input"]}
    named = _FIELD.findall(template)
    for name in named:
        if name not in fields:
            raise ConflictError(
                f"protocol.prompts: item {item.id} has no {{{name}}}; {nearest(name, fields)}. "
                f"For the braces themselves, write {{{{{name}}}}}"
            )
    filled = re.sub(rf"\{{(\{{\w+\}})\}}|{_FIELD.pattern}", lambda m: m[1] or fields[m[2]], template)
    if not {"input", "text", "question", *(row.inputs.keys() - {"subject"} if row else ())} & set(named):
        return f"{filled.rstrip()}\n\n{asking['input']}"
    return filled.strip() if row else filled


def _noisy(item: Item, kind: str, random: Random) -> Item:
    """The item itself when this noise doesn't apply to it."""
    if kind == "options":
        return _shuffled(item, random)
    change = noise.OF_TEXT[kind]
    if row := mera.row_of(item):
        key = row.question_key
        return mera.with_inputs(item, {key: change(row.inputs[key], random)}) if key in row.inputs else item
    text = _text(item)
    # A slip in an option could make it another answer, so the options stay as they are.
    spans = list(find_options(text).values())
    end = text.rfind("\n", 0, spans[0][0]) + 1 if spans else len(text)
    return _with_text(item, change(text[:end], random) + text[end:])


def _shuffled(item: Item, random: Random) -> Item:
    row, text = mera.row_of(item), _text(item)
    spans = {} if row else find_options(text)
    letters = list(row.letters if row else spans)
    options = [row.inputs[mera.option_key(x)] if row else text[slice(*spans[x])] for x in letters]
    if (reference := (item.reference or "").strip(" ().").upper()) not in letters:
        return item
    if (order := noise.new_order(options, right := letters.index(reference), random)) is None:
        return item
    moved = {letter: options[n] for letter, n in zip(letters, order, strict=True)}
    item = replace(
        item, reference=(item.reference or "").upper().replace(reference, letters[order.index(right)])
    )
    if row:
        return mera.with_inputs(item, {mera.option_key(letter): option for letter, option in moved.items()})
    for letter, (start, end) in reversed(spans.items()):
        text = text[:start] + moved[letter] + text[end:]
    return _with_text(item, text)


def _with_text(item: Item, text: str) -> Item:
    if (at := last_turn(item.messages, "user")) < 0 or text == _text(item):
        return item
    messages = list(item.messages)
    messages[at] = replace(messages[at], content=text)
    return replace(item, messages=tuple(messages))
