"""Topics in any script, through the ledger."""

import random
from collections import Counter

import pytest

from driftline.config import parse_config
from driftline.scoring import Ledger
from driftline.store import Store
from driftline.store.series import latest_samples
from driftline.topics import learning
from driftline.topics.naming import nameable, spelled, telling
from driftline.topics.words import feature_of, features_of, vocabulary
from driftline.traces import Sample, SampleFacts, Trace
from driftline_evaluators import Message
from tools.study.topics import topics_of

SCRIPTS = {
    "english": (
        " ",
        "please/can you/hello/today/my/help with/thanks/I need",
        ["refund/money back/invoice/charged", "password/login/locked/reset", "parcel/courier/late/tracking"],
    ),
    "chinese": (
        "",
        "请问/你好/我的/怎么办/谢谢/今天/帮忙/为什么",
        ["申请退款/发票/重复扣费/账单", "忘记密码/登录/账号被锁/验证码", "快递包裹/物流/送货/延误"],
    ),
    "japanese": (
        "",
        "すみません/教えて/ください/今日/お願い/どうして/私の/ですか",
        ["返金/請求書/二重課金/領収書", "パスワード/ログイン/ロック/認証", "荷物/配送/宅急便/遅延"],
    ),
    "thai": (
        "",
        "สวัสดี/ช่วยด้วย/ครับ/วันนี้/ขอบคุณ/ทำไม/ของฉัน/หน่อย",
        ["คืนเงิน/ใบเสร็จ/เรียกเก็บ/ยอดชำระ", "รหัสผ่าน/เข้าสู่ระบบ/ถูกล็อก/ยืนยันตัวตน", "พัสดุ/ขนส่ง/ล่าช้า/ติดตาม"],
    ),
    "hindi": (
        " ",
        "कृपया/नमस्ते/मेरा/आज/मदद/धन्यवाद/क्यों/चाहिए",
        ["पैसे/वापसी/रसीद/भुगतान", "पासवर्ड/लॉगिन/खाता/बंद", "पार्सल/कूरियर/देरी/डिलीवरी"],
    ),
}


def questions(count, script="english", subjects=(0, 1, 2), seed=0):
    """Pairs of a subject and a question about it."""
    (space, fillers, words), rng, made = SCRIPTS[script], random.Random(seed), []
    for subject in rng.choices(subjects, k=count):
        parts = rng.sample(words[subject].split("/"), 3) + rng.sample(fillers.split("/"), 2)
        made.append((subject, space.join(rng.sample(parts, len(parts)))))
    return made


def purity(asked, found):
    """The share of the questions that are about their topic's main subject."""
    pairs = Counter((topic, subject) for (subject, _), (topic, _) in zip(asked, found, strict=True))
    return sum(max(n for (t, _), n in pairs.items() if t == topic) for topic in dict(found)) / len(asked)


@pytest.fixture
def quick(monkeypatch):
    """The same stages, after a fifth of the questions."""
    monkeypatch.setattr(learning, "LEARNED_FROM", 600)
    monkeypatch.setattr(learning, "GROWTH", {100: 4, 200: 6, 600: 8})
    monkeypatch.setattr(learning, "_CHECK_EVERY", 200)


@pytest.mark.parametrize("script", SCRIPTS)
def test_subjects_are_told_apart(script):
    asked = questions(450, script)
    found = topics_of([text for _, text in asked])
    assert set(found[:250]) == {(None, None)}
    assert purity(asked[250:], found[250:]) > 0.95


@pytest.mark.parametrize("script", SCRIPTS)
def test_a_subject_is_named_in_whole_words(script):
    own, others = ([text for _, text in questions(60, script, subjects)] for subjects in ([1], [0, 2]))
    words = telling(list(map(nameable, own)), list(map(nameable, others)))
    named = spelled(list(map(feature_of, words)), own[:20])
    assert len(named) >= 3
    assert set(named) <= set(SCRIPTS[script][2][1].split("/"))


def test_what_redaction_put_in_names_nothing():
    assert nameable("Mail <PERSON_1> at person1@redacted.example, order 7") == {"mail", "at", "order"}


def test_a_new_subject_gets_a_topic_and_the_old_ones_keep_theirs(quick):
    asked = questions(1200, subjects=[0, 1]) + questions(1200, seed=1)
    found = topics_of([text for _, text in asked] + [text for _, text in asked[1000:1200]])
    old = {topic for topic, _ in found[600:1200]}
    newer = {place for (subject, _), place in zip(asked[-300:], found[2100:], strict=False) if subject == 2}
    assert all(topic not in old and parent in old for topic, parent in newer)
    assert sum(a == b for a, b in zip(found[1000:1200], found[2400:], strict=True)) >= 190


def test_traffic_that_stays_is_not_learned_again(quick):
    found = topics_of([text for _, text in questions(3000)])
    assert set(found[1500:]) <= set(found[600:1500])


def test_topics_stay_few_however_far_the_traffic_moves(quick):
    rng, texts = random.Random(0), []
    for _ in range(9):
        subjects = [["".join(rng.choices("abcdefghij", k=6)) for _ in range(6)] for _ in range(4)]
        texts += [" ".join(rng.sample(rng.choice(subjects), 4)) for _ in range(1000)]
    learner = learning.Learner(learning.Topics(), learning.Fit(), lambda n: seen[-n:])
    seen, features = [], list(map(features_of, texts))
    while batch := features[len(seen) : len(seen) + learner.fit.room]:
        seen += batch
        learner.take(list(map(learner.place, batch)))
    assert len(learner.topics.ids) <= 24 < learner.topics.next_id


def add(ledger, texts, first=0):
    traces = enumerate((Trace((Message("user", text),)) for text in texts), first)
    ledger.add([Sample("b", f"{n:032x}", SampleFacts(str(n)), {}, trace) for n, trace in traces])


def stored(store):
    return [(s.facts.topic, s.facts.topic_parent) for s in latest_samples(store, "b", 0, 10**6, 10**6)]


def test_neither_batches_nor_restarts_change_a_topic(quick):
    texts, store = [text for _, text in questions(320)], Store(None)
    for start, stop in [(0, 1), (1, 100), (100, 130), (130, 290), (290, 320)]:
        add(Ledger(store, parse_config(""), float), texts[start:stop], start)
    assert stored(store) == topics_of(texts)
    assert len(set(stored(store))) > 4


def test_a_failed_write_teaches_nothing(quick):
    texts, store = [text for _, text in questions(150)], Store(None)
    ledger = Ledger(store, parse_config(""), float)
    with pytest.raises(ZeroDivisionError), store.transaction():
        add(ledger, texts[::-1])
        raise ZeroDivisionError
    add(ledger, texts)
    assert stored(store) == topics_of(texts)


def test_unreadable_topics_are_learned_anew_under_fresh_ids(quick):
    texts, store = [text for _, text in questions(300)], Store(None)
    add(Ledger(store, parse_config(""), float), texts[:150])
    store.rows("""UPDATE states SET body = replace(body, '"ids":[', '"ids":[9,') WHERE kind = 'topics'""")
    add(Ledger(store, parse_config(""), float), texts[150:], 150)
    found = [topic for topic, _ in stored(store)]
    assert min(found[250:]) > max(found[100:150])


@pytest.mark.parametrize("text", ["", "Où est l'été 2024?", "退款何时到账 a\x1cb \ud800", "a\x00b \x85 c"])
def test_a_question_s_features_are_those_of_its_words(text):
    assert features_of(text) == tuple(sorted(set(map(feature_of, vocabulary(text)))))
