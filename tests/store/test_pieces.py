"""Long texts are kept as shared pieces."""

import json
import random
import re
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from driftline.store import Store, forgetting, samples
from driftline.store.cutting import LONGEST, cut
from driftline.store.retention import expire
from driftline.traces import Sample, SampleFacts, Trace
from driftline_evaluators import Message
from tests.support.data import prose

HASH = "0123456789abcdef" * 2


def sample(n, *texts, **fields):
    trace = Trace(tuple(Message("user", text) for text in texts), **fields)
    return n, Sample("b", f"{n:032x}", SampleFacts(f"t{n}"), {}, trace)


def kept(store):
    return "\n".join(piece for (piece,) in store.rows("SELECT piece FROM pieces"))


def on_disk(folder, text):
    return any(text.encode() in file.read_bytes() for file in folder.rglob("*") if file.is_file())


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path / "data")) as store:
        yield store


PARTS = st.sampled_from(["a", "word ", "。", "é", "😀", "\n", "\n\n", ". ", '"', "\\", f" {HASH} "])


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.lists(st.tuples(PARTS, st.integers(1, 1500)), max_size=6), max_size=4))
def test_pieces_join_to_the_text_and_split_no_character_or_hash(strings):
    text = json.dumps(["".join(part * times for part, times in s) for s in strings], ensure_ascii=False)
    pieces = cut(text.encode())
    assert "".join(piece.decode() for piece in pieces) == text
    assert all(0 < len(piece) <= LONGEST for piece in pieces)
    assert sum(piece.count(HASH.encode()) for piece in pieces) == text.count(HASH)


def test_a_repeated_system_prompt_is_kept_once_and_each_text_reads_whole(store):
    prompt = f"First words. {prose(0, 70_000)} Last words."
    added = [sample(n, prompt, prose(n, 100), id=f"t{n}") for n in range(1, 31)]
    for batch in (added[:1], added[1:10], added[10:]):
        samples.add_samples(store, batch, 0.0)
    assert len(kept(store)) < 80_000
    assert kept(store).count("First words") == kept(store).count("Last words") == 1
    assert samples.traces_of(store, list(range(1, 31))) == {n: s.trace for n, s in added}


@pytest.mark.parametrize(("between", "most"), [("\n\n", 1.15), (" ", 3)])
def test_documents_are_shared_wherever_they_stand_in_a_prompt(store, between, most):
    documents, draw = [prose(n, 20_000) for n in range(10)], random.Random(0)
    for n in range(1, 21):
        samples.add_samples(
            store, [sample(n, between.join([prose(100 + n, 600), *draw.sample(documents, 5)]))], 0
        )
    assert len(kept(store)) < most * (10 * 20_000 + 20 * 600)  # of 2 MB


def test_forgetting_takes_a_users_pieces_and_leaves_the_shared_ones(store):
    shared, own = prose(0, 9000), f"Only mine. {prose(1, 9000)}"
    added = [sample(1, shared, own, user=HASH), sample(2, shared, prose(2, 9000), user="f" * 32)]
    samples.add_samples(store, added, 0.0)
    assert on_disk(store.folder, "Only mine")
    assert forgetting.erase_samples(store, forgetting.samples_of(store, "user", [HASH])) == [1]
    forgetting.scrub(store)
    assert not on_disk(store.folder, "Only mine") and not on_disk(store.folder, own[-60:])
    assert samples.traces_of(store, [1, 2]) == {2: added[1][1].trace}


def test_a_copy_holds_no_piece_of_a_deleted_text(store, tmp_path):
    samples.add_samples(
        store, [sample(1, f"Gone. {prose(1, 9000)}"), sample(2, f"Kept. {prose(2, 9000)}")], 0
    )
    store.rows("DELETE FROM texts WHERE seq = 1")
    (copy := tmp_path / "copy").mkdir()
    store.copy_to(copy / "driftline.duckdb")
    assert on_disk(copy, "Kept. ") and not on_disk(copy, "Gone. ")


def test_an_expired_text_leaves_what_a_younger_one_shares(store):
    shared = prose(0, 9000)
    samples.add_samples(store, [sample(1, shared, f"Old. {prose(1, 9000)}")], 1.0)
    samples.add_samples(store, [young := sample(2, shared)], 3.0)
    expire(store, 2.0, keep=10, read_up_to=2)
    assert "Old. " not in kept(store)
    assert samples.traces_of(store, [1, 2]) == {2: young[1].trace}


def test_a_text_that_lacks_a_piece_is_set_aside_and_not_read_short(store):
    samples.add_samples(store, [sample(1, prose(1, 30_000)), whole := sample(2, prose(2, 9000))], 0.0)
    ((reference,),) = store.rows("SELECT trace FROM texts WHERE seq = 1")
    store.rows("DELETE FROM pieces WHERE id = ?", int(re.findall(r"\d+", reference)[3]))
    assert samples.traces_of(store, [1, 2]) == {2: whole[1].trace}
    assert store.set_aside == {"text": 1}


@pytest.mark.parametrize("step", [1000, 1], ids=["scattered", "larger than the cache"])
def test_reading_a_text_leaves_most_of_the_store_out_of_memory(store, step):
    store.rows("INSERT INTO pieces SELECT n, uuid(), repeat(md5(n::TEXT), 120) FROM range(16000) AS ids(n)")
    store.rows("CHECKPOINT")
    store.release_memory()
    ids = list(range(0, 16000, step))
    [(text,)] = store.texts("SELECT ?", f"@{ids}")
    assert len(text) == len(ids) * 32 * 120
    [(used,)] = store.rows("SELECT sum(memory_usage_bytes) FROM duckdb_memory()")
    assert used < 40e6 < store.size()
    assert store.rows("SELECT current_setting('memory_limit')") == [("122.0 MiB",)]
