"""The metrics by name, and a checked choice of them. Nothing here needs the generation extra."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

import generation.metrics
from generation.languages import checked_code
from generation.metrics.base import Metric, MetricOptions
from generation.modelling.options import parse_options
from metaphorum.errors import InputError
from metaphorum.registry import Registry
from metaphorum.wording import gettext


@cache
def _registry() -> Registry[Metric]:
    registry = Registry[Metric]("metric")
    for module in iter_modules(generation.metrics.__path__):
        if not module.name.startswith("_"):
            found = import_module(f"generation.metrics.{module.name}")
            for metric in getattr(found, "METRICS", ()):
                registry.register(metric.name, metric)
    return registry


def all_metrics() -> dict[str, Metric]:
    return _registry().all()


def get_metric(name: str) -> Metric:
    return _registry().get(name)


def higher_is_better(name: str) -> bool | None:
    """None where neither direction is good, and for a name that is not one of ours."""
    metric = all_metrics().get(name.lower())
    return metric.higher_is_better if metric else None


def is_outdated(signature: str) -> bool:
    """Whether a stored score came from a version of its metric that has since been corrected."""
    found = re.match(r"metric:(\w+)\|version:(\d+)", signature)
    metric = found and all_metrics().get(found[1])
    return bool(found and metric and int(found[2]) < metric.scorer.version)


def describe_metric(metric: Metric) -> dict[str, Any]:
    return {
        "name": metric.name,
        "description": metric.description,
        "level": metric.level,
        "against": metric.against,
        "direction": metric.direction,
        "family": metric.family,
        "options": metric.scorer.Options.model_json_schema()["properties"],
    }


@dataclass(frozen=True)
class Plan:
    metrics: Sequence[Metric]
    options: Mapping[str, MetricOptions]
    """By family."""
    language: str = "auto"
    """The code of the outputs' language, unless it is to be identified."""
    detokenise: bool = False


def make_plan(
    names: Sequence[str],
    options: Mapping[str, Mapping[str, Any]] | None = None,
    language: str = "auto",
    detokenise: bool = False,
) -> Plan:
    metrics = [get_metric(name) for name in dict.fromkeys(name.lower() for name in names)]
    if not metrics:
        raise InputError(
            gettext("Choose at least one metric from: {known}.", known=", ".join(all_metrics()))
        )
    families = {metric.family: metric.scorer.Options for metric in metrics}
    options = options or {}
    for family in options:
        if family not in families:
            raise InputError(
                gettext(
                    "Options were given for {family!r}, but the chosen metrics take theirs under: "
                    "{known}.",
                    family=family,
                    known=", ".join(families),
                )
            )
    parsed = {}
    for family, model in families.items():
        try:
            parsed[family] = parse_options(model, options.get(family, {}))
        except InputError as error:
            raise InputError(f"{family}: {error}") from error
    if language != "auto":
        language = checked_code(language)
    return Plan(metrics, parsed, language, detokenise)
