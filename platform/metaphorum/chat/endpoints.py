"""The OpenAI-compatible servers that the operator names in the environment."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from metaphorum.errors import InputError
from metaphorum.project_names import projects_in
from metaphorum.wording import gettext

_PREFIX = "METAPHORUM_ENDPOINT_"
_URL = re.compile(rf"{_PREFIX}([A-Z0-9_]+)_URL")
_KEY = re.compile(rf"{_PREFIX}[A-Z0-9_]+_KEY")
# Servers that need no key are given words such as EMPTY or "anything", which a text may hold too.
_SECRET = re.compile(r".{16,}|(?=.*\d).{8,}")


@dataclass(frozen=True)
class Endpoint:
    name: str
    url: str = field(repr=False)
    key: str = field(repr=False)
    concurrency: int
    timeout: int


def variable(name: str, setting: str) -> str:
    return f"{_PREFIX}{name.upper()}_{setting}"


def endpoint_names() -> list[str]:
    found = (_URL.fullmatch(name) for name, value in os.environ.items() if value.strip())
    return sorted(match[1].lower() for match in found if match)


def projects_of(name: str) -> list[str]:
    """The names of those that may use the endpoint. `*` stands for all."""
    return projects_in(variable(name, "PROJECTS"))


def endpoints_for(project: str) -> list[str]:
    return [name for name in endpoint_names() if {project, "*"} & set(projects_of(name))]


def endpoint_named(name: str) -> Endpoint:
    """Its errors quote no value, since a key may have been put in the wrong variable."""
    url, key = (os.getenv(variable(name, each), "").strip() for each in ("URL", "KEY"))
    if not _is_plain_address(url):
        raise InputError(
            gettext(
                "{variable} must be an address such as http://127.0.0.1:8000/v1, with no password "
                "or query.",
                variable=variable(name, "URL"),
            )
        )
    if not re.fullmatch("[!-~]*", key):
        raise InputError(
            gettext(
                "{variable} holds a space or another character that no key has.",
                variable=variable(name, "KEY"),
            )
        )
    return Endpoint(name, url, key, _count(name, "CONCURRENCY", 16), _count(name, "TIMEOUT", 300))


def _is_plain_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        has_host = bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return has_host and parts.scheme in ("http", "https") and not re.search(r"[@?#\s]", url)


def _count(name: str, setting: str, default: int) -> int:
    given = os.getenv(variable(name, setting), "").strip() or str(default)
    if not re.fullmatch("[1-9][0-9]{0,3}", given):
        raise InputError(
            gettext(
                "{variable} must be a whole number from 1 to 9999.",
                variable=variable(name, setting),
            )
        )
    return int(given)


def _split(model: str) -> tuple[str, str]:
    name, _slash, served = model.partition("/")
    return name.lower().replace("-", "_"), served


def is_hosted(model: str) -> bool:
    return _split(model)[0] in endpoint_names()


def find_model(model: str, project: str) -> tuple[Endpoint, str]:
    """The endpoint of `ENDPOINT/MODEL`, if the project may use it, and the model's name there."""
    name, served = _split(model)
    if name not in endpoint_names() or not served.strip() or not served.isprintable():
        raise InputError(
            gettext("Name a hosted model as ENDPOINT/MODEL, not as “{model}”.", model=model[:200])
            + f" {describe_endpoints(project)}"
        )
    if name not in endpoints_for(project):
        raise InputError(
            gettext(
                "This project may not use the endpoint {name}. Whoever runs the site can add "
                "“{project}” to {variable}.",
                name=name,
                project=project,
                variable=variable(name, "PROJECTS"),
            )
        )
    return endpoint_named(name), served


def describe_endpoints(project: str) -> str:
    if names := endpoints_for(project):
        return gettext("This project's endpoints: {names}.", names=", ".join(names))
    return gettext(
        "This project has no endpoint. Whoever runs the site can set METAPHORUM_ENDPOINT_NAME_URL, "
        "…_KEY and …_PROJECTS, for the web server and the workers."
    )


def mask_keys(text: str) -> str:
    for name in filter(_KEY.fullmatch, list(os.environ)):
        if _SECRET.fullmatch(key := os.getenv(name, "").strip()):
            text = text.replace(key, "***")
    return text
