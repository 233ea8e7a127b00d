import re

import pytest
from fastapi import APIRouter, WebSocket
from fastapi.testclient import TestClient
from starlette.datastructures import Headers
from starlette.testclient import WebSocketDenialResponse

from driftline.errors import ConfigError
from driftline.web.access import Access
from driftline.web.api import create_api
from tests.support.data import json_lines, trace
from tests.support.running import running

TOKENS = {"DRIFTLINE_TOKEN": "the-main-token", "DRIFTLINE_INGEST_TOKEN": "the-ingest-token"}
# Written out, and not imported: opening a route must take a change here too.
OPEN = {"/metrics", "/healthz", "/readyz"}
ENTRANCE = {"/sign-in"}  # tests/web/pages/test_entrance.py has it, and its static files
SENDING = {("POST", "/api/v1/traces"), ("POST", "/v1/traces"), ("POST", "/v1/logs")}
METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")


def bearer(token):
    return {"authorization": f"Bearer {token}".encode()}


def paths(routes):
    """Every route's path, mounts and routers included, with its parameters filled in."""
    for route in routes:
        if router := getattr(route, "original_router", None):
            yield from paths(router.routes)
        else:
            yield re.sub(r"\{[^}]*\}", "x", route.path) + ("" if hasattr(route, "endpoint") else "/x")


@pytest.fixture(scope="module")
def guarded():
    with running(environ=TOKENS) as service:
        yield service


@pytest.fixture(scope="module")
def calls(guarded):
    found = set(paths(guarded.app.api.routes))
    assert found >= OPEN | {"/api/v1/status", "/api/v1/traces", "/api/v1/incidents/x/accept"}
    return [(method, path) for path in sorted(found - OPEN - ENTRANCE) for method in METHODS]


def test_no_route_but_the_open_ones_answers_without_its_token(guarded, calls):
    for method, path in [*calls, ("GET", "/"), ("GET", "/docs"), ("GET", "/metrics/")]:
        response = guarded.http.request(method, path, follow_redirects=False)
        assert (response.status_code, response.headers["www-authenticate"]) == (401, "Bearer"), (method, path)
    assert [guarded.http.get(path).status_code for path in OPEN] == [200] * 3


def test_the_ingest_token_only_sends(guarded, calls):
    headers = bearer("the-ingest-token")
    let_in = {call for call in calls if guarded.http.request(*call, headers=headers).status_code != 401}
    assert let_in == SENDING & set(calls)
    sent = guarded.http.post("/api/v1/traces", content=json_lines([trace(1)]), headers=headers)
    assert sent.json()["accepted"] == 1
    assert "Question" not in sent.text


def test_the_main_token_opens_every_route(guarded, calls):
    for call in calls:
        assert guarded.http.request(*call, headers=bearer("the-main-token")).status_code not in (401, 403), (
            call
        )


@pytest.mark.parametrize(
    "header",
    [
        "",
        "Bearer",
        "Bearer ",
        "Bearer the-main-toke",
        "Bearer the-main-token2",
        "Basic the-main-token",
        "Bearer é",
    ],
)
def test_a_wrong_token_is_refused(guarded, header):
    assert guarded.http.get("/api/v1/status", headers={"authorization": header.encode()}).status_code == 401


def client(environ):
    router = APIRouter()
    router.get("/data")(lambda: "data")
    router.post("/api/v1/traces")(lambda: "taken")

    @router.websocket("/live")
    async def live(socket: WebSocket):
        await socket.accept()

    return TestClient(create_api(Access(environ), [router]), base_url="http://localhost")


def test_a_token_may_end_in_a_newline_and_be_any_text():
    headers = Headers(raw=[(b"authorization", "bearer clé".encode())])
    assert Access({"DRIFTLINE_TOKEN": "clé\n"}).refusal("GET", "/data", headers) is None


def test_a_websocket_needs_the_token_too():
    with pytest.raises(WebSocketDenialResponse) as denied, client(TOKENS).websocket_connect("/live"):
        pass
    assert denied.value.status_code == 401


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "localhost:8470"}, 200),
        ({"host": "127.0.0.1:8470", "origin": "http://localhost:8470"}, 200),
        ({"host": "[::1]:8470"}, 200),
        ({"host": "driftline.example"}, 403),
        ({"host": "localhost.example"}, 403),
        ({"host": "[broken"}, 403),
        ({"origin": "https://site.example"}, 403),
        ({"origin": "null"}, 403),
    ],
)
def test_without_a_token_only_local_names_are_answered(headers, status):
    assert client({}).get("/data", headers=headers).status_code == status


def test_with_a_token_any_host_name_is_answered():
    headers = {"host": "driftline.example"} | bearer("the-main-token")
    assert client(TOKENS).get("/data", headers=headers).status_code == 200


def test_an_ingest_token_alone_guards_sending():
    http = client({"DRIFTLINE_INGEST_TOKEN": "send"})
    assert http.post("/api/v1/traces").status_code == 401
    assert http.post("/api/v1/traces", headers=bearer("send")).status_code == 200


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "driftline.example"])
def test_binding_beyond_loopback_needs_the_main_token(host):
    Access(TOKENS).check_bind(host)
    for environ in ({}, {"DRIFTLINE_TOKEN": " "}, {"DRIFTLINE_INGEST_TOKEN": "send"}):
        with pytest.raises(ConfigError, match="set DRIFTLINE_TOKEN"):
            Access(environ).check_bind(host)


def test_the_two_tokens_must_differ():
    with pytest.raises(ConfigError, match="every sender could read"):
        Access(dict.fromkeys(TOKENS, "same"))
