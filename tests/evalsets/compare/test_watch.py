from driftline.evalsets import Item
from driftline.evalsets.compare.watch import AGAIN_AFTER_S
from driftline_evaluators import Message
from tests.support.data import START, trace
from tests.support.running import running
from tests.support.scripted import Scripted
from tools.servers.process import wait_for

CONFIG = """
models:
  prod: {{base_url: "{url}", model: alias}}
  next: {{base_url: "{url}", model: other-2}}
benchmarks:
  x:
    match: {{}}
    sample: {{per_hour: all}}
    served: prod
    protocol: {{on_new_model: true}}
    evaluators: {{correct: {{type: match}}}}
"""


def test_a_new_name_in_production_starts_one_run_whose_score_is_exported():
    now = [START]
    with (
        Scripted(lambda r: "yes") as endpoint,
        running(CONFIG.format(url=endpoint.url), clock=lambda: now[0]) as service,
    ):
        comparisons, sent = service.app.comparisons, iter(range(99))
        service.app.versions.create("x", "private", [Item("q", (Message("user", "Well?"),), "yes")])

        def runs_after(*names):
            service.post([trace(next(sent), model=name) for name in names])
            comparisons.step()
            return [(run.model, run.reason.split()[-1]) for run in comparisons.runs("x")]

        def wait():
            with service.app.store.alone():  # or the worker may read the clock anew between two names
                now[0] += AGAIN_AFTER_S

        assert runs_after("v1", "v1") == []
        assert runs_after("v2", "v1", "v2") == [("prod", "v2")]
        assert runs_after("other-2", "v3", "v4")[1:] == [("next", "other-2")]
        wait()
        assert runs_after("v1")[2:] == [("prod", "v3")]
        wait()
        assert len(runs_after("v4")) == 3
        assert wait_for(lambda: service.metric("driftline_eval_score", model="next"), "the score") == [1]
