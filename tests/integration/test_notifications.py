"""Incidents reach real receivers on loopback. Slack and PagerDuty are scripted."""

import email
import email.policy
import json
import re
import threading
from urllib.parse import quote

import httpx
import pytest
from aiosmtpd.controller import Controller

from driftline import Client, scan
from driftline.clock import DAY
from driftline.config import parse_config
from driftline.errors import StoreError
from driftline.notify import delivery
from driftline.notify.outbox import OUTBOXES
from tests.support.data import PRIME_CONFIG, START, json_lines, shared, trace
from tests.support.hooks import Hook
from tests.support.roles import Topics, sampler, scorer
from tests.support.running import Service, running
from tools.servers.process import free_port, wait_for

BENCHMARKS = """
benchmarks:
  b: {match: {task: b}, sample: {per_hour: all}, evaluators: {right: {type: match}}}
  c: {match: {task: c}, sample: {per_hour: all}, evaluators: {right: {type: match}}}
"""


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(delivery, "LONGEST_PAUSE_S", 0.01)


def config_for(*hooks):
    return BENCHMARKS + f"notify: {json.dumps([{'webhook': hook.url} for hook in hooks])}"


def fall(task="b", release="v2"):
    """Traffic that pages. Its text must never be sent."""
    return [
        trace(n, n < 300, task=task, release="v1" if n < 300 else release, input=f"Quokka {n}?")
        | ({} if n < 300 else {"output": "Quokka"})
        for n in range(400)
    ]


def page(service, task="b", **options):
    service.post(fall(task, **options))
    (incident,) = service.idle()["benchmarks"][task]["incidents"]
    assert incident["severity"] == "page"
    return incident["id"]


def accept(service, incident):
    service.http.post(f"/api/v1/incidents/{incident}/accept").raise_for_status()


def turns(messages):
    """The first and the last of each incident: whether a ticket came before the page depends on batches."""
    return [(m["incident"]["id"], m["event"]) for m in messages if m["event"] != "escalated"]


def sent_all(service, receiver="webhook-1"):
    wait_for(
        lambda: service.metric("driftline_notifications_waiting", receiver=receiver) == [0], "no message"
    )


def wait_until_closed(hook):
    wait_for(lambda: any(message["event"] == "closed" for message in hook.taken), "the closing")
    return hook.taken


def test_gpt_4s_fall_is_one_page_despite_a_500_and_a_kill(tmp_path):
    traces = [json.loads(line) for line in shared("llmdrift/prime-gpt-4.jsonl").read_text().splitlines()]
    with Hook(lambda message: 500) as hook:
        config = PRIME_CONFIG + "    sample: {per_hour: all}\n"
        config += f"notify: [{{webhook: '{hook.url}', secret_env: KEY, severity: page}}]"
        with Service(tmp_path, config, env={"KEY": "planted-key"}) as service:
            service.post(traces)
            service.idle()
            status = service.until(lambda status: status["problems"])
            assert status["problems"] == ["can't notify webhook-1 (1 message waiting): it answered 500"]
            assert service.metric("driftline_receiver_up", receiver="webhook-1") == [0]
            shown = json.dumps(status) + service.http.get("/metrics").text + service.http.get("/").text
            service.kill()
            hook.reply = lambda message: 200
            service.start()
            hook.wait(1)
            sent_all(service)
            service.until(lambda status: not status["problems"] and not status["pending"])
            (message,) = {post.body: post.message for post in hook.posts}.values()
            assert (hook.posts[0].status, hook.posts[-1].headers["webhook-id"]) == (500, message["id"])
            assert (message["event"], message["benchmark"]) == ("opened", "prime")
            assert (message["incident"]["severity"], message["incident"]["causes"]) == ("page", ["release"])
            assert message["url"] == f"{service.url}/incidents/{message['incident']['id']}"
            assert httpx.get(message["url"]).status_code == 200
            accept(service, message["incident"]["id"])
            closing = wait_until_closed(hook)[-1]
            assert closing["incident"]["closed_by"] == "accepted"
            assert len({post.message["id"] for post in hook.posts}) == 2
    shown += service.log.read_text()
    assert "planted" not in shown
    assert b"planted" not in b"".join(file.read_bytes() for file in service.data.glob("driftline.duckdb*"))


