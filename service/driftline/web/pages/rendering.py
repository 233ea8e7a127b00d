"""Templates, static files, and the headers that every page is sent with."""

import time
from functools import cache
from hashlib import sha256
from importlib.resources import files
from urllib.parse import quote, urlencode

from fastapi import Request, Response
from jinja2 import Environment
from jinja2.runtime import Macro

from driftline.reports import charts, words
from driftline.reports.conversations import question_of, readable, with_calls
from driftline.reports.documents import templates
from driftline.traces.values import as_text
from driftline.web.access import UNSENT
from driftline.web.pages import alerts, labels
from driftline.web.pages.timeline import timeline
from driftline.web.sessions import COOKIE

STATIC = {"pages.css": "text/css", "pages.js": "text/javascript", "icon.svg": "image/svg+xml"}
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",  # with none at all, a form's Origin would be null
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",  # or forgotten text would live on in the browser's cache
}


def link(section: str, benchmark: str, **query: object) -> str:
    """The address of one of a benchmark's pages. Empty parts of the query are left out."""
    if benchmark in (".", "..") or not benchmark.isprintable():
        benchmark, query = "", {"name": benchmark} | query
    asked = urlencode({key: value for key, value in query.items() if value})
    return f"/{section}/{quote(benchmark, safe='')}{'?' * bool(asked)}{asked}"


def render(request: Request, template: str, code: int = 200, /, **values: object) -> Response:
    page = _environment().get_template(f"{template}.html")
    site = getattr(request.state, "site", None)  # an address that no route has comes without one
    text = page.render(
        values,
        signed_in=COOKIE in request.cookies,
        unsent=UNSENT in request.query_params,
        alert_name=request.query_params.get("alert"),
        simulated_time=site.clock() if site and site.clock is not time.time else None,
        # The sign-in page is open to strangers, and an error page may be.
        alert=alerts.followed(request, values.get("benchmark"))
        if template not in ("sign-in", "error")
        else None,
    )
    return Response(text.encode(errors="replace"), code, HEADERS, "text/html")


def redirect(to: str) -> Response:
    return Response(status_code=303, headers=HEADERS | {"Location": to})


@cache
def static_file(name: str) -> bytes:
    return files(__package__).joinpath("static", name).read_bytes()


@cache
def _static_link(name: str) -> str:
    """It changes with the file, so the file can be cached for good."""
    return f"/static/{name}?v={sha256(static_file(name)).hexdigest()[:10]}"


@cache
def _environment() -> Environment:
    environment = templates(__package__)
    environment.globals.update(
        link=link,
        static=_static_link,
        charts=charts,
        words=words,
        labels=labels,
        timeline=timeline,
        causes=alerts.advice().causes,
    )
    written = (
        words.number,
        words.score,
        words.moment,
        words.sentence,
        words.brief,
        labels.percent,
        labels.points,
    )
    environment.filters.update(
        {each.__name__: each for each in (*written, as_text, question_of, readable, with_calls)}
    )
    # Every page may use the macros of parts.html.
    parts = environment.get_template("parts.html").module
    environment.globals.update(
        {name: macro for name, macro in vars(parts).items() if isinstance(macro, Macro)}
    )
    return environment
