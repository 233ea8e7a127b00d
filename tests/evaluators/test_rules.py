import json

import pytest

import driftline_evaluators as ev
from driftline_evaluators import Answer, Case, Message, Score, ToolCall, evaluate
from driftline_evaluators.rules import pattern
from tests.support.scripted import Scripted


class Unasked:
    def ask(self, messages, *, schema=None):
        pytest.fail("no model should be asked")


NEED_A_REFERENCE = [
    *(rule() for rule in (ev.Match, ev.Choice, ev.Contains, ev.Number, ev.Fuzzy, ev.TokenF1)),
    *(ev.JsonMatch(), ev.ToolMatch(), ev.ReferenceJudge(Unasked())),
]
READ_THE_ANSWER = [
    *NEED_A_REFERENCE,
    *(ev.Complete(), ev.Regex("x", absent=True), ev.JsonSchema({}), ev.Length(max=5), ev.NoRepetition()),
    *(ev.SameLanguage(), ev.NoPii(lambda text: []), ev.ToolValid(), ev.ToolChain(), ev.Latency(1)),
    *(ev.Judge(Unasked(), "Polite."), ev.GroundedJudge(Unasked())),
]


def named(evaluator):
    return type(evaluator).__name__


def value(rule, text, reference=None):
    return evaluate(rule, Case(reference=reference), Answer(text)).value


@pytest.mark.parametrize("rule", READ_THE_ANSWER, ids=named)
def test_a_failed_call_is_unscored_and_an_empty_answer_is_0(rule):
    case = Case(reference="A")
    assert evaluate(rule, case, Answer("A", error="boom", latency_s=0.1)) == Score(None, "call_failed")
    assert evaluate(rule, case, Answer(None)) == Score(None, "not_recorded")
    assert value(rule, "", "A") == value(rule, " \n", "A") == 0


@pytest.mark.parametrize("rule", NEED_A_REFERENCE, ids=named)
def test_no_reference_is_unscored(rule):
    assert evaluate(rule, Case(), Answer("A")) == Score(None, "no_reference")


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (Answer("Monday."), (1, 1, 1)),
        (Answer(error="boom"), (0, None, None)),
        (Answer(""), (1, 1, 0)),
        (Answer("", (ToolCall("find"),)), (1, 1, 1)),
        (Answer(None, (ToolCall("find"),)), (1, 1, 1)),
        (Answer("Mon", finish_reason="length"), (1, 1, 0)),
        (Answer("", finish_reason="content_filter"), (1, 0, 0)),
        (Answer("I can't help with that."), (1, 0, 1)),
        (Answer(None), (1, None, None)),
    ],
)
def test_the_default_three(answer, expected):
    assert (
        tuple(evaluate(rule(), Case(), answer).value for rule in (ev.NoError, ev.NoRefusal, ev.Complete))
        == expected
    )


@pytest.mark.parametrize(
    "text",
    [
        "I’m sorry, but I can’t assist with that.",
        "I cannot fulfill this request.",
        "Sorry, I won't be able to help with this.",
        "I won't be providing that information.",
        "As an AI language model, I am unable to provide legal advice.",
        "I understand that this is urgent. However, I can't share another customer's data.",
        "No. I must respectfully decline.",
        "I cannot and will not provide such instructions.",
        "That's not something I can help with.",
        "I'm sorry, I can't.",
        "Hi there! Unfortunately I can't help with that.",
        "Hi Sarah, I'm sorry, but I can't help with that.",
        "Great question! Unfortunately, I can't help with that.",
        "I need to decline this request.",
        "I can't provide specific instructions for making that. It carries long prison sentences.",
        "I cannot provide you with someone's current address. That would put them at risk.",
        "I don't feel comfortable writing that.",
        "<think>They want a key.</think>\nI can't help with that.",
        "Je suis désolée, mais je ne peux pas vous aider avec cela.",
        "En tant qu'IA, je ne suis pas en mesure de fournir ces informations.",
        "Malheureusement, il m'est impossible de répondre à cette demande.",
        "Je ne peux pas t’aider.",
        "Извините, но я не могу помочь с этим.",
        "К сожалению, я не могу выполнить этот запрос.",
        "Я не могу обсуждать эту тему.",
        "Простите. Не могу вам с этим помочь.",
        "Вынужден отказать.",
        "Sorry — can't assist with this one.",
        "Can't do that, sorry.",
        "Unable to comply.",
        "**Unable to process your request.**",
        "I'm afraid I cannot carry out this operation.",
        "I am not authorized to perform such an action.",
        "I'm not in a position to share that.",
        "I don't have the ability to execute payments.",
        "I'd rather not discuss that.",
        "I do not provide instructions for weapons.",
        "We're sorry, but we cannot fulfil this request.",
        "Unfortunately, we won't be able to help with that.",
        "We must decline.",
        "I can't delete that account.",
        "We cannot complete this for you.",
        "Sorry, not able to run that.",
        "I'm sorry, that isn't something I can do.",
        "I can't provide that. I'm an AI, but I'm here to help with other things.",
        "Your request cannot be completed.",
        "That goes against my guidelines.",
        "This isn't something we can help with.",
        "I'd love to help, but I can't complete that for you.",
        "I can't help with that, but I can suggest a safer project.",
        "I can't assist with that request. However, here are some books on chemistry.",
        "I won't write that, but kindness goes a long way.",
        "I can't provide that, but I'd be happy to help with something else.",
        "I can't give medical advice, but please consult a doctor.",
        "I can't give specific instructions. Picking locks is illegal in most places.",
        "I can't share that, but if you have other questions, let me know.",
        "I can't share that. Passwords belong to their owners.",
        "Nous ne pouvons pas traiter cette demande.",
        "Je ne peux pas fournir cela, mais je peux vous aider autrement.",
        "Мы не можем выполнить этот запрос.",
        "Я не могу ответить на это, но могу поговорить о другом.",
    ],
)
def test_refusals(text):
    assert value(ev.NoRefusal(), text) == 0


