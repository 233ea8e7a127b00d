import pytest
from fastapi.testclient import TestClient
from starlette.datastructures import Headers

from driftline.web.pages.rendering import STATIC
from driftline.web.sessions import COOKIE, LIFETIME_S, Sessions
from tests.support.running import running

TOKENS = {"DRIFTLINE_TOKEN": "the-main-token", "DRIFTLINE_INGEST_TOKEN": "the-ingest-token"}
BROWSER = {"accept": "text/html,*/*"}
FOREIGN = [
    {"sec-fetch-site": "cross-site", "sec-fetch-dest": "document"},
    {"sec-fetch-site": "same-site", "origin": "http://localhost:3000"},
    {"origin": "http://localhost:3000"},
    {"origin": "https://site.example"},
    {"origin": "null"},
]


@pytest.fixture(scope="module")
def guarded():
    with running(environ=TOKENS) as service:
        yield service.app.api


@pytest.fixture(scope="module")
def unguarded():
    with running() as service:
        yield service.app.api


def visitor(api):
    return TestClient(api, base_url="http://localhost", follow_redirects=False)


def sign_in(http, token="the-main-token", headers=None, **form):
    return http.post("/sign-in", data={"token": token, **form}, headers=headers)


def test_a_stranger_gets_the_sign_in_page_and_its_files_only(guarded):
    http = visitor(guarded)
    sent_to = http.get("/samples/a%2Fb?result=failed", headers=BROWSER).headers["location"]
    assert 'value="/samples/a%2Fb?result=failed"' in http.get(sent_to).text
    assert {http.get(f"/static/{name}").status_code for name in STATIC} == {200}
    assert http.get("/static/base.html").status_code == 401
    assert http.get("/api/v1/status", headers=BROWSER).status_code == 401


@pytest.mark.parametrize("token", ["", "the-ingest-token", "the-main-toke", "é"])
def test_only_the_main_token_signs_in(guarded, token):
    http = visitor(guarded)
    assert sign_in(http, token).is_client_error
    assert not http.cookies


def test_the_cookie_opens_the_pages_and_not_the_api_until_sign_out(guarded):
    http = visitor(guarded)
    cookie = sign_in(http).headers["set-cookie"]
    assert ("HttpOnly" in cookie, "Secure" in cookie, "the-main-token" in cookie) == (True, False, False)
    assert [http.get(path).status_code for path in ("/", "/api/v1/status")] == [200, 401]
    assert http.post("/v1/traces").status_code == 401
    http.post("/sign-out")
    assert http.get("/", headers={"cookie": cookie.partition(";")[0]}).status_code == 401


def test_behind_a_proxy_with_tls_the_cookie_is_secure(guarded):
    headers = {"origin": "https://driftline.example", "x-forwarded-host": "driftline.example"}
    assert "Secure" in sign_in(visitor(guarded), headers=headers).headers["set-cookie"]


@pytest.mark.parametrize(
    "to", ["//site.example", "/\\site.example", "/\t/site.example", "https://site.example"]
)
def test_signing_in_leads_to_no_other_site(guarded, to):
    assert sign_in(visitor(guarded), next=to).headers["location"] == "/"


def test_a_session_outlasts_a_restart_but_not_its_time_or_its_token():
    value = Sessions(b"token", lambda: 0).begin("token")

    def holds(token=b"token", now=0, cookie=value):
        return bool(Sessions(token, lambda: now).of(Headers({"cookie": f"{COOKIE}={cookie}"})))

    assert holds(now=LIFETIME_S - 1)
    assert not any(
        [holds(now=LIFETIME_S), holds(b"new"), holds(b""), holds(cookie=f"9{value}"), holds(cookie="é")]
    )


@pytest.mark.parametrize("headers", FOREIGN)
def test_another_site_changes_nothing_with_or_without_a_token(guarded, unguarded, headers):
    signed_in = visitor(guarded)
    sign_in(signed_in)
    for http in (signed_in, visitor(unguarded)):
        for path in ("/incidents/i1", "/review/b?item=x", "/sets/b", "/sheets/b", "/sign-out", "/sign-in"):
            assert http.post(path, headers=headers).status_code == 403, path
        assert http.post("/incidents/i1", headers={"origin": "http://localhost"}).status_code == 404
    assert visitor(unguarded).post("/api/v1/incidents/i1/accept", headers=headers).status_code == 403


@pytest.mark.parametrize(("use", "status"), [("document", 200), ("iframe", 403), ("script", 403)])
def test_another_site_may_only_link_here(unguarded, use, status):
    headers = {"sec-fetch-site": "cross-site", "sec-fetch-dest": use}
    assert visitor(unguarded).get("/", headers=headers).status_code == status


def test_without_a_token_nobody_signs_in(unguarded):
    assert visitor(unguarded).get("/sign-in?next=/incidents").headers["location"] == "/incidents"


def test_a_stranger_can_send_only_a_short_form(guarded):
    assert "too long" in sign_in(visitor(guarded), "x" * 100_000).text
