"""What makes runs unlike, or a comparison worth less than it looks."""

from collections.abc import Iterator, Mapping, Sequence

from driftline.config import Config
from driftline.evalsets.compare.launcher import Setup
from driftline.evalsets.compare.protocol import Protocol, differences
from driftline.evalsets.runs import leaves_evaluators_open
from driftline.evalsets.versions import Version, Versions

_SAMPLING = ("temperature", "top_p", "top_k", "max_tokens", "max_completion_tokens", "reasoning_effort")


def mismatches(versions: Versions, sides: Mapping[str, tuple[Version, Protocol]]) -> list[str]:
    """How each side differs from the first."""
    (first, (old_set, old)), *others = sides.items()
    found = []
    for label, (new_set, new) in others:
        changed = differences(old.settings(), new.settings())
        if old_set.hash != new_set.hash:
            shared = len(set(versions.digests(old_set)) & set(versions.digests(new_set)))
            changed.insert(
                0, f"set version: {old_set.number} → {new_set.number} ({shared} items are in both)"
            )
        found += [f"{first} → {label}, {text}" for text in changed]
    return found


def unlike_params(config: Config, protocol: Protocol, models: Sequence[str]) -> Iterator[str]:
    known = [model for model in dict.fromkeys(models) if model in config.models]
    for key in _SAMPLING:
        values = {model: str(config.models[model].params.get(key, "unset")) for model in known}
        if key not in protocol.params and len(set(values.values())) > 1:
            listed = ", ".join(f"{model} {value}" for model, value in values.items())
            yield f"the models differ in {key} ({listed}); set it in protocol.params to hold it equal"


def of_setup(config: Config, setup: Setup) -> Iterator[str]:
    protocol, items, name = setup.protocol, setup.items.values(), setup.version.benchmark
    if leaves_evaluators_open(config.benchmark(name)) and len(protocol.evaluators) > 1:
        yield f"{name} names no evaluators, so nothing checks that an answer is right; add one, such as match"
    if short := sum(len(setup.prompts.shots(item)) < protocol.shots for item in items):
        yield (
            f"{short} of {len(items)} items have fewer shots than the {protocol.shots} asked for: "
            "there are too few other examples of their domain"
        )
    for kind in protocol.noise:
        if not any(cell.variant == kind for cell in setup.cells):
            yield f"the noise '{kind}' applies to no item"