def test_a_ticket_escalates_and_closes_with_the_statuss_fields_and_no_text():
    environ = {"DRIFTLINE_PAGES_URL": "https://pages.example/"}
    with Hook() as hook, running(config_for(hook), environ=environ) as service:
        # A fall with no cause is a ticket; then a release makes it worse.
        service.post(trace(n, n < 600 or n % 4 > 0, task="b", input=f"Quokka {n}?") for n in range(900))
        assert hook.wait(1)[0]["incident"]["severity"] == "ticket"
        service.post(trace(n, False, task="b", output="Quokka", release="v2") for n in range(900, 1200))
        hook.wait(2)
        service.post(trace(n, task="b") for n in range(1200, 1800))
        messages = wait_until_closed(hook)
        shown = service.idle()["benchmarks"]["b"]["incidents"][0]
    assert [(m["event"], m["incident"]["severity"], m["incident"]["state"]) for m in messages] == [
        ("opened", "ticket", "open"),
        ("escalated", "page", "open"),
        ("closed", "page", "closed"),
    ]
    assert {m["url"] for m in messages} == {"https://pages.example/incidents/i1"}
    last = messages[-1]["incident"]
    # A new field of the status must be added to the message, or be named here.
    assert shown.keys() - last.keys() == {"worse", "details", "topics", "diff"}
    assert [field for field in last if last[field] != shown[field]] == []
    assert "quokka" not in json.dumps(messages).lower()


def test_a_scorer_tells_of_an_edited_prompt_without_its_words(broker, tmp_path):
    def asked(n):
        system = "Be kind. " + ("Never mention quokkas." if n < 300 else "Always mention wombats.")
        messages = [{"role": "system", "content": system}, {"role": "user", "content": f"Quokka {n}?"}]
        return {k: v for k, v in trace(n, n < 300, task="b", messages=messages).items() if k != "input"}

    topics = Topics(broker)
    with Hook() as hook:
        config = topics.config + config_for(hook)
        with sampler(config) as front, scorer(config, tmp_path) as back:
            front.post(map(asked, range(400)))
            wait_for(lambda: any(m["incident"]["severity"] == "page" for m in hook.taken), "the page")
            back.until(lambda status: "wombats" in json.dumps(status), "the prompt's diff")
            accept(back, hook.taken[0]["incident"]["id"])
            messages = wait_until_closed(hook)
    assert "The system prompt changed from #" in messages[-1]["incident"]["summary"]
    assert not re.search("(?i)quokka|wombat|be kind", json.dumps(messages))


def test_a_receiver_that_hangs_holds_up_nothing_and_later_gets_all_in_order(tmp_path):
    released = threading.Event()
    with Hook(lambda message: released.wait() and 503) as slow, Hook() as quick:
        config = config_for(slow, quick).replace('"}', '", "timeout": "1h"}')
        with running(config, tmp_path) as service:
            first, second = page(service), page(service, "c")
            accept(service, first)
            expected = [(first, "opened"), (second, "opened"), (first, "closed")]
            assert turns(wait_until_closed(quick)) == expected
            assert slow.posts == []
            released.set()
            status = service.until(lambda status: status["problems"])
            assert (status["pending"], service.http.get("/readyz").status_code) == (0, 200)
        slow.reply = lambda message: 200
        with running(config_for(quick, slow), tmp_path):  # its place in the list doesn't matter
            assert turns(wait_until_closed(slow)) == expected
        assert slow.posts[0].message["id"] == slow.taken[0]["id"]


