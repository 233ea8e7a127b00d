"""Each fault of an endpoint ends in the right retry or the right reason, and never in a score."""

import logging
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate

import httpx
import pytest

from driftline.errors import ConfigError
from driftline.models import endpoint as endpoint_module
from driftline.models.failures import from_status
from tests.support.data import trace
from tests.support.endpoints import HELLO, KEY, endpoint_on, in_turn, outcome
from tests.support.running import running, score
from tests.support.scripted import Scripted, completion
from tools.servers.process import wait_for


def error(status, code, message="no", **headers):
    return status, headers, {"error": {"code": code, "message": message}}


def stall(request):
    time.sleep(5)
    return "yes"


def drip(request):
    def spaces():
        for _ in range(100):
            yield b" "
            time.sleep(0.05)

    return 200, {}, spaces()


# The script, the reason, and the requests that `retries: 1` makes.
FAULTS = {
    "429": (in_turn((429, {"retry-after": "0"}, b"")), "rate_limited", 2),
    "billing 429": (in_turn(error(429, "insufficient_quota")), "quota", 1),
    "500": (in_turn((500, {}, b"")), "server_error", 2),
    "503": (in_turn((503, {}, b"")), "unavailable", 2),
    "stall": (stall, "timeout", 2),
    "drip": (drip, "timeout", 2),
    "html": (in_turn((200, {"content-type": "text/html"}, b"<html>yes, pass</html>")), "invalid_reply", 2),
}


@pytest.fixture(autouse=True)
def _no_backoff(monkeypatch):
    monkeypatch.setattr(endpoint_module, "_backoff", lambda state: 0)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_leaves_the_control_and_the_judge_unscored(fault):
    script, reason, requests = FAULTS[fault]
    limits = f"model: m, retries: 1, timeout: {'500ms' if reason == 'timeout' else '60s'}, pin: false"
    with Scripted(script) as control, Scripted(script) as judge:
        config = f"""
        models:
          control: {{base_url: "{control.url}", {limits}}}
          judge: {{base_url: "{judge.url}", {limits}}}
        benchmarks:
          replayed:
            match: {{}}
            sample: {{per_hour: all}}
            controls: [control]
            evaluators: {{e: {{type: match}}}}
          judged:
            match: {{}}
            sample: {{per_hour: all}}
            evaluators: {{e: {{type: judge, model: judge, rubric: Polite.}}}}
        """
        with running(config) as service:
            service.post([trace(1)])
            status = service.idle()
            assert service.metric("driftline_model_calls_total", outcome=reason) == [1, 1]
        wait_for(lambda: len(control.requests) == len(judge.requests) == requests, "the retries", 5)
    for series in (score(status, "replayed", "e", "control"), score(status, "judged", "e")):
        assert (series["scored"], series["unscored"], series["total"]) == (0, 1, 0)


@pytest.mark.parametrize("fault", [name for name, (_, _, requests) in FAULTS.items() if requests > 1])
def test_a_passing_fault_is_retried(fault):
    scripts = in_turn(FAULTS[fault][0], lambda request: "yes")
    with endpoint_on(lambda request: scripts(request)(request), timeout="500ms") as (endpoint, _):
        assert outcome(endpoint) == "yes"
        assert endpoint.activity.calls == {"ok": 1}


@pytest.mark.parametrize(
    ("reply", "reason", "requests"),
    [
        (error(400, "invalid_request_error", "Your credit balance is too low"), "quota", 1),
        *(
            (error(400, "invalid_request_error", message), reason, 1)
            for message, reason in {
                "You have reached your specified API usage limits.": "quota",
                "You have reached your specified workspace API usage limits.": "quota",
                "API key not valid. Please pass a valid API key.": "unauthorized",
                "API key expired. Please renew the API key.": "unauthorized",
                "input length and `max_tokens` exceed context limit: 197000 + 8192 > 200000": "too_long",
                "The input token count (34000) exceeds the maximum number of tokens allowed": "too_long",
                "Input is too long for requested model.": "too_long",
                "Field required, 'input': 'API key expired, credit balance is too low'": "bad_request",
            }.items()
        ),
        (error(402, "billing_error"), "quota", 1),
        (error(401, "invalid_api_key", f"Incorrect API key: {KEY}"), "unauthorized", 1),
        (error(400, "context_length_exceeded"), "too_long", 1),
        (error(400, "content_filter"), "content_filtered", 1),
        (error(400, "unsupported_value"), "bad_request", 1),
        (error(529, "overloaded_error"), "unavailable", 2),
        ((500, {"x-should-retry": "false"}, b""), "server_error", 1),
        ((307, {"location": "/elsewhere"}, b""), "not_found", 1),
        (error(200, 502), "invalid_reply", 2),
        (completion("ye", "error"), "invalid_reply", 2),
        (completion("", "malformed_function_call"), "invalid_reply", 2),
        (completion(None, None), "invalid_reply", 2),
        (completion({"a": 1}), "invalid_reply", 2),
        ({"choices": []}, "invalid_reply", 2),
        (b"[]", "invalid_reply", 2),
        (b"", "invalid_reply", 2),
        (b'{"choices": [{"message": {"content": "ye', "invalid_reply", 2),
        ((200, {"content-length": 99}, iter([b"{"])), "connection_lost", 2),
    ],
)
def test_other_faults(reply, reason, requests):
    with endpoint_on(in_turn(reply), retries=1) as (endpoint, server):
        assert outcome(endpoint) == reason
    assert len(server.requests) == requests


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after": "7"}, 7),
        ({"retry-after": "7", "retry-after-ms": "1500"}, 1.5),
        ({"retry-after": "-1"}, 0),
        ({"retry-after": "nan"}, None),
        ({"retry-after": "soon"}, None),
        ({"retry-after": formatdate(0, usegmt=True)}, 0),
    ],
)
def test_retry_after_is_read(headers, seconds):
    assert from_status(429, httpx.Headers(headers), b"").wait == seconds


