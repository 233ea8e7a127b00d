"""The release pipeline's job, taken from docs/guides/choose-a-model.md. The models are scripted."""

import os
import subprocess
import sys
from pathlib import Path

from junitparser import Error, Failure, JUnitXml
from ruamel.yaml import YAML

from tests.support.data import json_lines
from tests.support.manual import blocks
from tests.support.running import Service, driftline, running
from tests.support.scripted import Scripted

CONFIG = """
models:
  prod: {base_url: URL, model: prod}
  candidate: {base_url: URL, model: candidate}
benchmarks:
  refunds: {evaluators: {correct: {type: match}}}
"""
(JOB,) = YAML().load(blocks("guides/choose-a-model.md", "yaml")[-1])["jobs"].values()


def run_job(folder, url, token):
    """Each command but the install, as the runner would: the gate's status, its summary, and its cases."""
    _, gate, summary, upload = JOB["steps"]
    folder.mkdir(exist_ok=True)
    (page := folder / "step-summary").write_text("")
    env = dict(zip(JOB["env"], (url, token), strict=True)) | {"GITHUB_STEP_SUMMARY": str(page)}
    env["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    status, last = (
        subprocess.run(["bash", "-e", "-c", step["run"]], cwd=folder, env=os.environ | env).returncode
        for step in (gate, summary)
    )
    assert (last, summary["if"], upload["if"]) == (0, "always()", "always()")
    (suite,) = JUnitXml.fromfile(str(folder / upload["with"]["path"]))
    assert suite.name == "refunds"
    assert (suite.tests, suite.failures + suite.errors) == (
        len(list(suite)),
        sum(not c.is_passed for c in suite),
    )
    return status, page.read_text(), {case.name: case.result for case in suite}


def test_the_job_passes_an_equal_build_fails_a_worse_one_and_says_when_it_cant_decide(tmp_path):
    says, job = {"prod": "yes", "candidate": "yes"}, tmp_path / "job"
    items = json_lines({"input": f"Quokka {n}?", "reference": "yes"} for n in range(12))
    with (
        Scripted(lambda request: says[request["model"]]) as models,
        Service(tmp_path, CONFIG.replace("URL", models.url), env={"DRIFTLINE_TOKEN": "token"}) as service,
    ):
        service.http.headers["authorization"] = "Bearer token"
        service.http.post("/api/v1/benchmarks/refunds/sets", content=items).raise_for_status()
        status, summary, cases = run_job(job, service.url, "token")
        assert (status, cases) == (0, {"prod is the baseline": [], "candidate is no worse than prod": []})
        assert summary.startswith("# refunds") and "Regression" not in summary

        says["candidate"] = "no"
        status, summary, cases = run_job(job, service.url, "token")
        (failure,) = cases["candidate is no worse than prod"]
        assert (status, type(failure), cases["prod is the baseline"]) == (1, Failure, [])
        assert failure.message.startswith("candidate is 100.0 points below prod on correct")
        assert f"Regression: {failure.message}" in summary
        assert "Quokka" not in summary + (job / "junit.xml").read_text()

        status, summary, cases = run_job(job, service.url, "wrong")
        ((error,),) = cases.values()
        assert (status, type(error)) == (2, Error)
        assert "needs its token" in error.message and "could not decide" in summary


def test_the_summary_of_a_gate_that_cant_decide_begins_with_that(tmp_path):
    config = CONFIG.replace("}}}", "}, polite: {type: judge, model: prod, rubric: Polite.}}}")
    gate = ["compare", "refunds", "-m", "prod", "-m", "candidate", "--fail-on-regression", "--markdown=s.md"]

    def verdict():
        (tmp_path / "s.md").write_text("# refunds\n\ncandidate won")
        assert driftline(*gate, cwd=tmp_path).returncode == 2
        return (tmp_path / "s.md").read_text().splitlines()[2]

    with Scripted(lambda request: "hmm") as models:
        (tmp_path / "driftline.yaml").write_text(config.replace("URL", models.url))
        assert verdict() == "The gate could not decide."
        driftline("set", "import", "refunds", "-", stdin='{"input": "?", "reference": "hmm"}', cwd=tmp_path)
        assert verdict().startswith("The gate could not decide. Nobody won")


def test_runs_can_be_asked_for_of_a_benchmark_whose_name_holds_a_slash():
    with running("") as service:
        service.post([{"task": "POST /chat", "input": "Hi", "output": "Hello"}])
        base = "/api/v1/benchmarks/POST%20%2Fchat"
        assert service.http.get(f"{base}/runs").json() == []
        assert "POST /chat" in service.http.get(f"{base}/calibration/runs").text
