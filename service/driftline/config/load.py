"""Reads the YAML, and turns each mistake into `file:line: key: what is wrong`."""

from datetime import date
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.scalarbool import ScalarBoolean

from driftline.config.base import nearest
from driftline.config.root import Config
from driftline.errors import ConfigError

DEFAULT_PATH = Path("driftline.yaml")


def load_config(path: Path | None) -> Config:
    """Read `path`; without one, ./driftline.yaml if it exists, else the defaults."""
    if path is None:
        if not DEFAULT_PATH.exists():
            return Config()
        path = DEFAULT_PATH
    try:
        return parse_config(path.read_bytes(), str(path))
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from None


def parse_config(source: str | bytes, name: str = "config") -> Config:
    try:
        tree = YAML().load(source)
        return Config.model_validate(_plain(tree))
    except ValidationError as error:
        raise ConfigError("\n".join(_explain(entry, tree, name) for entry in error.errors())) from None
    except (YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        # The parser's text for a repeated key goes on to quote both values.
        what = str(getattr(error, "problem", None) or error).partition(" with value")[0].splitlines()[0]
        raise ConfigError(f"{name}{f':{mark.line + 1}' if mark else ''}: not valid YAML: {what}") from None
    except RecursionError:
        raise ConfigError(f"{name}: nested too deeply") from None


def _plain(node: Any) -> Any:
    """The tree in JSON's types, without the parser's line-keeping subclasses."""
    if isinstance(node, dict):
        return {_key(key): _plain(value) for key, value in node.items()}
    if isinstance(node, list):
        return [_plain(value) for value in node]
    if isinstance(node, bool | ScalarBoolean):
        return bool(node)
    if isinstance(node, date):
        return node.isoformat()
    return next((kind(node) for kind in (int, float, str) if isinstance(node, kind)), node)


def _key(key: object) -> str:
    return str(key).lower() if isinstance(key, bool) else str(key)


def _explain(entry: ErrorDetails, tree: Any, name: str) -> str:
    context = entry.get("ctx", {})
    steps = [*entry["loc"], *context.get("path", ())]
    message = entry["msg"].removeprefix("Value error, ")
    required = entry["type"] in ("missing", "union_tag_not_found")
    if entry["type"].startswith("union_tag"):
        steps.append("type")
    if required:
        message = "this key is required"
    elif entry["type"] == "union_tag_invalid":
        known = [tag.strip(" '") for tag in context["expected_tags"].split(",")]
        message = f"unknown type '{context['tag']}'; {nearest(context['tag'], known)}"
    elif entry["type"] in ("model_type", "dict_type", "model_attributes_type"):
        message = "expected keys and values"
    line, path = _locate(tree, steps)
    if required:
        path.append(str(steps[-1]))
    return f"{name}:{line}: {'.'.join(path) or 'the top level'}: {message}"


def _locate(node: Any, steps: list[str | int]) -> tuple[int, list[str]]:
    """Follow `steps` through the tree, passing over those that pydantic adds, such as a union's tag."""
    line, path = 1, []
    for step in steps:
        if isinstance(node, dict):
            key = next((key for key in node if _key(key) == str(step)), None)
        else:
            key = step if isinstance(node, list) and isinstance(step, int) and step < len(node) else None
        if key is not None:
            if position := (node.lc.data or {}).get(key):  # a key merged in with << has none
                line = position[0] + 1
            node = node[key]
            path.append(str(step))
    return line, path
