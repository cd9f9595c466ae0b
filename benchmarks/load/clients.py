"""Scripted annotators, who use the pages as a browser without JavaScript would."""

import json
import random
import re
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection, HTTPException
from statistics import quantiles
from typing import Any, Protocol
from urllib.parse import urlencode

from benchmarks.load.texts import CRITERIA

FORM = {"Content-Type": "application/x-www-form-urlencoded"}
JSON = {"Content-Type": "application/json"}


class Failed(Exception):
    """A request got an error, or no answer."""


class Browser:
    """One kept-alive connection to a port on loopback."""

    def __init__(
        self, port: int, headers: dict[str, str] | None = None, patience: float = 60
    ) -> None:
        self._connection = HTTPConnection("127.0.0.1", port, timeout=patience)
        self._headers = dict(headers or {})

    def get(self, path: str) -> str:
        return self._request("GET", path, None, {})

    def post(self, path: str, body: str, headers: dict[str, str]) -> str:
        return self._request("POST", path, body.encode(), headers)

    def delete(self, path: str) -> None:
        self._request("DELETE", path, None, {})

    def json(self, path: str, body: object = None) -> Any:
        return json.loads(
            self.get(path) if body is None else self.post(path, json.dumps(body), JSON)
        )

    def reaches(self, path: str) -> bool:
        try:
            self.get(path)
        except Failed:
            return False
        return True

    def hang_up(self) -> None:
        """The server closes a connection that has been idle; the next request opens a new one."""
        self._connection.close()

    def _request(self, method: str, path: str, body: bytes | None, headers: dict[str, str]) -> str:
        try:
            self._connection.request(method, path, body, self._headers | headers)
            response = self._connection.getresponse()
            text = response.read().decode()
        except (OSError, HTTPException) as error:
            self.hang_up()
            raise Failed(repr(error)) from error
        if cookie := response.getheader("Set-Cookie", "").partition(";")[0]:
            self._headers.setdefault("Cookie", cookie)
        if response.status >= 400:
            raise Failed(f"{method} answered {response.status}")
        return self.get(response.headers["Location"]) if response.status in (302, 303) else text


class Rater(Protocol):
    def open(self) -> None: ...

    def answer(self) -> None: ...


class Annotator:
    def __init__(self, port: int, link: str, patience: float = 60) -> None:
        self._browser, self._link = Browser(port, patience=patience), link
        self.page = ""
        self.acknowledged: dict[str, list[str]] = {}

    @property
    def submission_key(self) -> str | None:
        found = re.search(r'name="submission" value="(.+?)"', self.page)
        return found[1] if found else None

    def open(self) -> None:
        self._browser.hang_up()
        self.page = self._browser.get(self._link)

    def answer(self) -> None:
        """After a failure, calling it again sends the same answer again."""
        if (key := self.submission_key) is None:
            raise Failed("The page holds no task.")
        values = random.Random(key).choices("1234", k=len(CRITERIA))
        form = {f"q_{name}": value for name, value in zip(CRITERIA, values, strict=True)}
        self.page = self._browser.post(self._link, urlencode(form | {"submission": key}), FORM)
        self.acknowledged[key] = values


def acknowledged_to(annotators: Sequence[Annotator]) -> dict[str, list[str]]:
    return {key: sent for one in annotators for key, sent in one.acknowledged.items()}


def summary_of(waits: Sequence[float]) -> str:
    cuts = quantiles((1000 * wait for wait in waits), n=100, method="inclusive")
    return (
        f"median {cuts[49]:.0f} ms, p95 {cuts[94]:.0f} ms, p99 {cuts[98]:.0f} ms, "
        f"slowest {1000 * max(waits):.0f} ms"
    )


def rate_without_pauses(raters: Sequence[Rater], seconds: float) -> float:
    answers, taken = answer_without_pauses(raters, seconds)
    return answers / taken


def answer_without_pauses(raters: Sequence[Rater], seconds: float) -> tuple[int, float]:
    """The submissions, and the seconds that they took. Any failure ends the benchmark."""

    def work(rater: Rater) -> int:
        count = 0
        while time.perf_counter() < start + seconds:
            rater.answer()
            count += 1
        return count

    for rater in raters:
        rater.open()
    with ThreadPoolExecutor(len(raters)) as pool:
        start = time.perf_counter()
        return sum(pool.map(work, raters)), time.perf_counter() - start
