"""Forms that were drawn before something changed: in a second tab, or behind the Back button."""

import pytest
from playwright.sync_api import expect

from annotation.recruiting.campaigns import delete_campaign, draft_campaign
from annotation.recruiting.ledger import set_budget, spending_of
from annotation.rounds.drafting import edit_draft
from annotation.rounds.labels import override_label
from annotation.rounds.lifecycle import launch_round, pause_round
from annotation.rounds.models import Round, rounds_of
from metaphorum.operations.upkeep.deletion import delete
from metaphorum.operations.upkeep.names import rename
from metaphorum.projects.creation import create_project
from metaphorum.projects.models import AuditEvent
from tests.page_forms import form_of, forms_of

ROUND = "/p/study/rounds/pilot/"
CHANGED = "changed after you opened"
QUESTIONS = [
    {"name": name, "type": "scale", "prompt": f"Is it {name}?", "min": 1, "max": 4}
    for name in ("fluent", "faithful", "novel")
]


@pytest.fixture
def draft(make_round):
    return make_round(4, ["a", "b", "c"], launch=False, questions=QUESTIONS, guidelines="Be\nfair.")


@pytest.fixture
def client(client_of, manager):
    return client_of(manager)


def in_question(form, place, **values):
    prefix = next(name for name in form.values if name.endswith("-TOTAL_FORMS")).rpartition("-")[0]
    return form.filled({f"{prefix}-{place}-{name}": value for name, value in values.items()})


def asked(round):
    round.refresh_from_db()
    return [question.name for question in round.protocol.questions]


def test_two_tabs_keep_each_others_changes_to_a_draft(draft, client):
    first, second = (form_of(client.get(ROUND + "edit/"), "Save") for _ in range(2))
    first = in_question(first, 3, name="apt", prompt="Apt?", answers="1\n2")
    in_question(first, 2, prompt="New?").filled({"guidelines": "Be strict."}).send(client)
    second = in_question(second, 3, name="vivid", prompt="Vivid?", answers="1\n2")
    saved = in_question(second, 0, name="natural").filled({"seed": 7}).send(client, follow=True)
    assert asked(draft) == ["natural", "faithful", "novel", "apt", "vivid"]
    assert (draft.protocol.seed, draft.protocol.question("novel").prompt) == (7, "New?")
    assert draft.guidelines.get().text == "Be strict."
    assert "stay so: Guidelines, Question “novel”, Question “apt”." in saved.text


def test_a_clash_shows_both_texts_and_only_a_second_save_replaces(draft, client):
    form = form_of(client.get(ROUND + "edit/"), "Save").filled({"guidelines": "Mine."})
    for theirs in ("Theirs.", "Theirs again."):
        edit_draft(round=draft, changes={"guidelines": theirs, "seed": 5})
        refused = form.send(client)
        assert CHANGED in refused.text and theirs in refused.text
        assert draft.guidelines.get().text == theirs
        form = form_of(refused, "Save")
    form.send(client)
    draft.refresh_from_db()
    assert (draft.guidelines.get().text, draft.protocol.seed) == ("Mine.", 5)


@pytest.mark.parametrize("page", ["edit", "questionnaire"])
def test_a_removal_that_is_sent_again_removes_no_other_question(draft, client, page):
    edit_draft(round=draft, changes={"questionnaire": QUESTIONS})
    form = in_question(form_of(client.get(f"{ROUND}{page}/"), "Save"), 0, DELETE="on")
    form.send(client)
    in_question(form, 2, prompt="Is it new?").send(client)
    draft.refresh_from_db()
    left = draft.protocol.questions if page == "edit" else draft.protocol.questionnaire
    assert [question.prompt for question in left] == ["Is it faithful?", "Is it new?"]


def test_a_draft_that_was_launched_meanwhile_keeps_what_was_typed(draft, client):
    form = form_of(client.get(ROUND + "edit/"), "Save")
    launch_round(round=draft)
    page = form.filled({"guidelines": "Mine."}).send(client).text
    assert "Launch has frozen" in page and "Mine." in page


def test_the_drafts_form_edits_primary_comparisons(draft, client):
    edit_draft(round=draft, changes={"planned_pairs": [["a", "c"]]})
    form = form_of(client.get(ROUND + "edit/"), "Save").filled({"systems": ["a", "b"]})
    refused = form.send(client)
    assert refused.context["primary"].errors.keys() == {"b0"}
    form = form_of(refused, "Save").filled({"primary-b0": "b", "primary-a1": "b"})
    assert form.send(client).context["primary"].errors.keys() == {"b1"}
    form.filled({"primary-b1": "a"}).send(client)
    draft.refresh_from_db()
    assert (draft.protocol.systems, draft.protocol.planned_pairs) == (["a", "b"], [("a", "b")])


def test_only_the_draft_that_was_confirmed_is_launched(draft, client):
    def confirmation():
        return form_of(client.get(ROUND), "Open the round")

    stale = confirmation()
    edit_draft(round=draft, changes={"annotators_per_unit": 30})
    assert CHANGED in stale.send(client, follow=True).text
    first, second = confirmation(), confirmation()
    assert "360" in first.element.text_content() and "USD" in first.element.text_content()
    first.send(client)
    pause_round(round=draft)
    assert CHANGED in second.send(client, follow=True).text
    draft.refresh_from_db()
    assert draft.status == "paused"


def test_a_stale_budget_keeps_the_newer_limit_or_asks(make_round, client):
    round = make_round()
    set_budget(round=round, limit="50")
    form = form_of(client.get(ROUND + "recruiting/"), "Save")
    set_budget(round=round, limit="20")
    form.filled({"hourly_target": "18"}).send(client)
    assert (spending_of(round).limit, spending_of(round).hourly_target) == (20, 18)
    refused = form.filled({"limit": "70"}).send(client)
    assert "changed to “20.00”" in refused.text and spending_of(round).limit == 20
    form_of(refused, "Save").send(client)
    assert (spending_of(round).limit, spending_of(round).hourly_target) == (70, 18)


