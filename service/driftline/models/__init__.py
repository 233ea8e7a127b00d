"""Model endpoints: wire formats, deadlines and retries."""

from driftline.models.endpoint import STOPPED, Endpoint
from driftline.models.pool import Endpoints

__all__ = ["STOPPED", "Endpoint", "Endpoints"]