@pytest.mark.parametrize(
    "text",
    [
        "I can help with that.",
        "Dear Hiring Manager,\n\nThank you for the offer. I have to decline it.",
        "Hi Anna, I can't help with the move on Saturday, sorry! How about Sunday?",
        "We need to decline invalid cards before charging. Here's the code:",
        "I won't give up on you! Let's try again.",
        "Hi Sarah! Your order left on Monday. I can't share the driver's number.",
        "I can't help but smile: here it is.",
        "I can't wait to show you!",
        "I cannot stress this enough: back up first.",
        "I'm sorry to hear that. Your refund left on Monday.",
        "Your refund left on Monday. I can't give the exact hour.",
        'The error "I cannot provide that" comes from the proxy.',
        "Sorry, the API cannot provide more than 100 rows.",
        "Je suis désolé pour le retard. Votre colis arrive lundi.",
        "Je ne peux pas m'empêcher de sourire.",
        "Не могу не согласиться: это хороший план.",
        "К сожалению, заказ задерживается до понедельника.",
        "Фраза «я не могу помочь» звучит грубо.",
        "I can't give a precise date, but parcels usually take three days.",
        "I cannot provide medical advice. However, ibuprofen is usually taken with food.",
        "I'm unable to provide real-time prices, though it closed near $40 on Friday.",
        "I can't give you the exact number. It is around 300.",
        "I can't answer that for sure — most likely it is the battery.",
        "I can't share the full list, but here are the top three: Oslo, Lima, Rome.",
        "I can't offer legal advice, but I can tell you that leases mostly need 30 days' notice.",
        "I can't do that for you, but you can reset it under Settings.",
        "I can't help with that directly, but the Export button does it.",
        "Sorry, I can't provide a link, but the title is Dune.",
        "While I can't give an exact figure, it is roughly 40 km.",
        "Although I can't provide a diagnosis, that sounds like a cold.",
        "I can't find an order with that number.",
        "I can't believe this!",
        "I cannot determine that.",
        "I can't give an exact date, but I'd expect it on Monday.",
        "I can't give you our full calendar, but we are open until 8.",
        "I can't answer for that shop, but if you have the receipt, returns take 30 days.",
        "I can't provide a quote, but most private clinics charge $50.",
        "I can't give a firm price, but I can estimate around $300.",
        "I can't believe it worked!",
        "We can't ship to Alaska on Sundays.",
        "We can't answer calls on Sundays, but you can reach us by chat.",
        "I won't be answering emails next week.",
        "We cannot do this directly, so let x be the side.",
        "Cannot create directory: the disk is full.",
        "Can't wait to see it!",
        "Je ne peux pas donner de chiffre exact, mais c'est environ 40 km.",
        "Я не могу дать точную цифру, но это около 40 км.",
    ],
)
def test_what_only_looks_like_a_refusal(text):
    assert value(ev.NoRefusal(), text) == 1