def test_a_refused_message_holds_up_only_its_incident_and_is_given_up_after_a_week():
    now = [START]
    with (
        Hook(lambda message: 422 if message["benchmark"] == "b" else 200) as hook,
        running(config_for(hook), clock=lambda: now[0]) as service,
    ):
        accept(service, page(service))
        second = page(service, "c")
        assert turns(hook.wait(1)) == [(second, "opened")]
        assert {post.message["event"] for post in hook.posts if post.status == 422} == {"opened"}
        assert "it answered 422" in service.status()["problems"][0]
        now[0] += 8 * DAY
        wait_for(lambda: service.metric("driftline_notifications_total", outcome="dropped")[0] >= 2, "drops")
        wait_for(lambda: service.metric("driftline_receiver_up") == [1], "the receiver to be up")


def test_an_incident_is_never_stored_without_its_message(monkeypatch):
    put, stored = type(OUTBOXES).put, []

    def failing_once(documents, store, values):
        if documents is OUTBOXES and not stored:
            stored.append(store)
            raise StoreError("the disk is full")
        if documents is OUTBOXES and len(stored) == 1:
            stored.append(store.rows("SELECT body ->> 'severity' FROM states WHERE kind = 'incident'"))
        put(documents, store, values)

    monkeypatch.setattr(type(OUTBOXES), "put", failing_once)
    monkeypatch.setattr("driftline.workers.STORE_RETRY_S", 0.01)
    with Hook() as hook, running(config_for(hook)) as service:
        incident = page(service)
        accept(service, incident)
        assert turns(wait_until_closed(hook)) == [(incident, "opened"), (incident, "closed")]
    assert stored[1] in ([], [("none",)])


def test_only_a_service_sends_and_only_what_is_open_or_was_announced(tmp_path):
    (tmp_path / "traces.jsonl").write_bytes(json_lines(fall("b") + fall("c")))
    with Hook() as hook:
        config, data = config_for(hook), tmp_path / "data"
        status = scan([tmp_path / "traces.jsonl"], config=parse_config(config), data_dir=data)
        old, current = (status.benchmarks[name].incidents[0].id for name in "bc")
        with Client(data_dir=data) as client:
            client.accept(old)
        assert hook.posts == []
        with running(config, data) as service:
            hook.wait(1)
            sent_all(service)
        with Client(data_dir=data) as client:
            client.accept(current)
        assert len(hook.posts) == 1
        with running(config, data):
            assert turns(wait_until_closed(hook)) == [(current, "opened"), (current, "closed")]


def test_what_closed_while_a_backlog_was_read_is_not_announced():
    with Hook() as hook, running(config_for(hook)) as service:
        service.app.storage._reads_backlog = lambda: True
        accept(service, page(service))
        current = page(service, "c")
        assert hook.posts == []
        service.app.storage._reads_backlog = lambda: False
        accept(service, hook.wait(1)[0]["incident"]["id"])
        assert turns(wait_until_closed(hook)) == [(current, "opened"), (current, "closed")]


def test_a_reload_replaces_the_receivers(tmp_path):
    def reload(config):
        service.app.reloader.path = tmp_path / "driftline.yaml"
        service.app.reloader.path.write_text(config)
        return service.http.post("/api/v1/reload").status_code

    with (
        Hook() as kept,
        Hook(lambda message: 500) as gone,
        Hook() as new,
        running(config_for(kept, gone)) as service,
    ):
        incident = page(service)
        service.until(lambda status: status["problems"])
        assert reload(BENCHMARKS + "notify: [{webhook_env: UNSET}]") == 400
        assert reload(config_for(new, kept)) == 200
        new.wait(1)
        assert service.status()["problems"] == []
        accept(service, incident)
        for hook in (kept, new):
            assert turns(wait_until_closed(hook)) == [(incident, "opened"), (incident, "closed")]
        assert len(OUTBOXES.all(service.app.store)) == 2


class Mailbox:
    def __init__(self):
        self.mails = []

    async def handle_DATA(self, server, session, envelope):
        self.mails.append(
            (envelope.rcpt_tos, email.message_from_bytes(envelope.content, policy=email.policy.default))
        )
        return "250 OK"


