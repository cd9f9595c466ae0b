"""Every form of the staff's pages is sent twice, and its action is done once.

The forms are found on the pages of `areas/`, and each of their buttons is pressed. Every
`{% csrf_token %}` in a template must be reached, so a new form cannot be left out. If one shows
only in some state, add a `@state`. If it is refused, give it its values in `_typed`.
"""

import re
from copy import deepcopy
from pathlib import Path

import pytest
from django.apps import apps
from django.conf import settings
from django.contrib.auth.hashers import make_password
from django.core.files.base import ContentFile
from django.db import connection
from django.template.defaulttags import CsrfTokenNode
from django.test import Client
from django.urls import resolve
from django.utils.safestring import mark_safe

from annotation.imports.judgments import import_judgments
from annotation.recruiting.models import Submission
from annotation.rounds.lifecycle import close_round
from annotation.rounds.people import join_round
from annotation.rounds.prefills import prefill_from_table
from generation.mining.apps import MINE
from generation.runs.models import Checkpoint
from metaphorum.corpora.importing.base import Import
from metaphorum.corpora.models import Dataset, Item
from metaphorum.corpora.writing import writing_to
from metaphorum.operations.upkeep.names import set_archived
from metaphorum.projects.models import User
from metaphorum.tables import open_table
from metaphorum.tables.records import ItemRecord
from metaphorum.ui.models import Receipt
from tests.page_forms import forms_of
from tests.routes.areas.studies import STUDY
from tests.routes.conftest import MARK
from tests.routes.site import SYSTEMS
from tests.routes.table import known_routes

PASSWORD = "long and uncommon"
PROJECT = "/p/study"
# These buttons must write nothing. The forms on the pages that they lead to are tried in turn.
ONLY_LOOK = {"", "中文", "Update the preview"}
ONLY_LOOK |= {"Preview the changes", "Preview the prompt and the cost"}
SPANS = f"item,system,start,end,category,severity\n1,{SYSTEMS[0]}{MARK},0,3,style,minor"
STATES = []


def state(who="manager"):
    """The function prepares the site, and returns the address of a page."""
    return lambda prepare: STATES.append((who, prepare))


def _file(name, text):
    return ContentFile(text.encode(), name)


def _typed(site, view, label):
    """Values for a form, by its button or its view, where plain ones in required fields fail."""
    known = {
        "Sign in": {"username": "manager", "password": PASSWORD},
        "Set password": dict.fromkeys(("new_password1", "new_password2"), PASSWORD),
        "Rename": {"name": "renamed"},
        "operations:project-settings": {"confirm": "study"},
        "operations:round-settings": {"confirm": "pilot"},
        "Erase": {"annotator": site.values["pseudonym"]},
        "Create from the file": {"file": _file("r.toml", 'name = "new"\npreset = "quality-1-5"')},
        "Revise the guidelines": {"guidelines-text": "Judge both sentences."},
        "Label units again": {"relabel-items": "1"},
        "Create the dataset": {"dev_share": 0},
        "Preview the changes": {"text": "The prices fell.", "reason": "A typo."},
        "Take its texts and scores": {"dataset": "test"},
        "notices:address": {"address": "ada@example.org"},
        "projects:member-role": {"role": "manager"},
        "corpora:preview": {"name": "fresh"},
        "mining:build": {"option-books": "file:norms.csv"},
        "recruiting:campaign": {
            "submission": [each.pk for each in Submission.objects.filter(status="submitted")],
            "amount": "0.05",
            "reason": "For your work.",
        },
        "rounds:new": {"labels": "metaphor, literal"},
        "rounds:prefill": {"file": _file("spans.csv", SPANS)},
        "runs:train": {"option-data": "test"},
        "scoring:new": {"metrics": "chrf"},
        "studies:list": {"file": _file("study.toml", STUDY.replace("whole", "other"))},
    }
    return known.get(label) or known.get(view, {})


@state("stranger")
def _with_a_password(site):
    User.objects.filter(username="manager").update(password=make_password(PASSWORD))
    return "/sign-in/"


@state("annotator")
def _rounds_to_join(site):
    return f"{PROJECT}/rounds/"


@state()
def _nobody_invited(site):
    return site.add_round("new").get_absolute_url()


@state()
def _room_for_amendments(site):
    site.add_round("new", sample_items=2, systems=[SYSTEMS[0] + site.mark])
    return f"{PROJECT}/rounds/new/protocol/"


