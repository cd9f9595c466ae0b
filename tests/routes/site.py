"""A site with something behind every route. Its judgments are simulated, and no model runs."""

from dataclasses import dataclass, field

from annotation.rounds import people
from annotation.rounds.drafting import create_round
from annotation.rounds.lifecycle import launch_round
from annotation.rounds.simulation import simulate_annotators
from metaphorum.corpora.models import Item, Output
from metaphorum.corpora.writing import writing_to
from metaphorum.projects.accounts import create_account
from metaphorum.projects.creation import create_project
from metaphorum.projects.members import add_member
from metaphorum.projects.models import Project, User
from metaphorum.tables.records import ItemRecord
from tests.routes.table import areas

SYSTEMS = ("free-model", "steered-model")
# The literal verb, then the reference's and each system's.
_SENTENCES = [
    ("The prices {} all winter.", "rose", "soared", "climbed", "boiled"),
    ("She {} the old argument.", "disproved", "demolished", "buried", "shredded"),
    ("The news {} through the town.", "spread", "blazed", "ran", "seeped"),
    ("His patience {} by noon.", "ended", "evaporated", "snapped", "melted"),
    ("They {} the plan for years.", "developed", "nursed", "built", "ripened"),
    ("The crowd {} into the square.", "came", "poured", "flowed", "spilled"),
]
_CHINESE = [
    "路灯像一排打盹的哨兵。",
    "外面好像要下雨了。",
    "旧信是一口装满回声的井。",
    "她像她姐姐。",
]
_QUESTIONS = [
    {"name": "fluency", "type": "scale", "prompt": "How fluent is it?", "min": 1, "max": 4},
    {"name": "figurative", "type": "choice", "prompt": "A metaphor?", "options": ["yes", "no"]},
]


@dataclass
class Site:
    project: Project
    users: dict[str, User]
    # Appended to what users write, so that a test can find their text on a page.
    mark: str
    # What fills the parts of routes, such as "round": "pilot".
    values: dict = field(default_factory=dict)
    rounds: dict = field(default_factory=dict)
    datasets: dict = field(default_factory=dict)

    def add_round(self, name, dataset="test", *, launch=True, **settings):
        if "preset" not in settings:
            questions = [{**each, "prompt": each["prompt"] + self.mark} for each in _QUESTIONS]
            guidelines = f"Judge the second sentence alone.{self.mark}"
            settings = {"questions": questions, "guidelines": guidelines, **settings}
        round = create_round(project=self.project, name=name, dataset=dataset, settings=settings)
        if launch:
            launch_round(round=round)
        self.rounds[name] = round
        return round


def build_site(mark=""):
    """The project "study", with the rounds "pilot", "labels" and "draft", and what areas add."""
    names = ("manager", "researcher", "annotator", "outsider")
    users = {name: create_account(username=name) for name in names}
    project = create_project(name="study", user=users["manager"])
    create_project(name="elsewhere", user=users["outsider"])
    for role in ("researcher", "annotator"):
        add_member(project=project, account=users[role], role=role)
    users["administrator"] = create_account(username="administrator", administrator=True)
    site = Site(project, users, mark, {"project": "study", "dataset": "test", "round": "pilot"})
    _add_datasets(site)
    _add_rounds(site)
    for area in areas():
        if hasattr(area, "populate"):
            area.populate(site)
    return site


def _add_datasets(site):
    texts = [[frame.format(verb) + site.mark for verb in verbs] for frame, *verbs in _SENTENCES]
    with writing_to(site.project, "test") as writer:
        writer.add_items(ItemRecord(str(n), *row[:2]) for n, row in enumerate(texts, 1))
        items = list(writer.visible(Item).filter(dataset=writer.dataset))
        for column, name in enumerate(SYSTEMS, 2):
            system = writer.system(name + site.mark)
            writer.add_outputs(
                (system.pk, item.pk, 1, row[column]) for item, row in zip(items, texts, strict=True)
            )
        overlap = writer.metric("overlap", "a stand-in", True)
        writer.add_scores(
            (overlap.pk, output.system_id, output.pk, len(output.text) % 7 / 7)
            for output in writer.visible(Output).filter(system__dataset=writer.dataset)
        )
    site.datasets["test"] = writer.dataset
    with writing_to(site.project, "sentences") as writer:
        writer.add_items(ItemRecord(str(n), text + site.mark) for n, text in enumerate(_CHINESE, 1))
    site.datasets["sentences"] = writer.dataset


def _add_rounds(site):
    """The pilot still has a place on every task, for the holder of `token`."""
    pilot = site.add_round("pilot", annotators_per_unit=4)
    simulate_annotators(round=pilot, count=3)
    (seat,) = simulate_annotators(round=pilot, count=1, tasks_each=2)
    seat.admitted, seat.guidelines_seen = True, pilot.guidelines_version
    seat.save(update_fields=["admitted", "guidelines_seen"])
    answered = seat.assignments.filter(revision=1).first()
    site.values |= {
        "token": people.issue_link(participant=seat),
        "pseudonym": seat.annotator.pseudonym,
        "assignment_id": answered.pk,
        "flag": seat.flags.create(unit=answered.task.unit, note=f"Odd tense.{site.mark}").pk,
    }
    labels = site.add_round("labels", "sentences", preset="cmc-labelling", annotators_per_unit=2)
    simulate_annotators(round=labels, count=2, noise=0.6)
    ends = {"name": "ends", "type": "best-worst", "prompt": f"Best and worst?{site.mark}"}
    about = [{"preset": "background"}, {"name": "job", "type": "text", "prompt": site.mark or "?"}]
    lineups = site.add_round(
        "lineups", questionnaire=about, questions=[ends, _QUESTIONS[0] | {"each": True}]
    )
    simulate_annotators(round=lineups, count=3)
    errors = {"name": "errors", "type": "spans", "prompt": f"Errors?{site.mark}", "notes": True}
    errors |= {"categories": [f"sense{site.mark}", "style"], "severities": {"minor": 1}}
    simulate_annotators(round=site.add_round("spans", questions=[errors]), count=3)
    site.add_round("spans-draft", questions=[errors], questionnaire=about, launch=False)
    site.add_round("draft", launch=False)
