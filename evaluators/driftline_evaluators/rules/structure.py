"""Rules on answers that are JSON."""

from typing import Any

import jsonschema_rs
import msgspec

from driftline_evaluators.core import PASS, Answer, Case, Score, without_content

_NOT_JSON = Score(0.0, "the answer is not JSON")
_UNFIT = Score(0.0, "the answer does not fit the schema")


def _fetch_nothing(uri: str) -> Any:
    raise ValueError("a $ref must point inside the schema")


class JsonSchema:
    """Passes when the whole answer is JSON that fits `schema`. A `$ref` is never fetched."""

    def __init__(self, schema: dict[str, Any] | bool) -> None:
        try:
            self._validator = jsonschema_rs.validator_for(schema, retriever=_fetch_nothing)
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            raise ValueError(f"not a valid JSON Schema: {str(error).splitlines()[0]}") from None

    def score(self, case: Case, answer: Answer) -> Score:
        if (settled := without_content(answer)) is not None:
            return settled
        try:
            value = msgspec.json.decode(answer.text or "")
        except (msgspec.DecodeError, RecursionError):
            return _NOT_JSON
        return PASS if self._validator.is_valid(value) else _UNFIT
