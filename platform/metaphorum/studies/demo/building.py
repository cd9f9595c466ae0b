"""The demo's datasets and rounds. Each step is skipped where an earlier run has done it."""

import csv
import re
import tomllib
from collections.abc import Callable
from importlib.resources import files
from random import Random
from typing import Any

from annotation.protocol.questions.base import Question, Sent
from annotation.protocol.stimulus import Stimulus
from annotation.rounds.drafting import create_round
from annotation.rounds.lifecycle import launch_round
from annotation.rounds.models import Round
from annotation.rounds.people import invite, reissue_link
from annotation.rounds.progress import round_status
from annotation.rounds.simulation import simulate_annotators
from generation.runs.systems import start_generation
from metaphorum.corpora.models import Dataset, Item, System
from metaphorum.corpora.writing import writing_to
from metaphorum.errors import InputError
from metaphorum.jobs.models import Job
from metaphorum.projects.creation import create_project
from metaphorum.projects.models import Project
from metaphorum.studies.demo import MARK, PROJECT, is_demo
from metaphorum.tables.records import ItemRecord

_WRITTEN_SYSTEMS = ("plain", "figurative")
_RATERS = 8
# The rest of the rating round is left for the annotator's link.
_SHARE_SIMULATED = 0.8
# What simulated annotators make of each system, from 0 for the lowest rating to 1 for the highest.
_OPINIONS = {
    "plain": {"fluency": 0.9, "similarity": 0.9, "metaphoricity": 0.05},
    "figurative": {"fluency": 0.85, "similarity": 0.7, "metaphoricity": 0.75},
    "generated": {"fluency": 0.6, "similarity": 0.6, "metaphoricity": 0.1},
}
_MERITS = {"thorough": 0.7, "brief": 0.55, "careless": 0.2}
_FAULT = re.compile(r"\[([^|]+)\|(\w+)\]")
_SHARE_OF_FAULTS_FOUND = 0.8


def build_demo(*, model: str, wait: Callable[[Job], object]) -> Round:
    """The rating round. `wait` returns once the job that generates with `model` has ended."""
    project = Project.objects.filter(name=PROJECT).first() or create_project(name=PROJECT)
    if Dataset.objects.filter(project=project).exists() and not is_demo(project):
        raise InputError(
            f"The project “{PROJECT}” holds your own data. "
            "Set METAPHORUM_HOME to another folder to run the demo."
        )
    _labelling_round(project)
    _comparison_round(project)
    _span_round(project)
    dataset = _dataset(project, "paraphrases", _rows("paraphrases.tsv"))
    if not System.objects.filter(dataset=dataset, name="generated").exists():
        options = {"model": model, "prompt": "Say this in other words: {text}", "refuse_copy": True}
        wait(
            start_generation(
                dataset=dataset,
                system="generated",
                generator="seq2seq",
                options=options,
                operator=True,
            )
        )
    return _rating_round(dataset)


def annotator_link(round: Round) -> str:
    """Always the same visitor's, so that they find their answers again."""
    visitor = round.participants.filter(annotator__simulated=False, is_visit=False).first()
    if visitor:
        return reissue_link(round=round, pseudonym=visitor.annotator.pseudonym)
    (link,) = invite(round=round, count=1).values()
    return link


def _rows(name: str) -> list[dict[str, str]]:
    text = files(__package__).joinpath(name).read_text("utf-8")
    if name.endswith(".toml"):
        return list(tomllib.loads(text)["items"])
    return list(csv.DictReader(text.splitlines(), delimiter="\t"))


def _dataset(project: Project, name: str, rows: list[dict[str, str]]) -> Dataset:
    """Each row has an `input`, and an output under each system's name."""
    if existing := Dataset.objects.filter(project=project, name=name).first():
        return existing
    with writing_to(project, name) as writer:
        writer.dataset.provenance = MARK
        writer.add_items(ItemRecord(str(n), row["input"]) for n, row in enumerate(rows, 1))
        ids = dict(writer.visible(Item).filter(dataset=writer.dataset).values_list("text", "id"))
        for system in [column for column in rows[0] if column != "input"]:
            id = writer.system(system).pk
            writer.add_outputs((id, ids[row["input"]], 1, row[system]) for row in rows)
    return writer.dataset


def _rating_round(dataset: Dataset) -> Round:
    settings = {"preset": "paraphrase-1-4", "layout": "together"}
    round = _launched(dataset, "ratings", settings)
    if round.simulated:
        return round
    writers = {row[name]: name for row in _rows("paraphrases.tsv") for name in _WRITTEN_SYSTEMS}

    def opinion(shown: Stimulus, question: Question) -> float:
        return _OPINIONS[writers.get(shown.text, "generated")][question.name]

    each = int(round_status(round)["places"] * _SHARE_SIMULATED / _RATERS)
    simulate_annotators(round=round, count=_RATERS, opinion=opinion, noise=0.2, tasks_each=each)
    return round


def _labelling_round(project: Project) -> None:
    labels = {row["text"]: row["label"] for row in _rows("sentences.tsv")}
    dataset = _dataset(project, "sentences", [{"input": text} for text in labels])
    # Two votes can tie, which leaves the visitor something to settle.
    round = _launched(dataset, "labels", {"preset": "cmc-labelling", "annotators_per_unit": 2})
    if not round.simulated:
        simulate_annotators(
            round=round,
            count=2,
            opinion=lambda shown, _question: float(labels[shown.text] == "literal"),
            noise=0.35,
        )


def _comparison_round(project: Project) -> None:
    rows = _rows("answers.toml")
    settings = {"preset": "preference", "annotators_per_unit": 5}
    round = _launched(_dataset(project, "answers", rows), "comparison", settings)
    merits = {row[system]: merit for row in rows for system, merit in _MERITS.items()}
    if not round.simulated:
        simulate_annotators(
            round=round, count=_RATERS, opinion=lambda shown, _: merits[shown.text], noise=0.2
        )


def _span_round(project: Project) -> None:
    marked = _rows("summaries.toml")
    rows = [{name: _FAULT.sub(r"\1", text) for name, text in row.items()} for row in marked]
    faults = {
        _FAULT.sub(r"\1", text): _FAULT.findall(text) for row in marked for text in row.values()
    }
    round = _launched(_dataset(project, "summaries", rows), "errors", {"preset": "faithfulness"})

    def answer(shown: Stimulus, _question: Question, rng: Random) -> Sent:
        found = (each for each in faults[shown.text] if rng.random() < _SHARE_OF_FAULTS_FOUND)
        return [{"text": words, "category": category} for words, category in found]

    if not round.simulated:
        simulate_annotators(round=round, count=_RATERS, answer=answer)


def _launched(dataset: Dataset, name: str, settings: dict[str, Any]) -> Round:
    round = Round.objects.filter(project=dataset.project, name=name).first() or create_round(
        project=dataset.project, name=name, dataset=dataset.name, settings=settings
    )
    if round.is_draft:
        launch_round(round=round)
    return round
