"""Everything but the model and the items that decides a score. Its hash is stored with each run."""

import json
from collections.abc import Collection, Mapping
from typing import Any

import msgspec
from msgspec import Struct

from driftline.config import Config
from driftline.config.base import fingerprint
from driftline.config.evaluators import Spec
from driftline.config.protocol import NOISES, Output
from driftline.errors import ConflictError
from driftline.evalsets.compare import mera
from driftline.evalsets.compare.options import find_options
from driftline.evalsets.items import Item
from driftline.evalsets.runs import IMPLIED, leaves_evaluators_open
from driftline.evalsets.versions import Version
from driftline.store.documents import Documents
from driftline_evaluators import Role

_LOGPROBS = {"logprobs": True, "top_logprobs": 20, "max_tokens": 8}
_SHOWN = 120  # characters of a setting


class Grader(Struct, frozen=True):
    name: str
    role: Role
    settings: dict[str, Any]


class Protocol(Struct, frozen=True, omit_defaults=True):
    """Defaults are left out of the hash, so that a new setting changes no stored one.

    `examples` is the hash of the pool that the shots come from. The first evaluator gives the score.
    """

    evaluators: tuple[Grader, ...]
    system: str | None = None
    prompts: tuple[str, ...] = ()
    shots: int = 0
    examples: str | None = None
    repeats: int = 1
    params: dict[str, Any] = {}
    output: Output = "text"
    noise: tuple[str, ...] = ()
    seed: int = 0

    @property
    def hash(self) -> str:
        return fingerprint(msgspec.to_builtins(self))

    def asks_like(self, other: "Protocol") -> bool:
        """Whether only the evaluators differ, so that one's answers serve the other."""
        return msgspec.structs.replace(self, evaluators=other.evaluators) == other

    def settings(self) -> dict[str, Any]:
        """By the path of each one's key."""
        flat = msgspec.structs.asdict(self)
        params, graders = flat.pop("params"), flat.pop("evaluators")
        flat |= {f"prompts[{n}]": prompt for n, prompt in enumerate(flat.pop("prompts"), 1)}
        flat |= {f"params.{key}": value for key, value in params.items()}
        flat["evaluators"] = [grader.name for grader in graders]
        return flat | {f"evaluators.{g.name}": g.settings | {"role": g.role} for g in graders}


PROTOCOLS = Documents("protocol", Protocol)


def differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    return [
        f"{key}: {_shown(old.get(key), new.get(key))} → {_shown(new.get(key), old.get(key))}"
        for key in {**old, **new}
        if old.get(key) != new.get(key)
    ]


def _shown(value: Any, other: Any) -> str:
    """A long value is cut to the part where it begins to differ from the other."""
    text, rival = (json.dumps(v, ensure_ascii=False, sort_keys=True, default=str) for v in (value, other))
    same = next((n for n, (a, b) in enumerate(zip(text, rival, strict=False)) if a != b), 0)
    start = max(0, same - 30) if max(len(text), len(rival)) > _SHOWN else 0
    return "…" * bool(start) + text[start : start + _SHOWN] + "…" * (len(text) > start + _SHOWN)


def letters_of(items: Collection[Item]) -> str:
    """Those that the set's options go up to, or "" if it isn't multiple choice."""
    found: set[str] = set()
    for item in items:
        row = mera.row_of(item)
        found.update(row.letters if row else find_options(item.messages[-1].text if item.messages else ""))
        if not row and item.reference and len(item.reference) == 1 and "A" <= item.reference <= "Z":
            found.add(item.reference)
    return "".join(map(chr, range(ord("A"), ord(max(found)) + 1))) if found else ""


def resolve(config: Config, version: Version, items: Collection[Item], examples: Version | None) -> Protocol:
    """The benchmark's protocol, with what it leaves open taken from the kind of set."""
    name, benchmark = version.benchmark, config.benchmark(version.benchmark)
    given, rows = benchmark.protocol, [mera.row_of(item) for item in items]
    from_mera, lettered = all(rows), all(row and row.letters for row in rows)
    implied = from_mera and leaves_evaluators_open(benchmark)
    shots = int(from_mera and examples is not None) if given.shots is None else given.shots
    if shots and examples is None:
        raise ConflictError(
            f"benchmarks.{name}.protocol.shots needs examples to draw on: "
            f"add them with `driftline set import {name} FILE --examples FILE`"
        )
    output = given.output or ("letter" if implied and lettered else "text")
    if output != "text" and not letters_of(items):
        raise ConflictError(f"benchmarks.{name}.protocol.output: {output} needs items with options from A on")
    kind = "choice" if lettered else "match"
    graders = _graders(config, name, {kind: IMPLIED[kind]} if implied else benchmark.evaluators)
    if not graders:
        raise ConflictError(
            f"{name} has only feedback, pairwise judges or evaluators of steps; "
            "a run needs an evaluator that scores one answer"
        )
    return Protocol(
        graders,
        given.system,
        tuple(given.prompts),
        shots,
        examples.hash[:16] if shots and examples else None,
        given.repeats,
        _as_stored((_LOGPROBS if output == "logprobs" else {}) | given.params),
        output,
        tuple(kind for kind in NOISES if kind in given.noise),
        given.seed if given.noise else 0,
    )


def _graders(config: Config, name: str, specs: Mapping[str, Spec]) -> tuple[Grader, ...]:
    benchmark = config.benchmark(name)
    judges = {key: {"judge": config.models[spec.model].identity()} for key, spec in benchmark.judges.items()}
    return tuple(
        Grader(key, spec.counts_as, _as_stored(_as_stored(spec.identity()) | judges.get(key, {})))
        for key, spec in specs.items()
        if benchmark.scores_runs(key) or key not in benchmark.evaluators
    )


def _as_stored(value: object) -> dict[str, Any]:
    stored = json.loads(json.dumps(value, default=str))
    return stored if isinstance(stored, dict) else {"identity": stored}