@state()
def _a_late_output(site):
    with writing_to(site.project, "test") as writer:
        system, items = writer.system("slow"), Item.objects.filter(dataset=writer.dataset)
        writer.add_outputs([(system.pk, items[0].pk, 1, "In time.")])
    site.add_round("new")
    with writing_to(site.project, "test") as writer:
        writer.add_outputs([(writer.system("slow").pk, items[1].pk, 1, "Late.")])
    return f"{PROJECT}/rounds/new/protocol/"


@state()
def _imported_without_texts(site):
    rows = f"item,system,annotator,fluency\n1,{SYSTEMS[0]}{MARK},A,3\n2,{SYSTEMS[0]}{MARK},B,4\n"
    table = open_table(_file("ratings.csv", rows), name="ratings.csv")
    import_judgments(request=Import(site.project, "new", table))
    return f"{PROJECT}/rounds/new/dataset/"


@state()
def _an_unused_dataset(site):
    with writing_to(site.project, "unused") as writer:
        writer.add_items([ItemRecord("1", "Is it?")])
    return f"{PROJECT}/datasets/unused/settings/"


@state("outsider")
def _an_idle_project(site):
    return "/p/elsewhere/settings/"


@state()
def _an_idle_round(site):
    return f"{PROJECT}/rounds/draft/settings/"


@state()
def _archived(site):
    set_archived(subject=site.rounds["draft"], archived=True)
    return f"{PROJECT}/rounds/draft/settings/"


@state("administrator")
def _to_purge(site):
    return "/deleted/"


@state()
def _closed(site):
    close_round(round=site.add_round("new"))
    return f"{PROJECT}/rounds/new/protocol/"


@state()
def _labelling_oneself(site):
    join_round(round=site.rounds["pilot"], user=site.users["manager"])
    return f"{PROJECT}/rounds/pilot/"


@state()
def _draft_with_remedies(site):
    texts = {"a": ["Yes , it is .", "No ."], "b": ["Yes, it is.", "# Maybe\n\n- **a**\n- `b`"]}
    with writing_to(site.project, "typed") as writer:
        writer.add_items([ItemRecord("1", "Is it?"), ItemRecord("2", "And this?")])
        items = list(writer.visible(Item).filter(dataset=writer.dataset))
        for name, own in texts.items():
            rows = zip(items, own, strict=True)
            writer.add_outputs([(writer.system(name).pk, item.pk, 1, text) for item, text in rows])
    draft = site.add_round("new", "typed", launch=False, planned_pairs=[["a", "b"]])
    return draft.get_absolute_url()


def _add_checkpoint(site, generator):
    copy = Checkpoint.objects.get(name=site.values["checkpoint"])
    copy.pk, copy.name, copy.generator = None, generator, generator
    copy.manifest["generator"] = generator
    copy.save()


@state()
def _prefilled_and_a_tagger(site):
    _add_checkpoint(site, "metaphor-words")
    table = open_table(_file("spans.csv", SPANS), name="spans.csv")
    prefill_from_table(round=site.rounds["spans-draft"], table=table)
    return f"{PROJECT}/rounds/spans-draft/prefill/"


@state()
def _a_classifier(site):
    _add_checkpoint(site, "cmc-classifier")
    return f"{PROJECT}/datasets/sentences/corpus/mine/"


@state()
def _mined(site):
    Dataset.objects.filter(name="sentences").update(provenance={"made_by": MINE})
    return f"{PROJECT}/datasets/sentences/corpus/"


@state()
def _a_generator_chosen(site):
    return f"{PROJECT}/datasets/test/generate/?generator=seq2seq&checkpoint=tuned"


def _forms_in_templates():
    for app in apps.get_app_configs():
        for path in Path(app.path).rglob("*.html") if app.name in settings.OWN_APPS else ():
            for number, line in enumerate(path.read_text().splitlines(), 1):
                if "{% csrf_token %}" in line:
                    yield f"{path.as_posix().rpartition('/templates/')[2]}:{number}"


@pytest.fixture
def tokens_name_their_place(monkeypatch):
    render = CsrfTokenNode.render

    def with_place(node, context):
        place = f'<input data-place="{node.origin.template_name}:{node.token.lineno}"'
        return mark_safe(render(node, context).replace("<input", place))

    monkeypatch.setattr(CsrfTokenNode, "render", with_place)


