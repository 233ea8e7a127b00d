"""Traces that only look like repeats reach the detectors, and real ones don't blind them in silence."""

import random

import pytest

import driftline
from driftline.clock import HOUR
from driftline.config import parse_config
from tests.support.data import START, json_lines, trace
from tests.support.running import running

CONFIG = "benchmarks: {a: {match: {}, evaluators: {correct: {type: match}}}}"
READ = {"type": "text", "text": "Read the total."}


def asking(*parts):
    return {"messages": [{"role": "user", "content": list(parts)}]}


SEEMING = {
    "an image": lambda n: asking(READ, {"type": "image_url", "image_url": {"url": f"https://x.test/{n}"}}),
    "speech": lambda n: asking(READ, {"type": "input_audio", "input_audio": {"data": str(n)}}),
    "a cut prompt": lambda n: asking(READ, {"type": "truncated"}),
    "documents": lambda n: {"input": "Read the total.", "documents": [f"Invoice {n}"]},
    "no conversation": lambda n: {"input": f"Read the total of {n}.", "conversation": "None"},
}


def scanned(folder, question, levels):
    rng = random.Random(1)
    rows = (
        {"time": START + 30 * n, "output": "AB"[rng.random() > level], "reference": "A"} | question(n)
        for n, level in enumerate(levels)
    )
    (folder / "traces").write_bytes(json_lines(rows))
    return driftline.scan(folder / "traces", parse_config(CONFIG))


@pytest.mark.parametrize("kind", SEEMING)
def test_a_fall_is_found_where_the_questions_text_is_always_the_same(kind, tmp_path):
    view = scanned(tmp_path, SEEMING[kind], [0.9] * 400 + [0.3] * 150).benchmarks["a"]
    assert (view.scores[0].skipped, len(view.incidents)) == ({}, 1)


def test_a_clients_quick_retries_with_an_image_are_repeats(tmp_path):
    status = scanned(tmp_path, lambda n: SEEMING["an image"](0) | {"time": START + 2 * n}, [0.0] * 60)
    assert status.benchmarks["a"].scores[0].skipped == {"repeat": 56}


def test_a_question_that_is_asked_again_with_the_same_documents_is_a_repeat(tmp_path):
    view = scanned(tmp_path, lambda n: SEEMING["documents"](0), [0.9] * 50).benchmarks["a"]
    assert view.scores[0].skipped == {"repeat": 49}


@pytest.mark.parametrize(
    ("fault", "until", "blind"),
    [
        ({"conversation": "default"}, 700, True),
        ({"input": "{question}"}, 700, True),
        ({"input": "?"}, 680, False),
    ],
)
def test_a_benchmark_is_blind_while_its_traces_are_all_one(fault, until, blind, tmp_path):
    status = scanned(
        tmp_path,
        lambda n: {"input": f"Q{n}"} | fault if 300 <= n < until else {"input": f"Q{n}"},
        [0.9] * 700,
    )
    assert (status.conditions["a"].state == "blind") == status.benchmarks["a"].scores[0].starved == blind


@pytest.mark.parametrize(
    ("is_behind", "told"),
    [(lambda n: n % 4 == 3, True), (lambda n: n >= 550, False), (lambda n: n % 4 == 3 and n < 300, False)],
    ids=["one sender", "all from some time on", "one sender, until it was mended"],
)
def test_senders_whose_clocks_are_behind_are_not_left_out_in_silence(is_behind, told):
    config = CONFIG.replace("match: {},", "match: {}, sample: {per_hour: all},")
    with running(config) as service:
        service.post(trace(n, time=START + n - 6 * HOUR * is_behind(n)) for n in range(600))
        condition = service.idle()["conditions"]["a"]
    assert any("dated over 4 hours before" in concern["text"] for concern in condition["concerns"]) == told
