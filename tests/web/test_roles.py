import pytest
from starlette.datastructures import Headers

from driftline.web.roles import SamplerAccess

SENDING, BOTH = (
    {"DRIFTLINE_INGEST_TOKEN": "send"},
    {"DRIFTLINE_INGEST_TOKEN": "send", "DRIFTLINE_TOKEN": "all"},
)


@pytest.mark.parametrize(
    ("environ", "headers", "status"),
    [
        ({}, {}, None),
        ({}, {"origin": "https://elsewhere.example"}, 403),
        (SENDING, {}, 401),
        (SENDING, {"authorization": "Bearer send"}, None),
        (BOTH, {"authorization": "Bearer wrong"}, 401),
        (BOTH, {"authorization": "Bearer send"}, None),
    ],
)
def test_a_sampler_faces_the_network_and_asks_for_a_token_if_it_has_one(environ, headers, status):
    access = SamplerAccess(environ)
    access.check_bind("0.0.0.0")
    refusal = access.refusal("POST", "/api/v1/traces", Headers({"host": "driftline.ml:8470"} | headers))
    assert (refusal and refusal.status_code) == status
