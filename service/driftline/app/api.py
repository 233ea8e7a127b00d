"""Which routes and which metrics a process serves."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from fastapi import APIRouter, FastAPI
from prometheus_client import CollectorRegistry, ProcessCollector

from driftline.app.process import Process
from driftline.metrics.drift import anchor_metrics, drift_metrics
from driftline.metrics.ingest import ingest_metrics, join_metrics
from driftline.metrics.kafka import kafka_metrics
from driftline.metrics.metric import Collect, Families
from driftline.metrics.models import model_metrics, pin_metrics
from driftline.metrics.roles import sampler_metrics, scorer_metrics
from driftline.metrics.runs import run_metrics
from driftline.metrics.service import service_metrics
from driftline.metrics.sets import set_metrics
from driftline.sources.kafka import KafkaSource
from driftline.web.access import Access
from driftline.web.api import create_api
from driftline.web.backups import backup_routes
from driftline.web.compare import compare_routes
from driftline.web.ingest import ingest_routes
from driftline.web.pages import Site, page_routes
from driftline.web.pins import pin_routes
from driftline.web.probes import probe_routes
from driftline.web.roles import SamplerAccess, no_ingest_routes, sampler_routes
from driftline.web.sets import set_routes
from driftline.web.status import status_routes

if TYPE_CHECKING:
    from driftline.app.sampler import SamplerApp
    from driftline.app.scorer import ScorerApp
    from driftline.app.service import App

Collectors = list[Callable[[], Families]]


def service_api(app: "App") -> FastAPI:
    collectors = _intake_collectors(app) + _store_collectors(app)
    if app.kafka:
        collectors.append(partial(kafka_metrics, app.kafka))
    return _assemble(app, collectors, [ingest_routes(app.receiver, app.clock), *_store_routers(app)])


def sampler_api(app: "SamplerApp") -> FastAPI:
    collectors: Collectors = [
        *_intake_collectors(app),
        lambda: kafka_metrics(app.kafka, writable=app.writer.problem is None),
        lambda: sampler_metrics(app.sink, app.status().catching_up, app.workers),
    ]
    routers = [ingest_routes(app.receiver, app.clock), sampler_routes(app.status)]
    return _assemble(app, collectors, routers, SamplerAccess)


def scorer_api(app: "ScorerApp") -> FastAPI:
    collectors: Collectors = [
        *_store_collectors(app),
        partial(kafka_metrics, app.kafka),
        partial(scorer_metrics, app.kafka, app.mismatches),
    ]
    return _assemble(app, collectors, [no_ingest_routes(), *_store_routers(app)])


def _intake_collectors(app: "App | SamplerApp") -> Collectors:
    joiners = [app.receiver.joiner, *([app.kafka.joiner] if isinstance(app.kafka, KafkaSource) else [])]
    return [partial(ingest_metrics, app.ingestor), partial(join_metrics, joiners)]


def _store_collectors(app: "App") -> Collectors:
    return [
        lambda: drift_metrics(app.status()),
        lambda: anchor_metrics(app.status(), app.clock()),
        partial(model_metrics, app.endpoints, app.ledger),
        partial(pin_metrics, app.pins),
        partial(set_metrics, app.sets),
        partial(run_metrics, app.runs, app.comparisons.latest),
        partial(service_metrics, app.store, app.housekeeper, app.workers),
    ]


def _store_routers(app: "App") -> list[APIRouter]:
    return [
        status_routes(app.status, app.monitor),
        compare_routes(app.comparisons),
        pin_routes(app.pins),
        set_routes(app.sets),
        backup_routes(app.store, app.monitor.save),
        *page_routes(Site(app.status, app.monitor, app.sets, app.store, app.ledger)),
    ]


def _assemble(
    process: Process, collectors: Collectors, routers: list[APIRouter], access: type[Access] = Access
) -> FastAPI:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    for collector in collectors:
        registry.register(Collect(collector))
    probes = probe_routes(registry, process.dead_workers, process.unready)
    return create_api(access(process.environ), [probes, *routers])
