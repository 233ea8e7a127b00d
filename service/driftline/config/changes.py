"""Where two configs differ."""

from typing import Any

from pydantic import BaseModel

from driftline.config.root import Config


def changed_keys(old: Config, new: Config) -> list[str]:
    """As the file spells them, such as `benchmarks.refunds.evaluators.polite`."""
    return _changed(old, new, ())


def _changed(old: Any, new: Any, path: tuple[str, ...]) -> list[str]:
    if isinstance(old, BaseModel) and type(old) is type(new):
        # To write a key's default can mean more than to leave it out, as with `eval_set.size`.
        written = old.model_fields_set ^ new.model_fields_set
        keys = _changed(_fields(old), _fields(new), path)
        return keys or [".".join((*path, key)) for key in sorted(written)]
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return [] if old == new else [".".join(path)]
    found = []
    for key in old | new:
        if key in old and key in new:
            found += _changed(old[key], new[key], (*path, str(key)))
        else:
            found.append(".".join((*path, str(key))))
    # The first evaluator is the one that `compare` goes by.
    return found or ([".".join(path)] if path[-1:] == ("evaluators",) and list(old) != list(new) else [])


def _fields(model: BaseModel) -> dict[str, Any]:
    """Iterating over it would give its cached properties too."""
    return {name: getattr(model, name) for name in type(model).model_fields} | (model.model_extra or {})
