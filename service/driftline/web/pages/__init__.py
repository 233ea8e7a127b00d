"""The pages: HTML made on the server, from the same views that the API gives."""

from fastapi import APIRouter

from driftline.web.pages.benchmarks import benchmark_pages
from driftline.web.pages.entrance import entrance_pages
from driftline.web.pages.incidents import incident_pages
from driftline.web.pages.review import review_pages
from driftline.web.pages.samples import sample_pages
from driftline.web.pages.site import Site
from driftline.web.pages.versions import version_pages

__all__ = ["Site", "page_routes"]


def page_routes(site: Site) -> list[APIRouter]:
    parts = (benchmark_pages, incident_pages, sample_pages, review_pages, version_pages)
    return [entrance_pages(), *(pages(site) for pages in parts)]