def _visits():
    """Who opens a page, and a function that prepares the site and returns the page's address."""
    for route in known_routes():
        readers = route.allowed.get("get", ())
        if route.is_api or route.redirects or route.pattern.startswith(("/w/", "/join/")):
            continue
        for who in ("stranger", "manager", "administrator"):
            if who in readers:
                yield who, route.url
                break
    yield from STATES


def _filled(site, form, view):
    plain = {}
    for control in form.element.xpath(".//*[@required and @name]"):
        if control.get("type") == "checkbox":
            plain[control.name] = control.get("value", "on")
        elif control.get("type") == "file":
            plain[control.name] = _file("tried.csv", "text\nThe river sang.\n")
        elif control.tag == "select" and not any(form.values.get(control.name, ())):
            plain[control.name] = control.value_options[-1:]
        elif control.get("list") and not control.value:
            suggested = "//datalist[@id=$id]/option/@value"
            plain[control.name] = control.xpath(suggested, id=control.get("list"))[:1] or "tried"
        elif not any(form.values.get(control.name, ())):
            plain[control.name] = "1" if control.get("type") == "number" else "tried"
    return form.filled(plain | _typed(site, view, form.label))


def _send(form, cookies):
    """The response, and the statements that changed anything but the receipts."""
    client, writes = Client(enforce_csrf_checks=True), []
    client.cookies = deepcopy(cookies)

    def note(execute, sql, *rest):
        if not sql.startswith(("SELECT", "SAVEPOINT", "RELEASE")) and "ui_receipt" not in sql:
            writes.append(sql)
        return execute(sql, *rest)

    with connection.execute_wrapper(note):
        return form.send(client), writes


def _why_refused(response):
    found = re.findall(r'(?:role="alert"|class="errorlist[^>]*><li)>([^<]+)', response.text)
    found += re.findall(r'id="id_([^"]+)_error"', response.text)
    found += map(str, getattr(response.wsgi_request, "_messages", ()))
    return f"{response.status_code} {found}"


def _fault(form, cookies):
    first, writes = _send(form, cookies)
    if not (writes and Receipt.objects.exclude(finished_at=None)):
        return f"not carried out: {_why_refused(first)}"
    second, writes = _send(form, cookies)
    if writes:
        return f"acted twice: {writes[0]}"
    if first.status_code != 302:
        return "must redirect, so that a reload sends nothing; see `show_once`"
    if _result(second) != _result(first):
        return f"led to {_result(first)}, and then to {_result(second)}"
    return None


def _result(response):
    cookies = {name: cookie.value for name, cookie in response.cookies.items()}
    return response.status_code, response.get("Location"), cookies


def _try_forms(site, page, cookies, faults):
    """A button that is refused on one page gets another chance on each that has it."""
    if page.status_code != 200 or page.streaming or "html" not in page["Content-Type"]:
        return
    for found in forms_of(page):
        (place,) = found.element.xpath(".//@data-place")
        view = resolve(found.action.partition("?")[0]).view_name
        button = place, view, re.sub(r"\s*\(.*\)$", "", found.label)
        if not faults.get(button, "untried"):
            continue
        with site.undoing():
            form = _filled(site, found, view)
            if form.label in ONLY_LOOK:
                shown, writes = _send(form, cookies)
                faults[button] = f"wrote: {writes[0]}" if writes else None
                _try_forms(site, shown, cookies, faults)
            else:
                faults[button] = _fault(form, cookies)


@pytest.mark.slow
@pytest.mark.django_db
@pytest.mark.usefixtures("offline", "tokens_name_their_place")
def test_every_form_that_is_sent_twice_acts_once(marked_site, monkeypatch):
    # Publishing would call the site's own address, at which nothing listens here.
    monkeypatch.setattr("annotation.recruiting.campaigns.check_public_address", lambda **_: None)
    # No notice is sent, as no scheduler runs.
    monkeypatch.setattr(settings, "WEBHOOK_URL", "http://127.0.0.1:1/")
    site, faults = marked_site, {}
    for who, address in _visits():
        with site.undoing():
            client = Client()
            url = address(site)
            if who in site.users:
                client.force_login(site.users[who])
            _try_forms(site, client.get(url), client.cookies, faults)
    unseen = set(_forms_in_templates()) - {place for place, _view, _label in faults}
    found = [f"{' '.join(button)}: {fault}" for button, fault in faults.items() if fault]
    found += [f"{place}: no page showed this form" for place in sorted(unseen)]
    print(len(faults), "buttons of", len({button[0] for button in faults}), "forms")
    assert not found, "\n".join(found)
