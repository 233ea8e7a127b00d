"""Presidio's recognizers, loaded on first use.

Each is shown one short candidate at a time. That keeps its patterns far from their timeout, at which they
would find nothing. Its e-mail recognizer is left out, because it downloads a list of suffixes.

Importing the package brings spaCy, which takes seconds and 100 MiB, and which these recognizers never call.
So only their own files are run, as private copies: `sys.modules` is untouched, and whoever imports Presidio
gets all of it.
"""

import builtins
import re
from functools import cache
from importlib import import_module
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from types import SimpleNamespace
from typing import Any

_PACKAGE = "presidio_analyzer"
_FOLDERS = {"UsSsnRecognizer": "country_specific.us"}


@cache
def recognizer(name: str, **options: Any) -> Any:
    try:
        kind = _class(f"{_PACKAGE}.predefined_recognizers.{_FOLDERS.get(name, 'generic')}", name)
    except (OSError, ImportError, AttributeError):  # a release with another layout
        kind = getattr(import_module(f"{_PACKAGE}.predefined_recognizers"), name)
    return kind(**options)


def loaded() -> bool:
    return bool(recognizer.cache_info().currsize)


def spans(name: str, text: str, **options: Any) -> list[tuple[int, int]]:
    found = recognizer(name, **options)
    return [(result.start, result.end) for result in found.analyze(text, found.supported_entities, None)]


def _class(package: str, name: str) -> Any:
    """Presidio keeps each class in a file of its name."""
    return getattr(_module(f"{package}.{re.sub(r'(?<=.)(?=[A-Z])', '_', name).lower()}"), name)


@cache
def _module(name: str) -> Any:
    package = find_spec(_PACKAGE)
    file = Path((package and package.origin) or "").parent.joinpath(*name.split(".")[1:]).with_suffix(".py")
    spec = spec_from_file_location(name, file)
    assert spec and spec.loader
    module = module_from_spec(spec)
    vars(module)["__builtins__"] = vars(builtins) | {"__import__": _import}
    spec.loader.exec_module(module)
    return module


def _import(name: str, outer: Any = None, inner: Any = None, wanted: Any = (), level: int = 0) -> Any:
    if name == _PACKAGE:
        return SimpleNamespace(**{each: _class(name, each) for each in wanted})
    if name == f"{_PACKAGE}.nlp_engine":
        return SimpleNamespace(NlpArtifacts=object)  # only named in annotations
    return _module(name) if name.startswith(_PACKAGE) else __import__(name, outer, inner, wanted, level)