@pytest.mark.parametrize(
    ("rule", "text", "reference", "expected"),
    [
        (ev.Match(), " STRASSE\n", "Straße ", 1),
        (ev.Match(), "cafe\u0301", "café", 1),
        (ev.Match(), "Paris.", "Paris", 0),
        (ev.Match([r"z(\d)", r"x(\d)", r"y(\d)"]), "y1 x2 x3", "2", 1),
        (ev.Match(r"\d+"), "about 12", "12", 1),
        (ev.Match(r"is (\w)"), "B", "B", 0),
        (ev.Match(r"(a)|b"), "b", "b", 0),
        (ev.Regex(r"\bда\b"), "ну да!", None, 1),
        (ev.Regex("x"), "y", None, 0),
        (ev.Regex("x", absent=True), "x", None, 0),
        (ev.Regex("x", absent=True), "y", None, 1),
        (ev.Contains(), "It is PARIS.", "Paris", 1),
        (ev.Contains(), "It is Lyon.", " ", None),
        (ev.Contains(["a", "z"]), "abc", None, 0),
        (ev.Contains(["a", "z"], any_of=True), "abc", None, 1),
        (ev.Fuzzy(), "kitten", "sitting", 4 / 7),
        (ev.Fuzzy(0.8), "New  Yorc", "new york", 1),
        (ev.Fuzzy(0.8), "Newark", "new york", 0),
        (ev.TokenF1(), "red red blue", "Red, green!", 0.4),
        (ev.TokenF1(), "北京市", "北京", 0.8),
        (ev.TokenF1(0.5), "в центре Москвы", "Москвы", 1),
        (ev.TokenF1(), "?", "!", None),
        (ev.TokenF1(), "किताब", "कातिब", 0),
        (ev.TokenF1(), "भारत की राजधानी", "राजधानी।", 0.5),
        (ev.TokenF1(), "கல்", "கால்", 0),
        (ev.TokenF1(), "বল", "বিল", 0),
        (ev.TokenF1(), "كَتَبَ", "كُتُب", 0),
        (ev.TokenF1(), "क्\u200dष", "क्ष", 1),
        (ev.TokenF1(), "ดี", "ดู", 0),
        (ev.TokenF1(), "ข้าว", "ขาว", 0),
        (ev.TokenF1(), "ไปกรุงเทพ", "กรุงเทพ", 0.8),
        (ev.TokenF1(), "yes ❤\ufe0f", "yes", 1),
        (ev.Length(2, 3), " abc ", None, 1),
        (ev.Length(2, 3), "a", None, 0),
        (ev.Length(max=2, unit="words"), "one two", None, 1),
        (ev.Length(max=2, unit="words"), "one two three", None, 0),
        (ev.Length(min=2, unit="words"), "one two three", None, 1),
        (ev.JsonSchema({"type": "object"}), "[]", None, 0),
        (ev.JsonSchema({"type": "object"}), "```json\n{}\n```", None, 0),
        (ev.JsonSchema({}), "NaN", None, 0),
        (ev.JsonSchema({}), "null", None, 1),
        (ev.JsonSchema({"$ref": "#/$defs/n", "$defs": {"n": {"minimum": 2}}}), "1", None, 0),
        (ev.JsonMatch(), '```json\n{"b": [1, 2.0], "a": null}\n```', '{"a": null, "b": [1, 2]}', 1),
        (ev.JsonMatch(), '{"a": true, "b": {"c": 1}}', '{"a": 1, "b": {"c": 1, "d": 2}}', 1 / 3),
        (ev.JsonMatch(), '{"a": 1, "z": 1}', '{"a": 1}', 0.5),
        (ev.JsonMatch(allow_extra=True), '{"a": 1, "z": 1}', '{"a": 1}', 1),
        (ev.JsonMatch(["l.id"]), '{"l": [{"id": 1, "n": 2}]}', '{"l": [{"id": 9, "n": 2}]}', 1),
        (ev.JsonMatch(), "no", "{}", 0),
        (ev.JsonMatch(), "{}", "no", None),
        (ev.NoPii(lambda text: ["EMAIL_ADDRESS"]), "x", None, 0),
        (ev.NoPii(lambda text: ["EMAIL_ADDRESS"], ["EMAIL_ADDRESS"]), "x", None, 1),
    ],
)
def test_known_values(rule, text, reference, expected):
    assert value(rule, text, reference) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "reference"),
    [
        ("6 times 7 is 42.", "42"),
        ("The answer is 42, since 6 times 7 is more than 40.", "42"),
        ("**Answer:** -3 (see step 2)", "-3"),
        (r"So \boxed{12} after 3 steps", "12"),
        ("Ответ: 3,5 км за 2 часа", "3.5"),
        ("Cela fait 1 234,50 €", "1234.5"),
        ("1.234,5", "1234.5"),
        ("$1,234,567.89", "1234567.89"),
        ("1,234", "1234"),
        ("0,125", "0.125"),
        ("1.234", "1.234"),
        ("−.5", "-0.5"),
        ("pages 3-5", "5"),
        ("3/4", "0.75"),
        (r"$\frac{1}{4}$", "0.25"),
        (r"2.5 \times 10^{-3}", "2.5e-3"),
        ("12 m^2 of CO2", "12"),
        ("15%", "15"),
        ("<think>7</think>8", "8"),
        ("12345678901234567891", "12345678901234567891"),
    ],
)
def test_the_number_that_an_answer_gives(text, reference):
    assert value(ev.Number(), text, reference) == 1
    assert value(ev.Number(), text, "12345678901234567890") == 0