def test_a_stale_revision_of_the_guidelines_asks_first(draft, client):
    launch_round(round=draft)
    label = "Revise the guidelines"
    form = form_of(client.get(ROUND + "protocol/"), label).filled({"guidelines-reason": "Unclear."})
    form.filled({"guidelines-text": "Theirs."}).send(client)
    refused = form.filled({"guidelines-text": "Mine."}).send(client)
    assert "changed to “Theirs.”" in refused.text and draft.guidelines.count() == 2
    form_of(refused, label).send(client)
    assert draft.guidelines.get(version=3).text == "Mine."


def test_a_stale_page_does_not_delete_a_campaign_that_took_over_the_name(make_round, client):
    round = make_round()
    old = draft_campaign(round=round, channel="link", settings={})
    form = form_of(client.get(old.get_absolute_url()), "Delete this draft")
    delete_campaign(campaign=old)
    draft_campaign(round=round, channel="link", settings={})
    assert CHANGED in form.send(client).text and round.campaigns.exists()


def test_a_stale_page_does_not_touch_a_draft_that_took_over_the_name(draft, make_round, client):
    edit = form_of(client.get(ROUND + "edit/"), "Save").filled({"title": "Old"})
    deletion = form_of(client.get(ROUND + "settings/"), "Delete")
    rename(subject=draft, name="earlier")
    new = make_round(dataset=draft.dataset, launch=False)
    assert CHANGED in edit.send(client, follow=True).text
    assert CHANGED in deletion.send(client, follow=True).text
    assert rounds_of(new.project).get(name="pilot").protocol.title == ""


@pytest.mark.parametrize("freed", ["round", "deleted round", "project"])
def test_no_stale_form_acts_on_a_round_that_took_over_the_address(
    make_round, manager, client, freed
):
    old = make_round()
    pages = [client.get(ROUND + page) for page in ("", "annotators/", "protocol/", "recruiting/")]
    stale = [form for page in pages for form in forms_of(page) if form.action.startswith(ROUND)]
    assert len(stale) > 5
    project = old.project
    if freed == "project":
        rename(subject=project, name="earlier")
        project = create_project(name="study", user=manager)
    else:
        rename(subject=old, name="earlier")
    new = make_round(dataset=old.dataset, name="next")
    if freed == "deleted round":
        rename(subject=old, name="pilot")
        pause_round(round=old)
        stale = [form_of(client.get(ROUND), "Resume")]
        delete(subject=old)
    Round.objects.filter(pk=new.pk).update(name="pilot", project=project)
    events = AuditEvent.objects.count()
    for form in stale:
        assert CHANGED in form.send(client, follow=True).text, form.label
    assert AuditEvent.objects.count() == events
    assert "Resume" in form_of(client.get(ROUND), "Pause").send(client, follow=True).text


def test_a_colleagues_override_is_not_replaced_unseen(labelled, client):
    round, review = labelled({"Tied.": "ml"}), "review/?show=all"
    page = client.get(round.get_absolute_url() + review)
    metaphor, literal = (form for form in forms_of(page) if "unit" in form.values)
    (unit,), (question,) = literal.values["unit"], literal.values["question"]
    override_label(round=round, unit_key=unit, question=question, value="metaphor")
    assert CHANGED in literal.send(client, follow=True).text
    form_of(client.get(literal.page), literal.label).send(client)
    assert round.overrides.get(current=True).value == "literal"
    metaphor.send(client)
    assert round.overrides.get(current=True).value == "metaphor"


def test_back_double_clicks_reloads_and_copying_in_a_browser(draft, manager, sign_in):
    page = sign_in(manager)
    # As on plain HTTP.
    page.add_init_script("delete Navigator.prototype.clipboard")
    save = page.get_by_role("button", name="Save", exact=True)

    def forbid_caching(route):
        if route.request.method == "POST":
            return route.fallback()
        got = route.fetch()
        return route.fulfill(response=got, headers=got.headers | {"cache-control": "no-store"})

    # Without its cache, the browser fetches the form anew after Back, and refills that.
    for left, caching in ((["faithful", "novel"], "cached"), (["novel"], "fetched")):
        if caching == "fetched":
            page.route("**/edit/", forbid_caching)
        page.goto(ROUND + "edit/")
        page.locator("summary").first.click()
        page.get_by_label("Remove this question").first.check()
        save.click()
        expect(page.locator("main")).to_contain_text("The draft is saved.")
        page.go_back()
        page.get_by_label("Title that annotators see").fill(caching)
        save.click()
        expect(page.locator("main")).to_contain_text("The draft is saved.")
        assert (asked(draft), draft.protocol.title) == (left, caching)
    page.unroute_all()

    page.get_by_role("button", name="Launch").click()
    expect(page.get_by_role("dialog")).to_contain_text("USD")
    page.get_by_role("button", name="Open the round").click()
    invite = page.get_by_role("button", name="Make personal links")
    invite.evaluate("button => { button.click(); setTimeout(() => button.click(), 15) }")
    links = page.locator("#links").input_value()
    page.reload()
    page.get_by_role("button", name="中文").click()
    page.get_by_role("button", name="复制").click()
    expect(page.get_by_role("button", name="已复制")).to_be_visible()
    assert links.count("/w/") == draft.participants.count() == 3
    page.evaluate("document.body.append(document.createElement('textarea'))")
    page.locator("body > textarea").press("Control+V")
    expect(page.locator("body > textarea")).to_have_value(links)