def test_apprise_reaches_a_mail_server_slack_and_pagerduty(monkeypatch):
    mailbox, port = Mailbox(), free_port()
    server = Controller(mailbox, hostname="127.0.0.1", port=port, ready_timeout=60)
    environ = {
        "MAIL": f"mailto://127.0.0.1:{port}?from=driftline@example.org&to=oncall@example.org",
        "SLACK": "https://hooks.slack.com/services/T1/B2/C3",
        "PAGER": "pagerduty://integration@key?action=map",
    }
    config = BENCHMARKS + f"notify: {[{'apprise_env': name, 'severity': 'page'} for name in environ]}"
    server.start()
    try:
        with Hook() as slack, Hook() as pager:
            monkeypatch.setattr("apprise.plugins.slack.NotifySlack.webhook_url", slack.url)
            monkeypatch.setattr("apprise.plugins.pagerduty.PAGERDUTY_API_LOOKUP", {"us": pager.url})
            with running(config, environ=environ) as service:
                accept(service, page(service, release="<!channel> <b>2"))
                wait_for(lambda: len(mailbox.mails) == 2, "two mails")
                said, (raised, resolved) = json.dumps(slack.wait(2)), pager.wait(2)
    finally:
        server.stop()
    (to, opened), (_, closed) = mailbox.mails
    assert to == ["oncall@example.org"]
    assert opened["subject"] == closed["subject"] == "Driftline incident i1 in b"
    text = " ".join(opened.get_body(["plain"]).get_content().split())
    assert text.startswith("Opened as a page. right fell from 1.00 to ")
    assert text.endswith("http://localhost:8470/incidents/i1")
    assert opened.get_content_type() == "text/plain"
    assert "&lt;!channel&gt;" in said
    assert "<!channel>" not in said
    assert (raised["event_action"], resolved["event_action"]) == ("trigger", "resolve")
    assert raised["dedup_key"] == resolved["dedup_key"]


@pytest.mark.parametrize("before", ["m", "z,m"])
def test_a_waiting_message_stays_with_its_address_when_others_are_added(tmp_path, before):
    def serving(names):
        to = ",".join(f"{name}@example.org" for name in names.split(","))
        environ = {"MAIL": f"mailto://127.0.0.1:{port}?from=driftline@example.org&to={to}"}
        return running(BENCHMARKS + "notify: [{apprise_env: MAIL}]", data_dir=tmp_path, environ=environ)

    mailbox, port = Mailbox(), free_port()
    with serving(before) as service:
        accept(service, page(service))
        service.idle()
    server = Controller(mailbox, hostname="127.0.0.1", port=port, ready_timeout=60)
    server.start()
    try:
        with serving(f"{before},a") as service:
            wait_for(lambda: mailbox.mails, "a mail")
            wait_for(lambda: not any(view.waiting for view in service.app.storage.notifier.views()), "all")
    finally:
        server.stop()
    assert {to[0] for (to,), _ in mailbox.mails} == set(before.split(","))


def test_an_address_that_is_refused_holds_up_no_other_and_repeats_nothing():
    class Picky(Mailbox):
        refuses = True

        async def handle_RCPT(self, server, session, envelope, address, options):
            if self.refuses and address.startswith("gone"):
                return "550 No such user"
            envelope.rcpt_tos.append(address)
            return "250 OK"

    def told(address):
        texts = (mail.get_content().split()[0] for to, mail in mailbox.mails if to == [address])
        return [text for text in texts if text != "Escalated"]

    mailbox, port = Picky(), free_port()
    server = Controller(mailbox, hostname="127.0.0.1", port=port, ready_timeout=60)
    good, bad = "on+call@example.org", "gone@example.org"
    url = f"mailto://127.0.0.1:{port}?from=driftline@example.org&to={quote(good)},{bad}"
    server.start()
    try:
        with running(BENCHMARKS + "notify: [{apprise_env: MAIL}]", environ={"MAIL": url}) as service:
            accept(service, page(service))
            wait_for(lambda: "Closed:" in told(good), "the closing", 20)
            (problem,) = service.until(lambda status: status["problems"])["problems"]
            assert problem.startswith("can't notify apprise-1/1 (")
            mailbox.refuses = False
            sent_all(service, "apprise-1/1")
    finally:
        server.stop()
    assert told(good) == told(bad) == ["Opened", "Closed:"]
