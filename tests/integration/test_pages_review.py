"""Review by a team, in Chromium. Each test has a benchmark of its own in one service."""

import csv
import io
import zipfile
from contextlib import ExitStack
from itertools import count

import pytest
from playwright.sync_api import expect

from tests.support.browsing import check_on_a_phone, click, press
from tests.support.data import START
from tests.support.reviewing import questions
from tests.support.running import Service
from tools.servers.browser import chromium, tab

TOKEN = "the-main-token"


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("review"), env={"DRIFTLINE_TOKEN": TOKEN}) as service:
        service.http.headers["authorization"] = f"Bearer {TOKEN}"
        service.names = (f"b{n}" for n in count())
        yield service


class Team:
    def __init__(self, browser, service, tabs):
        self.browser, self.service, self.tabs, self.name = browser, service, tabs, next(service.names)

    def post(self, size, **fields):
        hourly = {
            "id": lambda n: f"{self.name}-{n}",
            "time": lambda n: START + 3600 * n,
        }  # so all are sampled
        self.service.post(questions(size, task=self.name, **hourly, **fields))
        return [item["id"] for item in self.get("review")["items"]]

    def get(self, path):
        return self.service.http.get(f"/api/v1/benchmarks/{self.name}/{path}").json()

    def refresh(self):
        """The new version's references and reviewers, by id."""
        self.service.http.post(f"/api/v1/benchmarks/{self.name}/refresh").raise_for_status()
        return {i["id"]: (i["reference"], i["verified_by"]) for i in self.get("sets/latest")["items"]}

    def sheet(self):
        content = self.service.http.get(f"/review/{self.name}?format=csv").content
        return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline="")))

    def join(self, reviewer, query=""):
        page = self.tabs.enter_context(tab(self.browser, self.service.url))
        page.goto(f"/review/{self.name}{query}")
        sign_in(page)
        page.fill("[name=reviewer]", reviewer)
        page.keyboard.press("Escape")
        self.tabs.callback(lambda: page.complaints and pytest.fail(str(page.complaints)))
        return page


@pytest.fixture
def team(browser, service):
    with ExitStack() as tabs:
        yield Team(browser, service, tabs)


def sign_in(page):
    page.fill("#token", TOKEN)
    press(page, "Enter")


def shown(page):
    return page.evaluate("document.querySelector('[data-draft]')?.dataset.draft.split('/')[0]")


def correct(page, reference):
    page.keyboard.type(f"c{reference}")
    press(page, "Control+Enter")


def upload(page, rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, rows[0])
    writer.writeheader()
    writer.writerows(rows)
    send(page, "review.csv", text.getvalue().encode())


def send(page, name, content):
    page.get_by_label("Upload the sheet").set_input_files(
        {"name": name, "mimeType": "a/b", "buffer": content}
    )


@pytest.mark.slow
def test_three_reviewers_at_once_decide_60_items_with_none_lost_or_shown_to_two(team):
    queue = team.post(60)
    pages, decided = {name: team.join(name) for name in ("ana", "bo", "cy")}, []
    for _ in range(20):
        for name, page in pages.items():
            decided.append((shown(page), (f"by {name}", name)))
            page.fill("textarea", f"by {name}")
        with ExitStack() as all_loading:
            for page in pages.values():
                all_loading.enter_context(page.expect_navigation())
                page.evaluate("setTimeout(() => control('a').click())")
    assert sorted(id for id, _ in decided) == sorted(queue)
    assert team.refresh() == dict(decided)
    expect(page.get_by_role("heading", name="Nothing waits")).to_be_visible()
    expect(page.get_by_label("Upload the sheet")).to_be_attached()


def test_a_correction_outlasts_a_clash_and_is_shown_once_it_is_in_a_version(team):
    first, second, third = team.post(3)
    ana, bo = team.join("ana"), team.join("bo", "?skip=100")
    assert (shown(ana), shown(bo)) == (first, second)
    late = [team.join(name, f"?item={first}") for name in ("cy", "di")]
    expect(late[0].get_by_text("Another reviewer has this item open")).to_be_visible()
    correct(ana, "no")
    for page, key in zip(late, "ar", strict=True):
        press(page, key)
        expect(page.get_by_role("alert")).to_contain_text("accepted by ana since you saw it")
        assert shown(page) != first
    check_on_a_phone(page)
    assert team.refresh() == {first: ("no", "ana")}
    click(page, "Look at it")
    expect(page.locator("textarea")).to_have_value("no")
    expect(page.get_by_text("in a version, by ana")).to_be_visible()
    assert shown(ana) == third


def test_a_sheet_never_overwrites_a_newer_decision(team):
    first, second, third = team.post(3)
    page, rows = team.join("ana"), team.sheet()
    correct(page, "corrected")
    rows[0]["decision"], rows[1]["decision"] = "reject", "accept"
    upload(page, rows)
    expect(page.locator("main .notice")).to_contain_text(f"row 2: id {first}: it was accepted by ana")
    expect(page.locator(".stats div", has_text="Accepted")).to_contain_text("1")

    page.goto(f"/review/{team.name}?item={second}")
    correct(page, "fixed")
    rows[2]["decision"] = "accept"
    upload(page, [{key: cell for key, cell in row.items() if key != "seen"} for row in rows[1:]])
    expect(page.locator("main .notice")).to_contain_text(second)
    upload(page, rows)
    expect(page.locator("main .notice")).to_have_count(2)
    assert team.refresh() == {first: ("corrected", "ana"), second: ("fixed", "ana"), third: ("yes", "ana")}


