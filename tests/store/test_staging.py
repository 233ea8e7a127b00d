from driftline.store import Store, staging
from driftline.traces import Sample, SampleFacts


def test_samples_come_out_by_time_and_one_without_follows_the_one_before(monkeypatch):
    monkeypatch.setattr(staging, "_PAGE", 2)
    store = Store(None)
    staged = staging.Staging(store)
    for batch in ({"a": None, "e": 30.0, "f": None}, {"b": 10.0, "g": 30.0}, {"c": 10.0, "d": None}):
        staged.add(
            [Sample("b", name, SampleFacts(name, time=time), {}, None) for name, time in batch.items()]
        )
    assert ["".join(sample.identity for sample in page) for page in staged.drain()] == ["ab", "cd", "ef", "g"]
    store.close()
