"""A paid crowd that arrives all at once at an open link, and goes through its screening."""

import random
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

from benchmarks.load.clients import FORM, Browser, Failed, summary_of
from benchmarks.load.texts import GOLD_VALUE
from tests.main_job.scripts import Form

ARRIVING_SECONDS = 5
# The first mark that a page has tells which it is.
_PAGES = {
    'name="submission"': "first task",
    'name="consent"': "consent",
    'name="guidelines"': "guidelines",
    'name="step"': "practice and test",
    "as we expected": "feedback",
    "<h1>Welcome": "welcome",
    'data-notice="passed"': "passed",
}


def go_through_screening(port: int, link: str, due: float, pace: float) -> list[tuple[str, float]]:
    """Each page up to the first task, with its wait in seconds. An error ends the visit."""
    browser, form, waits = Browser(port), None, []
    while not waits or waits[-1][0] not in ("first task", "error"):
        time.sleep(max(0, due - time.perf_counter()))
        try:
            if form is None:
                page = browser.get(link)
            else:
                sent = form.fields | dict.fromkeys(form.radios, GOLD_VALUE)
                page = browser.post(form.action or link, urlencode(sent), FORM)
        except Failed:
            page = ""
        name = next((name for mark, name in _PAGES.items() if mark in page), "error")
        waits.append((name, time.perf_counter() - due))
        form, due = Form(page), due + pace
    return waits


def measure_arrivals(port: int, link: str, people: int, pace: float) -> dict[str, str]:
    rng, start = random.Random(1), time.perf_counter() + 0.5
    with ThreadPoolExecutor(people) as pool:
        visits = [
            pool.submit(
                go_through_screening,
                port,
                f"{link}?worker={number}",
                start + rng.uniform(0, ARRIVING_SECONDS),
                pace,
            )
            for number in range(people)
        ]
    waits = defaultdict(list)
    for name, wait in (page for visit in visits for page in visit.result()):
        waits[name].append(wait)
    errors = len(waits.pop("error", []))
    waits["all pages"] = [wait for each in waits.values() for wait in each]
    found = {name: f"{len(each)} pages; {summary_of(each)}" for name, each in waits.items()}
    return found | {"errors": str(errors)}
