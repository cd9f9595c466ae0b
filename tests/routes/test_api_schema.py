"""Every response has a shape in the schema, and real responses have that shape."""

import json
from datetime import timedelta

import httpx
import pytest
import schemathesis
from drf_spectacular.generators import SchemaGenerator

from annotation.rounds.simulation import simulate_annotators

ROUND = "/api/v1/projects/{project}/rounds/{round}/"


@pytest.fixture(scope="module")
def description():
    return SchemaGenerator().get_schema(public=True)


@pytest.fixture
def conforms(description, api_of, manager):
    """Checks a response against its schema, which must name each of its keys."""
    operations = schemathesis.openapi.from_dict(description)

    def check(route, query=""):
        path = route.format(project="study", round="pilot")
        response = api_of(manager).get(f"{path}?{query}")
        assert response.status_code == 200
        body = json.loads(response.getvalue())
        shape = description["paths"][route]["get"]["responses"]["200"]["content"]
        shape = shape["application/json"]["schema"]
        received = httpx.Response(
            200, json=body, request=httpx.Request("GET", f"http://site{path}")
        )
        received.elapsed = timedelta()
        operations[route]["get"].validate_response(received)
        row, shape = (body[0], shape["items"]) if isinstance(body, list) else (body, shape)
        if "$ref" in shape:
            named = description["components"]["schemas"][shape["$ref"].rpartition("/")[2]]
            assert row.keys() <= named["properties"].keys()

    return check


def test_no_response_is_a_bare_object(description):
    shapes = {
        operation["operationId"]: content["schema"].get("items", content["schema"])
        for methods in description["paths"].values()
        for operation in methods.values()
        for response in operation["responses"].values()
        for content in response.get("content", {}).values()
    }
    assert len(shapes) > 100
    assert not [
        name
        for name, shape in shapes.items()
        if shape.get("type") == "object"
        and not (shape.get("properties") or shape.get("additionalProperties"))
    ]


@pytest.mark.parametrize("preset", ["quality-1-5", "preference", "best-worst", "esa"])
def test_a_rounds_results_have_their_shapes(conforms, make_round, preset):
    round = make_round(4, list("abcd") if preset == "best-worst" else ["a", "b"], preset=preset)
    conforms(f"{ROUND}report/", "resamples=100")
    simulate_annotators(round=round, count=3)
    for route in ("report", "status", "size", "prefill", "aggregated-labels"):
        conforms(f"{ROUND}{route}/", "resamples=100")
    if preset != "best-worst":
        conforms(f"{ROUND}competence/")


def test_plans_and_presets_have_their_shapes(conforms, make_round):
    make_round(4, {"a": ["Spaced out ."] * 4, "b": ["Tidy."] * 4}, launch=False)
    conforms(f"{ROUND}check/")
    conforms("/api/v1/presets/")
    conforms("/api/v1/projects/{project}/plan/", "draft=pilot&max_items=50&max_annotators=5")
    conforms("/api/v1/projects/{project}/plan/", "judged_items=500&judge_correlation=0.5")
