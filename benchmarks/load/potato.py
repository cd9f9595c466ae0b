"""The same study in Potato (`potato-annotation`), with its default server and storage."""

import json
import random
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlencode

from benchmarks.load.clients import FORM, JSON, Browser, Failed
from benchmarks.load.sites import Process
from benchmarks.load.texts import CRITERIA, QUOTA, SYSTEMS, output_text, source_text
from tests.servers import free_port, wait_until


@contextmanager
def serving_potato(command: Path, folder: Path, units: int) -> Iterator[int]:
    """Yields its port."""
    folder.mkdir()
    with (folder / "units.jsonl").open("w") as file:
        for number in range(units):
            item, version = divmod(number, len(SYSTEMS))
            text = f"{source_text(item)} {output_text(item, version)}"
            print(json.dumps({"id": f"u{number}", "text": text}), file=file)
    config = {
        "annotation_task_name": "load",
        "task_dir": ".",
        "output_annotation_dir": "answers",
        "data_files": ["units.jsonl"],
        "item_properties": {"id_key": "id", "text_key": "text"},
        "require_password": False,
        "num_annotators_per_item": QUOTA,
        # With no cap, Potato gives every unit to everyone at once, and passes the quota.
        "max_annotations_per_user": 250,
        "interaction_tracking": {"enabled": False},
        "annotation_schemes": [
            {"annotation_type": "radio", "name": name, "description": name, "labels": list("1234")}
            for name in CRITERIA
        ],
    }
    (folder / "config.yaml").write_text(json.dumps(config))
    port = free_port()
    arguments = [str(command), "start", "config.yaml", "--host", "127.0.0.1", "-p", str(port)]
    with Process(arguments, folder / "log", cwd=folder):
        wait_until(lambda: Browser(port).reaches("/"))
        yield port


def stored_by_potato(folder: Path) -> int:
    states = (json.loads(path.read_text()) for path in folder.glob("answers/*/user_state.json"))
    answers = (labels for s in states for labels in s["instance_id_to_label_to_value"].values())
    return sum(len(labels) == len(CRITERIA) for labels in answers)


class PotatoAnnotator:
    """Sends the requests that Potato's own page sends, with one save for all three ratings."""

    def __init__(self, port: int, name: str) -> None:
        self._browser = Browser(port)
        self._browser.post("/auth", urlencode({"email": name}), FORM)
        self.answered = self.failed_pages = 0

    def open(self) -> None:
        self._browser.hang_up()
        self._load_page()

    def answer(self) -> None:
        if not (found := re.search(r'name="instance_id"[^>]* value="(u\d+)"', self._page)):
            raise Failed("Potato's page holds no task.")
        values = zip(CRITERIA, random.choices("1234", k=len(CRITERIA)), strict=True)
        ratings = {f"{name}:{value}": value for name, value in values}
        self._browser.json("/updateinstance", {"instance_id": found[1], "annotations": ratings})
        onward = json.dumps({"action": "next_instance", "instance_id": found[1]})
        self._browser.post("/annotate", onward, JSON | {"X-Potato-Navigation": "1"})
        self.answered += 1
        self._load_page()

    def _load_page(self) -> None:
        """Potato's page can fail while others save. A person would reload it."""
        for _ in range(10):
            with suppress(Failed):
                self._page = self._browser.get("/annotate")
                return
            self.failed_pages += 1
        raise Failed("Potato's page keeps failing.")
