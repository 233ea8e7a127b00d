"""Which routes and which metrics each part brings to a service."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from fastapi import APIRouter, FastAPI
from prometheus_client import CollectorRegistry, ProcessCollector

from driftline.app.intake import Intake
from driftline.app.process import Process
from driftline.app.reloading import Reloader
from driftline.app.routes import storage_routes
from driftline.app.scoring import Scoring
from driftline.app.storage import Storage
from driftline.clock import Clock
from driftline.drift.status import Status
from driftline.metrics.drift import anchor_metrics, diagnosis_metrics, drift_metrics, retired_metrics
from driftline.metrics.feedback import feedback_metrics, unused_metrics
from driftline.metrics.ingest import ingest_metrics, join_metrics
from driftline.metrics.kafka import kafka_metrics, tombstone_metrics
from driftline.metrics.metric import Collect, Families
from driftline.metrics.models import model_metrics, pin_metrics
from driftline.metrics.notify import notify_metrics
from driftline.metrics.runs import run_metrics
from driftline.metrics.service import reload_metrics, store_metrics, worker_metrics
from driftline.metrics.sets import set_metrics
from driftline.web.access import Access
from driftline.web.api import ErrorPage, create_api
from driftline.web.ingest import ingest_routes
from driftline.web.pages import Site, page_routes
from driftline.web.pages.site import error_page
from driftline.web.probes import Problems, probe_routes
from driftline.web.reload import reload_routes


@dataclass(frozen=True)
class Served:
    routers: Sequence[APIRouter]
    collectors: Sequence[Callable[[], Families]]
    error_page: ErrorPage | None = None


def of_intake(intake: Intake, clock: Clock, writable: Callable[[], bool] = lambda: True) -> Served:
    """`writable` says whether the samples can be handed on, where that takes Kafka too."""
    joiners = [source.joiner for source in (intake.receiver, intake.kafka) if source]
    collectors: list[Callable[[], Families]] = [
        partial(ingest_metrics, intake.ingestor),
        partial(unused_metrics, intake.ingestor),
        partial(join_metrics, joiners),
    ]
    if kafka := intake.kafka:
        collectors += [lambda: kafka_metrics(kafka, writable()), partial(tombstone_metrics, kafka.tombstones)]
    return Served([ingest_routes(intake.receiver, clock)], collectors)


def of_store(storage: Storage, scoring: Scoring, status: Callable[[], Status]) -> Served:
    site = Site(status, storage.monitor, storage.sets, storage.store, storage.ledger, storage.clock)
    return Served(
        [*storage_routes(storage, scoring.pins, status), *page_routes(site)],
        [
            lambda: drift_metrics(status()),
            lambda: retired_metrics(storage.monitor.retired),
            lambda: anchor_metrics(status(), storage.clock()),
            lambda: diagnosis_metrics(status()),
            lambda: model_metrics(scoring.endpoints, storage.ledger),
            lambda: feedback_metrics(storage.book.counts, storage.monitor.views),
            partial(pin_metrics, scoring.pins),
            partial(set_metrics, storage.sets),
            partial(run_metrics, storage.runs, storage.comparisons.latest),
            partial(notify_metrics, storage.notifier),
            partial(store_metrics, storage.store, storage.housekeeper),
        ],
        error_page,
    )


def of_reloader(reloader: Reloader) -> Served:
    return Served(
        [reload_routes(reloader.reload)], [lambda: reload_metrics(reloader.outcomes, reloader.refusal)]
    )


def assemble(process: Process, access: Access, unready: Problems, parts: Sequence[Served]) -> FastAPI:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(Collect(partial(worker_metrics, process.workers)))
    routers = [probe_routes(registry, process.dead_workers, unready)]
    for part in parts:
        routers += part.routers
        for collector in part.collectors:
            registry.register(Collect(collector))
    api = create_api(access, routers, next((p.error_page for p in parts if p.error_page), None))
    api.state.registry = registry
    return api
