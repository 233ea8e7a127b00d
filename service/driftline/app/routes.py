"""The routes to what is stored, which a service and an offline command both answer."""

from collections.abc import Callable

from fastapi import APIRouter

from driftline.app.storage import Storage
from driftline.drift.status import Status
from driftline.scoring.pins import Pins
from driftline.web.backups import backup_routes
from driftline.web.compare import compare_routes
from driftline.web.pins import pin_routes
from driftline.web.sets import set_routes
from driftline.web.status import score_routes, status_routes


def storage_routes(storage: Storage, pins: Pins, status: Callable[[], Status]) -> list[APIRouter]:
    return [
        status_routes(status),
        pin_routes(pins),
        set_routes(storage.sets, storage.hasher.require),
        # A benchmark's name may hold a slash, so these come after calibration/{evaluator}.
        compare_routes(storage.comparisons),
        score_routes(storage.monitor, storage.store, storage.ledger),
        backup_routes(storage.store, storage.monitor.save),
    ]