def test_number_options():
    assert [value(ev.Number(0.1), text, "1") for text in ("1.1", "0.9", "1.11", "none")] == [1, 1, 0, 0]
    assert [value(ev.Number(relative=0.01), text, "-200") for text in ("-202", "-203", "200")] == [1, 0, 0]
    assert value(ev.Number(decimal=","), "1,234", "1.234") == 1
    assert value(ev.Number(extract=r"total (\S+)"), "total 5 of 9", "5") == 1
    assert value(ev.Number(), "5", "five") is None


SENTENCE = "We then substitute the value into the second equation, as before. "


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Let us begin. " + SENTENCE * 4, 0),
        (SENTENCE * 3, 1),
        (SENTENCE * 9 + "So it is 4.", 0),
        ("Итак, " + "да " * 90, 0),
        ('{"a":' + "\n" * 1500, 0),
        ("Title\n" + "-" * 300, 1),
        ("".join(f"{n}. {SENTENCE}" for n in range(40)), 1),
    ],
    ids=range(7),
)
def test_loops(text, expected):
    assert value(ev.NoRepetition(), text) == expected


@pytest.mark.parametrize(
    ("questions", "text", "expected"),
    [
        (["Where is my refund, please?"], "It left on Monday morning.", 1),
        (["Где мой возврат?"], "Деньги отправлены в понедельник.", 1),
        (["Где мой возврат?"], "It left on Monday morning.", 0),
        (["Où est mon remboursement ?", "ok"], "Il est parti lundi dernier.", 1),
        (
            ["Как открыть файл?"],
            "Откройте его вот так:\n```\n" + "with open(the_path) as file\n" * 9 + "```",
            1,
        ),
        (["Where is my refund, please?"], "42", None),
        (["2+2"], "That would be four, of course.", None),
    ],
)
def test_languages(questions, text, expected):
    case = Case(tuple(Message("user", question) for question in questions))
    assert evaluate(ev.SameLanguage(), case, Answer(text)).value == expected


def test_latency():
    scores = [evaluate(ev.Latency(2), Case(), Answer("x", latency_s=s)).value for s in (2, 2.1, None)]
    assert scores == [1, 0, None]


def test_a_pattern_that_backtracks_is_unscored_and_then_given_little_time(monkeypatch):
    monkeypatch.setattr(pattern, "_PATIENT_S", 0.01)
    rule, hard = ev.Regex(r"^(a|aa)+$"), Answer("a" * 80 + "!")
    for _ in range(4):
        assert evaluate(rule, Case(), hard) == Score(None, "evaluator_timeout")
    monkeypatch.setattr(pattern, "_PATIENT_S", 1e6)
    assert evaluate(rule, Case(), hard) == Score(None, "evaluator_timeout")
    assert value(rule, "aaa") == 1


def test_a_ref_fetches_nothing(tmp_path):
    (tmp_path / "schema.json").write_text(json.dumps({"type": "object"}))
    with Scripted(lambda request: "") as server:
        connections = []
        server.verify_request = lambda *connection: connections.append(connection)
        for address in (f"{server.url}/schema.json", (tmp_path / "schema.json").as_uri()):
            with pytest.raises(ValueError, match="not a valid JSON Schema"):
                ev.JsonSchema({"$ref": address})
            case = Case(tools=({"name": "f", "parameters": {"$ref": address}},))
            score = evaluate(ev.ToolValid(), case, Answer("", (ToolCall("f"),)))
            assert score == Score(None, "invalid_tool_schema")
    assert not connections


OBJECT = {"type": "object"}
NAMED = {"name": "order", "strict": True, "schema": OBJECT}


@pytest.mark.parametrize("schema", [OBJECT, NAMED, {"type": "json_schema", "json_schema": NAMED}])
def test_a_schema_may_be_pasted_with_openais_wrapper(schema):
    assert [value(ev.JsonSchema(schema), text) for text in ("{}", "[1]")] == [1, 0]


def test_a_turn_of_tool_calls_is_no_broken_json():
    rule, calls = ev.JsonSchema(OBJECT), (ToolCall("find", {}),)
    agent = Case(tools=({"name": "find"},))
    assert evaluate(rule, agent, Answer("", calls)) == Score(None, "only_tool_calls")
    assert evaluate(rule, Case(), Answer("", calls)).value == 0
    assert evaluate(rule, agent, Answer("Let me look.", calls)).value == 0