def test_a_typo_in_a_sheet_is_named_by_its_row_and_the_good_rows_can_be_taken(team):
    queue = team.post(42, output="three\nlines\nlong")
    page = team.join("ana")
    assert page.locator("a[href*=format]").all_inner_texts() == ["xlsx", "CSV"]
    ods = io.BytesIO()
    with zipfile.ZipFile(ods, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
    send(page, "review.ods", ods.getvalue())
    expect(page.get_by_role("alert")).to_contain_text("save it as xlsx")

    upload(
        page, [row | {"decision": "acept" if n == 41 else "accept"} for n, row in enumerate(team.sheet(), 2)]
    )
    expect(page.get_by_role("alert")).to_contain_text(f"row 41: id {queue[39]}")
    expect(page.get_by_role("alert")).to_contain_text('"acept"')
    assert team.get("review")["verified"] == 0
    check_on_a_phone(page)
    page.get_by_role("button", name="Take the good rows").click()
    expect(page.locator(".stats div", has_text="Accepted")).to_contain_text("41")
    assert [item["id"] for item in team.get("review")["items"]] == [queue[39]]


def test_an_answer_marked_fail_cannot_stay_the_reference_and_a_stale_refresh_is_refused(team):
    team.post(3)
    page = team.join("ana")
    page.keyboard.press("p")
    press(page, "a")
    press(page, "u")
    page.keyboard.press("f")
    press(page, "s")
    expect(page.get_by_role("alert")).to_contain_text("can't be the reference")

    page.goto(f"/sets/{team.name}")
    team.refresh()
    team.service.http.post(
        f"/review/{team.name}?item={team.get('review')['items'][0]['id']}", data={"action": "accept"}
    )
    page.get_by_role("button", name="Refresh…").click()
    with page.expect_navigation():
        page.locator("#confirm .primary").click()
    expect(page.get_by_role("alert")).to_contain_text("Version 1 was made since you looked")
    assert len(team.get("sets")["versions"]) == 1


def test_a_slip_two_items_ago_can_be_undone(team):
    slip, second, third, _ = team.post(4)
    page = team.join("ana")
    for key in "raa":
        press(page, key)
    click(page, "Your decisions")
    expect(page.get_by_role("heading", name="3 decisions by ana")).to_be_visible()
    check_on_a_phone(page)
    with page.expect_navigation():
        page.get_by_role("row", name="Rejected").get_by_role("button", name="Undo").click()
    assert shown(page) == team.get("review")["items"][0]["id"] == slip
    press(page, "a")
    press(page, "z")
    assert team.refresh().keys() == {second, third}


def test_a_draft_outlasts_a_reload_a_lost_connection_and_a_lost_sign_in(team):
    first, _ = team.post(2)
    page = team.join("ana")
    page.keyboard.type("fcmy draft")
    page.reload()
    expect(page.locator("textarea")).to_have_value("my draft")

    page.context.set_offline(True)
    page.get_by_role("button", name="Accept").click()
    expect(page.locator("#stale")).to_contain_text("offline")
    page.context.set_offline(False)

    page.context.clear_cookies(name="driftline_session")
    press(page, "a")
    expect(page.get_by_text("was not saved")).to_be_visible()
    sign_in(page)
    expect(page.get_by_role("alert")).to_contain_text("was not saved")
    expect(page.get_by_label("Fail")).to_be_checked()
    press(page, "a")
    assert team.refresh() == {first: ("my draft", "ana")}
    assert page.evaluate("Object.keys(sessionStorage)") == []


def test_a_draft_returns_when_the_service_no_longer_knows_who_held_its_item(team):
    _, second = team.post(2)
    page = team.join("ana")
    press(page, "s")
    page.keyboard.type("cmy draft")
    page.context.clear_cookies(name="driftline_visitor")  # to the same effect as a restart
    page.reload()
    assert shown(page) == second
    expect(page.locator("textarea")).to_have_value("my draft")


def test_a_word_typed_without_pressing_c_decides_nothing(team):
    team.post(3)
    page = team.join("ana")
    press(page, "a")
    for word in ("transfer_fee", "refund", "passcode", "a card", "no_fee", "support"):
        page.fill("textarea", "yes")
        page.keyboard.press("Escape")
        page.keyboard.type(word)
        expect(page.locator("textarea")).to_have_value(word)
    expect(page.locator("[name=reviewer]")).to_have_value("ana")
    expect(page.locator("[name=label]:checked")).to_have_count(0)
    assert (team.get("review")["verified"], team.get("review")["waiting"]) == (1, 2)


def test_a_missing_name_and_a_missing_reference_are_asked_for(team):
    (only,) = team.post(1, output=None, error="timeout")
    page = team.join("")
    press(page, "r")
    expect(page.get_by_role("alert")).to_contain_text("Give your name")
    expect(page.locator("[name=reviewer]")).to_be_focused()
    page.keyboard.type("ana\n")
    press(page, "a")
    expect(page.get_by_role("alert")).to_contain_text("The reference is empty")
    assert team.get("review")["waiting"] == 1
    page.get_by_label("It needs none").check()
    press(page, "a")
    assert team.refresh() == {only: (None, "ana")}
