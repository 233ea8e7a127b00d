"""A report's first sentence: who won, or why nobody did."""

from collections.abc import Mapping, Sequence

from driftline.evalsets.compare.results import ModelResult, Pair
from driftline.reports import words


def shortfall(model: ModelResult) -> str | None:
    """Why it can't be ranked."""
    if not model.scored:
        return "has no score"
    if not model.partial:
        return None
    if model.unscored:
        return f"has a score on only {model.scored:,} of {words.count(model.scored + model.unscored, 'item')}"
    return f"has no score for {sum(model.failures.values()):,} of its answers"


def broken_by(model: ModelResult) -> list[str]:
    """Why its run failed. A set with no references has no score to give, but any other must."""
    return [] if model.scored else sorted(model.failures.keys() - {"no_reference"})


def gaps_of(model: ModelResult) -> list[str]:
    """Why a gate can't pass it, nor pass another against it."""
    return [
        f"over a tenth of {model.model}'s answers have no score from {name} ({', '.join(reasons)})"
        for name, reasons in model.partial_on.items()
    ]


def verdict(means: Mapping[str, float | None], pairs: Sequence[Pair], unranked: Mapping[str, str]) -> str:
    """`unranked` gives each `shortfall`. A winner is detectably better than every other that is ranked."""
    ranked = sorted((name for name in means if name not in unranked), key=lambda name: -(means[name] or 0))
    left_out = ", and ".join(f"{name} {why}" for name, why in unranked.items())
    if not ranked:
        return f"Nobody won: {left_out}."
    first, *others = ranked
    score = words.percent(means[first])
    if not others:
        alone = f"{first} scores {score}"
        return f"Nobody won: {alone}, but {left_out}." if unranked else f"{alone}; no other model was run."
    beaten = {pair.a if pair.b == first else pair.b for pair in pairs if pair.better == first}
    aside = f"; {left_out}, and is not ranked" if unranked else ""
    if level := ", ".join(name for name in others if name not in beaten):
        return f"Nobody won: {first} scores {score}, with no detectable difference from {level}{aside}."
    return f"{first} won with {score}: it is detectably better than {', '.join(others)}{aside}."
