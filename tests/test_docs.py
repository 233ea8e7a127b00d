import re

import pytest

from driftline.cli.main import build
from driftline.config import parse_config
from tests.support.data import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def prose(page):
    return re.sub(r"(?s)```.*?```|`[^`\n]*\]\([^`\n]*`", "", page.read_text())


def headings(page):
    titles = re.findall(r"(?m)^#+ (.+)", prose(page))
    return {re.sub(r"[^\w-]", "", title.lower().replace(" ", "-")) for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not heading or heading in headings(target), f"{name}#{heading}"


def test_the_readme_links_every_page_and_its_config_loads():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
    assert list(parse_config(re.search(r"(?s)```yaml\n(.*?)```", readme)[1]).benchmarks) == ["refunds"]


def test_the_reference_names_every_command():
    cli, reference = build(), (ROOT / "docs/reference.md").read_text()
    names = [entry.name for entry in (*cli.registered_commands, *cli.registered_groups)]
    assert [name for name in names if not re.search(rf"`{name}[` ]", reference)] == []


def test_every_make_target_is_in_the_docs():
    makefiles = "".join(path.read_text() for path in (ROOT / "Makefile", *ROOT.glob("make/*.mk")))
    targets = set(" ".join(re.findall(r"(?m)^\.PHONY: (.+)", makefiles)).split())
    assert targets == set(
        re.findall(r"(?m)(?:`|^)make ([a-z-]+)", "".join(page.read_text() for page in PAGES))
    )
