"""`metaphorum.Client`: a site's API, with DataFrames in and out."""

import io
import re
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO, Any, Literal, Self

import httpx
import pandas as pd

from annotation.stats.options import report_options
from metaphorum import __version__
from metaphorum.errors import InputError
from metaphorum.notebook.arguments import TableLike, as_file, as_texts
from metaphorum.notebook.report import Language, Report
from metaphorum.project_names import split_address
from metaphorum.tables import format_number, parse_number
from metaphorum.tables.formats import saved_datasets
from metaphorum.tables.formats.frames import plain

Json = dict[str, Any]
Kind = Literal["items", "outputs", "scores", "judgments", "verdicts"]

_NAME = re.compile(r"[\w-]+")
_OF_A_DATASET = ("items", "outputs", "scores")
_LISTS = ("by", "lower_is_better")
_PAGE_SIZE = 1000


class Client:
    """Acts as the owner of `token` on the site at `url`. `options` go to `httpx.Client`.

    A dataset is named "PROJECT/DATASET" and a round "PROJECT/ROUND". A call that the site turns
    into a job returns when the job is done. What the site refuses raises `InputError`.
    """

    def __init__(self, url: str, token: str, **options: Any) -> None:
        if not re.match("https?://", url):
            raise InputError(f"Give the site's address with http:// or https://, not as {url!r}.")
        if not re.fullmatch("[!-~]+", token := token.strip()):
            raise InputError("That is no token. Make one on your account's page.")
        self.url = url.rstrip("/").removesuffix("/api/v1")
        options.setdefault("timeout", 300)
        self._http = httpx.Client(base_url=f"{self.url}/api/v1/", **options)
        self._http.headers["Authorization"] = f"Bearer {token}"
        self._http.headers["User-Agent"] = f"metaphorum/{__version__}"

    def __repr__(self) -> str:
        return f"Client({self.url!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def projects(self) -> pd.DataFrame:
        return self._list("projects/")

    def create_project(self, name: str, *, exist_ok: bool = False) -> Json:
        """With `exist_ok`, a project of that name that you are in is returned as it is."""
        own = self.request("GET", "projects/") if exist_ok else []
        found = next((project for project in own if project["name"] == name), None)
        return dict(found or self.request("POST", "projects/", json={"name": name}))

    def datasets(self, project: str) -> pd.DataFrame:
        return self._list(f"{_project(project)}datasets/")

    def rounds(self, project: str) -> pd.DataFrame:
        return self._list(f"{_project(project)}rounds/")

    def upload(
        self, address: str, table: TableLike, kind: Kind = "outputs", **options: Any
    ) -> Json:
        """Add a DataFrame or a file to a dataset or, if it holds judgments or verdicts, a round.

        The options are those of `metaphorum import`, written as for `metaphorum.analyze`.
        Repeating an upload adds nothing, and `preview=True` stores nothing.
        """
        place = _path(address, "dataset" if kind in _OF_A_DATASET else "round")
        # In the API, `rows` is the table itself.
        options = {"rows_are" if key == "rows" else key: own for key, own in options.items()}
        with ExitStack() as files:
            folder = Path(files.enter_context(TemporaryDirectory(prefix="metaphorum-")))
            path = as_file(table, folder / "DataFrame", "output" if kind == "outputs" else "value")
            file: IO[bytes]
            if saved_datasets.is_folder(path):
                file = files.enter_context(TemporaryFile())
                saved_datasets.write_archive(path, file)
            else:
                try:
                    file = files.enter_context(path.open("rb"))
                except OSError as error:
                    raise InputError(f"Cannot read {path}: {error.strerror}.") from None
            sent = {"files": {"file": (path.name, file)}, "data": _spelt(options)}
            return dict(self.request("POST", f"{place}import/{_name(kind)}/", **sent))

    def create_round(self, round: str, dataset: str, **settings: Any) -> Json:
        """A draft. `settings` are the keys of a round file, such as `preset` or `questions`."""
        project, name = split_address(round, "round")
        draft = {"name": name, "dataset": dataset.removeprefix(f"{project}/")}
        draft["settings"] = plain(settings)
        return dict(self.request("POST", f"{_project(project)}rounds/", json=draft))

    def check(self, round: str) -> pd.DataFrame:
        """What to know about a draft before anyone is paid, warnings first."""
        findings = self.request("GET", f"{_path(round)}check/")["findings"]
        return pd.DataFrame(findings, columns=["severity", "kind", "message", "examples"])

    def launch(self, round: str) -> Json:
        """Open a draft or a paused round to annotators. Returns its `status`."""
        return self._change(round, "launch")

    def pause(self, round: str) -> Json:
        return self._change(round, "pause")

    def close_round(self, round: str) -> Json:
        return self._change(round, "close")

    def invite(
        self, round: str, count: int = 0, *, pseudonyms: Sequence[str] = (), simulated: bool = False
    ) -> pd.DataFrame:
        """A `pseudonym` and a personal `url` for each. A link is shown only this once.

        `pseudonyms` are annotators of other rounds. Invite scripts as `simulated`.
        """
        wanted = {"count": count, "pseudonyms": as_texts("", pseudonyms), "simulated": simulated}
        invited = self.request("POST", f"{_path(round)}annotators/", json=plain(wanted))
        return pd.DataFrame(invited["links"], columns=["pseudonym", "url"])

    def annotators(self, round: str) -> pd.DataFrame:
        return self._list(f"{_path(round)}annotators/")

    def status(self, round: str) -> Json:
        """Its counts, such as `places` and `answered_places`."""
        return dict(self.request("GET", f"{_path(round)}status/"))

    def wait(self, round: str, *, timeout: float | None = None) -> Json:
        """Until the round has all its answers or is closed, or `TimeoutError`. Returns `status`."""
        progress = "the site did not answer"
        for status in self._polled(f"{_path(round)}status/", 30, timeout):
            if status["status"] == "draft":
                raise InputError(f"{round} is a draft, so nobody can answer. Launch it first.")
            if status["status"] == "closed" or status["complete_units"] == status["units"]:
                return status
            progress = f"{status['answered_places']:,} of {status['places']:,} answers are in"
        raise TimeoutError(f"{round} is not complete after {timeout:g} seconds: {progress}.")

    def judgments(
        self, round: str, *, all: bool = False, behind_only: bool = False
    ) -> pd.DataFrame:
        """The answers that count, or with `all=True` every stored one. See `export` for votes."""
        frame = self.export(round, "judgments", all=all, behind_only=behind_only)
        # A round keeps answers as text. They become numbers only if that changes none of them.
        numbers = {text: parse_number(text) for text in frame["value"].dropna().unique()}
        if not any(n is None or format_number(n) != text for text, n in numbers.items()):
            frame["value"] = pd.to_numeric(frame["value"])
        return frame

    def export(self, address: str, table: str, **options: Any) -> pd.DataFrame:
        """A dataset's items, outputs or scores, or a round's table such as preferences or spans.

        The others are judgments, best-worst, verdicts, labels, aggregated-labels and competence.
        """
        place = f"{_path(address, 'dataset')}export/" if table in _OF_A_DATASET else _path(address)
        query = _spelt(options | {"format": "parquet"})
        file = self._send("GET", f"{place}{_name(table)}/", params=query)
        return pd.read_parquet(io.BytesIO(file.content))

    def report(self, round: str, *, language: Language = "en", **options: Any) -> Report:
        """The options are those of `metaphorum export report`, such as `by` and `seed`."""
        query = _spelt(options)
        # The site passes over a parameter that it does not know.
        report_options(**{key: own if key in _LISTS else own[0] for key, own in query.items()})
        path = f"{_path(round)}report/"
        while (response := self._send("GET", path, params=query)).status_code == 202:
            self._finish(path, response.json())
        return Report(response.json(), language=language)

    def request(self, method: str, path: str, **arguments: Any) -> Any:
        """Any route under /api/v1/, with httpx's `json`, `params`, `data` or `files`.

        Gives the JSON, all the rows of a paged list, the `result` of a job, or a file's bytes.
        """
        path = path.removeprefix("/api/v1").lstrip("/")
        response = self._send(method, path, **arguments)
        if "application/json" not in response.headers.get("Content-Type", "").split(";"):
            return response.content or None
        body = response.json()
        if response.status_code == 202 and "queue" in body and path.startswith("projects/"):
            return self._finish(path, body)["result"]
        if isinstance(body, dict) and body.keys() == {"count", "next", "previous", "results"}:
            return self._all_pages(response.url) if body["next"] else body["results"]
        return body

    def _change(self, round: str, action: str) -> Json:
        self.request("POST", f"{_path(round)}{action}/")
        return self.status(round)

    def _list(self, path: str) -> pd.DataFrame:
        return pd.DataFrame(self.request("GET", path, params={"page_size": _PAGE_SIZE}))

    def _all_pages(self, first: httpx.URL) -> list[Json]:
        """By number: behind a proxy, `next` may name another address than the token is for."""
        path = first.path.partition("/api/v1/")[2]
        rows: list[Json] = []
        for number in range(1, 2**31):
            query = first.params.merge({"page": number, "page_size": _PAGE_SIZE})
            page = self._send("GET", path, params=query).json()
            rows += page["results"]
            if not page["next"]:
                break
        return rows

    def _finish(self, path: str, job: Json) -> Json:
        """Waits for a job of the project in `path`."""
        for now in self._polled(f"{_project(path.split('/')[1])}jobs/{job['id']}/", 5):
            if now["status"] == "succeeded":
                return now
            if now["status"] in ("failed", "cancelled"):
                job = now
                break
            if not now["queue_is_served"]:
                warnings.warn(f"“{job['title']}” waits, as the site has no worker.", stacklevel=4)
        raise InputError(_cause(job))

    def _polled(self, path: str, longest: float, timeout: float | None = None) -> Iterator[Json]:
        """A wait can last for days, so it outlasts a restart of the site."""
        start, pause, has_answered = time.monotonic(), 0.1, False
        while True:
            try:
                yield self._send("GET", path).json()
                has_answered = True
            except (httpx.TransportError, httpx.HTTPStatusError) as error:
                if not has_answered:
                    raise
                warnings.warn(f"Still waiting for {self.url}: {error}", stacklevel=3)
            left = pause if timeout is None else start + timeout - time.monotonic()
            if left <= 0:
                return
            time.sleep(min(pause, left))
            pause = min(pause * 1.5, longest)

    def _send(self, method: str, path: str, **arguments: Any) -> httpx.Response:
        if httpx.URL(path).is_absolute_url:
            raise InputError(f"Give a path under {self.url}/api/v1/, such as projects/.")
        response = self._http.request(method, path, **arguments)
        if not response.is_client_error:
            return response.raise_for_status()
        try:
            cause = _cause(response.json())
        except ValueError:
            cause = response.reason_phrase
        if response.status_code in (404, 405):
            cause = f"{method} {response.url.copy_with(query=None)}: {cause}"
        raise InputError(cause)


def _cause(body: Any) -> str:
    """A refusal's own words, whether they stand alone, under fields' names or in a job."""
    if isinstance(body, list):
        return " ".join(map(_cause, body))
    if not isinstance(body, dict):
        return str(body)
    if "queue" in body:
        return f"Job {body['id']}, “{body['title']}”, {body['status']}. {body['error']}".strip()
    if "detail" in body:
        return _cause(body["detail"])
    return " ".join(f"{field}: {_cause(own)}" for field, own in body.items())


def _spelt(options: Json) -> dict[str, list[str]]:
    given = {name: as_texts(name, value) for name, value in options.items() if value is not None}
    return {name: texts for name, texts in given.items() if texts}


def _name(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise InputError(f"A name has letters, digits, - and _ alone, unlike {name!r}.")
    return name


def _project(name: str) -> str:
    return f"projects/{_name(name)}/"


def _path(address: str, noun: str = "round") -> str:
    project, name = split_address(address, noun)
    return f"{_project(project)}{noun}s/{_name(name)}/"
