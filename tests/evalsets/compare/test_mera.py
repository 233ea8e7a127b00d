import json
import zipfile

import pytest

from driftline.errors import UnreadableError
from driftline.evalsets.compare.mera import item_of
from driftline.evalsets.letters import generated, likeliest
from tests.evalsets.compare.bench import Bench, prompt, rows
from tests.support.data import shared
from tests.support.scripted import Scripted, completion

ONE_SHOT = """\
Задание содержит вопрос по теме Математика и 4 варианта ответа A, B, C, D, из которых только один правильный.
Найдите все c в Z_3 таким образом, чтобы Z_3[x]/(x ^ 2 + c) было полем.
A 0
B 1
C 2
D 3
Запишите букву правильного ответа
Ответ: B

Найдите характеристику кольца 2Z.
A) 0
B) 3
C) 12
D) 30
Ответ:"""  # fmt: skip
BARE = "{text}\nA) {option_a}\nB) {option_b}\nC) {option_c}\nD) {option_d}\nОтвет:"


def instructed(row):
    return row["instruction"].format(**row["inputs"]).strip()


def test_an_item_follows_one_shot_of_its_own_domain_and_never_itself(tmp_path):
    cards = rows("mera/card_items.jsonl")
    with Scripted(lambda request: "A\nB is wrong") as endpoint:
        result = Bench(tmp_path).configure(endpoint, "m: {}").load("m", cards, cards).result("m -m a")
    other_way = f"{instructed(cards[4])} A\n\n{BARE.format(**cards[2]['inputs'])}"
    alone = [instructed(cards[n]) for n in (0, 1, 3)]
    expected = [[{"role": "user", "content": text}] for text in (ONE_SHOT, other_way, *alone)]
    assert sorted((r["messages"] for r in endpoint.requests), key=str) == sorted(expected, key=str)
    assert (result["evaluator"], result["human"], result["models"][0]["total"]) == ("choice", 0.844, 1)
    assert result["models"][0]["slices"]["domain=abstract_algebra"]["mean"] == 0.5


def test_a_closed_split_gives_a_submission_of_the_samples_shape(tmp_path):
    cards = rows("mera/card_items.jsonl")
    closed = [row | {"outputs": "", "meta": row["meta"] | {"id": n}} for n, row in enumerate(cards)]
    with Scripted(lambda request: "Ответ: C." if "косинус" in prompt(request) else "(B)") as endpoint:
        bench = Bench(tmp_path).configure(endpoint, "mamuramu: {}").load("mamuramu", closed)
        assert bench.compare("mamuramu -m a --submission", tmp_path / "s.zip").status == 0
    with zipfile.ZipFile(tmp_path / "s.zip") as archive:
        assert archive.namelist() == ["MaMuRAMu.json"]
        written = json.loads(archive.read("MaMuRAMu.json"))
    sample = json.loads(shared("mera/sample_submission_ruMMLU.json").read_text())
    sample["data"]["test"] = [
        e | {"outputs": x} for e, x in zip(sample["data"]["test"], "BCBBB", strict=False)
    ]
    assert written == sample


def test_log_probabilities_decide_where_there_are_some_and_the_rest_is_said(tmp_path):
    def answer(request):
        reply = completion("B", "length")
        if request["model"] == "a" and request["logprobs"]:
            top = [
                {"token": t, "logprob": p} for t, p in (("The", -0.5), ("B", -2.0), ("A", -2.2), (" A", -2.2))
            ]
            reply["choices"][0]["logprobs"] = {"content": [{"top_logprobs": top}]}
        return reply

    items = rows("mera/ruworldtree_control_items.jsonl")
    with Scripted(answer) as endpoint:
        bench = Bench(tmp_path).configure(endpoint, "w: {protocol: {output: logprobs}}").load("w", items)
        result = bench.result("w -m a -m b")
    assert [m["total"] for m in result["models"]] == [sum(i["outputs"] == x for i in items) for x in "AB"]
    assert [text[:44] for text in result["warnings"]] == ["b: 30 of 30 answers came with no log-probabi"]
    assert result["human"] is None


@pytest.mark.parametrize(
    ("text", "letter"),
    [
        (" B", "B"),
        ("\n**D**", "D"),
        ("Answer: C or A", "C"),
        ("В", None),
        ("BAD\nA", None),
        ("E", None),
        ("", None),
    ],
)
def test_the_generated_letter_is_the_first_lines_first_latin_one(text, letter):
    assert generated(text, "ABCD") == letter


def test_no_letter_among_the_likeliest_tokens_is_no_letter():
    assert likeliest({"AB": -0.1, "": -1, "a": -2}, "ABCD") is None


@pytest.mark.parametrize(
    "broken", [{"outputs": "E"}, {"meta": {}}, {"instruction": "{nope}"}, {"inputs": []}]
)
def test_a_broken_row_is_refused_and_another_format_is_left_alone(broken):
    with pytest.raises(UnreadableError):
        item_of(rows("mera/card_items.jsonl")[0] | broken)
    assert item_of({"input": "Hello", "meta": {"id": 1}}) is None