@pytest.mark.parametrize("retries", [0, 1])
def test_retry_after_holds_back_the_retry_and_other_calls(retries):
    times, replies = [], in_turn((429, {"retry-after": "0.4"}, b""), "yes")
    with endpoint_on(lambda r: times.append(time.monotonic()) or replies(r), retries=retries) as (
        endpoint,
        _,
    ):
        assert [outcome(endpoint), outcome(endpoint)] == ["yes" if retries else "rate_limited", "yes"]
    assert times[1] - times[0] >= 0.4


def test_a_very_long_retry_after_is_an_outage():
    with endpoint_on(in_turn((429, {"retry-after": "3600"}, b""), "yes")) as (endpoint, server):
        assert [outcome(endpoint), outcome(endpoint)] == ["rate_limited"] * 2
        assert endpoint.is_away("rate_limited")
    assert len(server.requests) == 1


def test_closing_ends_a_wait_for_a_retry():
    with ThreadPoolExecutor() as threads:
        with endpoint_on(in_turn((429, {"retry-after": "100"}, b""))) as (endpoint, server):
            waiting = threads.submit(outcome, endpoint)
            wait_for(lambda: server.requests, "the request")
        assert waiting.result(50) == "stopped"


def test_a_model_that_fails_for_long_is_paused_and_probed(monkeypatch):
    monkeypatch.setattr(endpoint_module, "PAUSE_AFTER_S", 0)
    paid = threading.Event()
    with Scripted(lambda request: "yes" if paid.is_set() else error(429, "insufficient_quota")) as server:
        config = f"""
        models: {{c: {{base_url: "{server.url}", model: m, concurrency: 1, pin: false}}}}
        benchmarks:
          b: {{match: {{}}, sample: {{per_hour: all}}, controls: [c], evaluators: {{e: {{type: match}}}}}}
        """
        with running(config) as service:
            service.post([trace(n) for n in range(40)])
            service.until(lambda status: "model c is down: quota" in status["problems"])
            paid.set()
            control = score(service.idle(), "b", "e", "c")
    assert (control["scored"], control["unscored"]) == (36, 4)


def test_requests_that_are_too_long_do_not_make_a_model_down():
    with endpoint_on(in_turn(error(400, "context_length_exceeded"))) as (endpoint, _):
        assert {outcome(endpoint) for _ in range(8)} == {"too_long"}
        assert endpoint.up


def test_failed_probes_do_not_make_a_model_down():
    with endpoint_on(in_turn((500, {}, b"")), retries=0) as (endpoint, _):
        for _ in range(8):
            with pytest.raises(Exception, match="server_error"):
                endpoint.probe(HELLO, {})
        assert endpoint.up


def test_a_key_that_the_endpoint_quotes_goes_no_further(caplog):
    caplog.set_level(logging.DEBUG)
    with Scripted(in_turn(error(401, "invalid_api_key", f"Incorrect API key: {KEY}"))) as server:
        config = f"""
        models: {{c: {{base_url: "{server.url}", model: m, api_key_env: KEY}}}}
        benchmarks: {{b: {{match: {{}}, sample: {{per_hour: all}}, controls: [c]}}}}
        """
        with running(config, environ={"KEY": KEY}) as service:
            service.post([trace(n) for n in range(6)])
            shown = str(service.idle()) + service.http.get("/metrics").text
    assert server.headers[0]["authorization"] == f"Bearer {KEY}"
    assert "unauthorized" in shown
    assert KEY not in shown + caplog.text


@pytest.mark.parametrize("key", [f"{KEY}\nmore", f"{KEY}é"])
def test_a_key_that_fits_no_header_is_refused_unquoted(key):
    config = "models: {c: {base_url: 'http://127.0.0.1:9/v1', model: m, api_key_env: KEY}}"
    with pytest.raises(ConfigError, match="api_key_env") as caught, running(config, environ={"KEY": key}):
        pass
    assert KEY not in str(caught.value)
