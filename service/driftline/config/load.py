"""Reads the YAML, and turns each mistake into `file:line: key: what is wrong`."""

import json
import re
import unicodedata
from collections.abc import Iterator
from itertools import count
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML
from ruamel.yaml.constructor import RoundTripConstructor
from ruamel.yaml.error import YAMLError
from ruamel.yaml.scalarbool import ScalarBoolean

from driftline.config.base import nearest
from driftline.config.root import Config
from driftline.errors import ConfigError
from driftline.paths import is_content, typed_path

DEFAULT_PATH = Path("driftline.yaml")

_MOST_VALUES = 200_000
_ODD_INDENT = re.compile(r" *[\t\xa0\u3000]")
_CURLY = re.compile(r"[“”‘’„].*[“”‘’]")


class _Constructor(RoundTripConstructor):
    """Keeps a date, `1.10` and `01234` as they are written, since a selector compares text."""

    def as_written(self, node: Any) -> Any:
        if node.tag.endswith("timestamp") or re.fullmatch(r"0\d+", node.value):
            return node.value
        number = (
            self.construct_yaml_int(node) if node.tag.endswith("int") else self.construct_yaml_float(node)
        )
        return _Decimal(node.value) if re.fullmatch(r"\d+\.\d+0", node.value) else number


class _Decimal(str):
    """A number with a zero at its end: text in a selector, and a number elsewhere."""


_Constructor.yaml_constructors = dict(RoundTripConstructor.yaml_constructors)
for _tag in ("int", "float", "timestamp"):
    _Constructor.add_constructor(f"tag:yaml.org,2002:{_tag}", _Constructor.as_written)


def load_config(path: str | PathLike[str] | None = None) -> Config:
    """Read `path`; without one, ./driftline.yaml if it exists, else the defaults."""
    if path is None:
        if not DEFAULT_PATH.exists():
            return Config()
        path = DEFAULT_PATH
    if not isinstance(path, str | PathLike):
        raise ConfigError(
            f"a config is loaded from the path of a YAML file, not from a {type(path).__name__}"
        )
    if isinstance(path, str) and is_content(path):
        raise ConfigError("a config is loaded from the path of a YAML file, not from its text")
    try:
        source = typed_path(path).read_bytes()
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from None
    except ValueError:
        raise ConfigError("the config's path has a character that no path can have") from None
    return parse_config(source, str(path))


def parse_config(source: str | bytes, name: str = "config") -> Config:
    text = _decode(source, name) if isinstance(source, bytes) else source
    text = unicodedata.normalize("NFC", re.sub(r"\r\n?", "\n", text))
    parser = YAML()
    parser.Constructor, parser.preserve_quotes = _Constructor, True
    try:
        tree = parser.load(text)
        return Config.model_validate(_plain(tree, (), count()))
    except ValidationError as error:
        raise ConfigError("\n".join(_explain(entry, tree, name) for entry in error.errors())) from None
    except _CurlyQuotesError as error:
        line, path = _locate(tree, error.args[0])
        raise ConfigError(f"{name}:{line}: {'.'.join(path)}: use straight quotes, not curly ones") from None
    except (YAMLError, ValueError, TypeError) as error:
        raise ConfigError(f"{name}{_syntax(error, text)}") from None
    except RecursionError:
        raise ConfigError(f"{name}: nested too deeply, or an alias repeats without end") from None


def _decode(source: bytes, name: str) -> str:
    try:
        return source.decode(json.detect_encoding(source))  # YAML tells its encodings apart as JSON does
    except UnicodeDecodeError as error:
        line = source.count(b"\n", 0, error.start) + 1
        raise ConfigError(f"{name}:{line}: not UTF-8; save the file as UTF-8") from None


def _syntax(error: Exception, text: str) -> str:
    mark = getattr(error, "problem_mark", None)
    place = mark.index if mark else getattr(error, "position", None)
    # The parser's text for a repeated key goes on to quote both values.
    what = str(getattr(error, "problem", None) or error).partition(" with value")[0].splitlines()[0]
    what = what.replace("but found another document", "a second document begins here")
    if place is None:
        return f": not valid YAML: {what}"
    line = text.count("\n", 0, place) + 1
    for number, content in list(enumerate(text.split("\n")[:line], 1))[-2:]:
        if _ODD_INDENT.match(content):
            return f":{number}: not valid YAML: indent with spaces, not tabs or no-break spaces"
        if ":\xa0" in content:
            return f":{number}: not valid YAML: a no-break space follows a colon; type a plain one"
    if "escape character" in what:
        what += "; put a regular expression in single quotes"
    return f":{line}: not valid YAML: {what}"


class _CurlyQuotesError(Exception):
    """A word processor's quotes would become part of the value."""


def _plain(node: Any, path: tuple[str | int, ...], seen: Iterator[int]) -> Any:
    """The tree in JSON's types, without the parser's line-keeping subclasses."""
    if next(seen) > _MOST_VALUES:
        raise RecursionError
    if isinstance(node, dict):
        return {_key(key): _plain(value, (*path, _key(key)), seen) for key, value in node.items()}
    if isinstance(node, list):
        return [_plain(value, (*path, number), seen) for number, value in enumerate(node)]
    if isinstance(node, bool | ScalarBoolean):
        return bool(node)
    if isinstance(node, _Decimal) and path[2:3] != ("match",):
        return float(node)
    if type(node) is str and _CURLY.fullmatch(node):
        raise _CurlyQuotesError(list(path))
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
            path.append("(a URL)" if "://" in str(step) else str(step))  # a webhook's is a secret
    return line, path
