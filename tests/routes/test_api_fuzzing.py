"""Schemathesis sends each API operation valid and invalid requests, about things that exist."""

import os

import pytest
import schemathesis
from django.core.handlers.wsgi import WSGIHandler
from django.core.signals import request_finished, request_started
from django.db import close_old_connections
from drf_spectacular.drainage import GENERATOR_STATS
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.validation import validate_schema
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis import GenerationMode

from tests.routes.table import known_routes

EXAMPLES = int(os.environ.get("API_EXAMPLES", 3))
_CALLERS = ("manager", "administrator", "link holder")


def _operations():
    found = {}
    for route in filter(lambda route: route.is_api, known_routes()):
        for method, allowed in route.allowed.items():
            who = next(who for who in _CALLERS if who in allowed)
            name = f"{method} {route.pattern}"
            found.setdefault(name, pytest.param(route, method, who, id=name))
    del found["get /api/v1/schema/"]
    return list(found.values())


@pytest.fixture(scope="module")
def description():
    GENERATOR_STATS.reset()
    return SchemaGenerator().get_schema(public=True)


@pytest.fixture(scope="module")
def schema(description):
    loaded = schemathesis.openapi.from_dict(description)
    loaded.app = WSGIHandler()
    loaded.config.generation.update(with_security_parameters=False)
    return loaded


@pytest.fixture
def _one_connection():
    """As Django's test client does, or the first request would end the site's transaction."""
    for signal in (request_started, request_finished):
        signal.disconnect(close_old_connections)
    yield
    for signal in (request_started, request_finished):
        signal.connect(close_old_connections)


def test_the_schema_is_valid_and_guesses_nothing(description):
    validate_schema(description)
    assert not [*GENERATOR_STATS._warn_cache, *GENERATOR_STATS._error_cache]


@pytest.mark.django_db
@pytest.mark.usefixtures("offline", "_one_connection")
@pytest.mark.parametrize(("route", "method", "who"), _operations())
def test_no_request_is_a_server_error(schema, marked_site, route, method, who, caplog):
    operation = schema[route.pattern][method]
    cases = operation.as_strategy(GenerationMode.POSITIVE)
    has_input = operation.body or operation.query
    if has_input:
        cases |= operation.as_strategy(GenerationMode.NEGATIVE)
    headers = {"Authorization": f"Bearer {marked_site.bearers[who]}"}

    @settings(
        max_examples=EXAMPLES * (3 if operation.body else 1) if has_input else 1,
        derandomize=True,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(cases)
    def send(case):
        # Made-up addresses would end at "not found", and never reach the code behind them.
        case.path_parameters = route.filled(marked_site)
        case.headers = dict(headers)
        with marked_site.undoing():
            response = case.call()
        assert response.status_code < 500, f"{case.query} {case.body!r}\n{caplog.text[-2000:]}"
        assert response.status_code != 401
        if 200 <= response.status_code < 300:
            case.validate_response(
                response, checks=[schemathesis.checks.response_schema_conformance]
            )

    send()
