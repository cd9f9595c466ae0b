"""What the pages tell a manager after exclusions, flags and overrides, and about bad settings."""

import re

import pytest
from django.conf import settings
from django.utils.html import strip_tags

from annotation.protocol.templatetags.stimuli import excerpt
from annotation.rounds.exclusions import exclude_annotator, reinstate_annotator
from annotation.rounds.labels import override_label
from annotation.rounds.models import Flag, Override, Unit
from annotation.rounds.people import invite, revoke_links
from annotation.rounds.progress import active_count, annotators_needed, round_status
from annotation.rounds.training_sets import Selection, publish_training_set, remarks_on
from metaphorum.corpora.models import Item
from metaphorum.errors import InputError
from tests.engine.driving import people


def words(response):
    return " ".join(strip_tags(response.content.decode()).split())


def unit_of(round, text):
    return next(unit for unit in Unit.objects.of(round) if unit.stimulus.text == text)


def flag(round, text):
    Flag.objects.create(unit=unit_of(round, text), participant=round.participants.first())


def override(round, text, value):
    [question] = round.protocol.choice_labels
    override_label(round=round, unit_key=unit_of(round, text).key, question=question, value=value)


def test_an_exclusion_shows_in_the_protocol_and_asks_for_another_person(
    labelled, manager, client_of
):
    round, client = labelled({"One.": "mml", "Two.": "lll"}), client_of(manager)
    url, name = round.get_absolute_url(), round.participants.first().annotator.pseudonym
    assert (annotators_needed(round), active_count(round)) == (0, 3)

    exclude_annotator(round=round, pseudonym=name, reason="Answered at random.")
    assert (active_count(round), round_status(round)["annotators"]) == (2, 2)
    assert "needed: at least 1. Invite annotators" in words(client.get(url))
    protocol = words(client.get(f"{url}protocol/"))
    assert f"{name}Answered at random." in protocol
    assert "stands as it was launched" not in protocol

    [newcomer] = invite(round=round, count=1)
    assert "needed: at least" not in words(client.get(url))
    revoke_links(round=round, pseudonym=newcomer)
    assert annotators_needed(round) == 1
    reinstate_annotator(round=round, pseudonym=name, reason="A mistake.")
    assert annotators_needed(round) == 0


def test_the_limit_on_tasks_and_skips_count_towards_the_people_needed(make_round):
    round = make_round(6, annotators_per_unit=2, max_tasks_per_annotator=3)
    ann, _bob = people(round, 2)
    assert annotators_needed(round) == 2
    ann.work()
    assert annotators_needed(round) == 2
    people(round, 2)
    assert annotators_needed(round) == 0

    round = make_round(2, name="skips", annotators_per_unit=2)
    ann, _bob = people(round, 2)
    assert annotators_needed(round) == 0
    ann.send(ann.look(), action="skip")
    assert annotators_needed(round) == 1


def test_a_flags_card_has_the_votes_and_takes_a_label_with_its_reason(labelled, manager, client_of):
    round, client = labelled({"Odd.": "mll", "Unread.": "---"}), client_of(manager)
    url = f"{round.get_absolute_url()}review/?show=flags"
    flag(round, "Unread.")
    assert "Metaphor (votes: 0)" in words(client.get(url))
    flag(round, "Odd.")
    assert re.search(r"Metaphor \(votes: 1\)[^(]*Literal \(votes: 2\)", words(client.get(url)))

    [question] = round.protocol.choice_labels
    chosen = {"unit": unit_of(round, "Odd.").key, "question": question, "value": "metaphor"}
    page = client.post(url, chosen | {"reason": "A dead metaphor."}, follow=True)
    assert Override.objects.get(current=True).reason == "A dead metaphor."
    assert 'value="A dead metaphor."' in page.content.decode()


def test_a_training_set_keeps_and_marks_overrides_and_says_what_it_left_out(labelled):
    votes = {"Settled.": "lll", "Open.": "lll", "Plain.": "lll", "Short.": "ll-"}
    round = labelled(votes | {"Twin.": "lll", "twin": "lll"})
    for text in ("Settled.", "Open."):
        flag(round, text)
    with pytest.raises(InputError, match=r"Only the label “literal”.*flagged.*\(2\)"):
        publish_training_set(round=round, name="even", selection=Selection(balanced=True))
    lone = publish_training_set(round=round, name="lone", selection=Selection())
    assert remarks_on(lone)[-1] == "No item has these labels: “metaphor”."

    for text in ("Settled.", "twin"):
        override(round, text, "metaphor")
    made = publish_training_set(round=round, name="set", selection=Selection())
    items = Item.objects.filter(dataset=made[0])
    assert {item.text: (item.label, item.fields["overridden"]) for item in items} == {
        "Settled.": ("metaphor", "true"),
        "twin": ("metaphor", "true"),
        "Plain.": ("literal", "false"),
    }
    assert remarks_on(made) == [
        "Labels set by a manager, marked in the field “overridden”: 2.",
        "Units left out: short of answers (1), flagged and not dealt with (1), "
        "repeating another text (1).",
    ]
    with pytest.raises(InputError, match="at least 2 items"):
        publish_training_set(round=round, name="one", selection=Selection(balanced=True, size=1))


def test_an_annotators_history_shows_markdown_as_its_words(make_round):
    text = "# Steps\n\n1. **Boil** [it](http://a.example)\n2. Run `a*b*c` <i>"
    round = make_round([text], preset="cmc-labelling", display={"input": "markdown"})
    shown = excerpt(unit_of(round, text).stimulus, round.protocol)
    assert strip_tags(shown) == "Steps Boil it Run a*b*c &lt;i&gt;"


def test_a_drafts_page_refuses_in_chinese_and_by_the_fields_labels(make_round, manager, sign_in):
    round, page = make_round(2, ["a", "b"], preset="nominal-1-5", launch=False), sign_in(manager)
    page.goto(round.get_absolute_url())
    page.context.add_cookies(
        [{"name": settings.LANGUAGE_COOKIE_NAME, "value": "zh-hans", "url": page.url}]
    )
    page.goto(f"{round.get_absolute_url()}edit/")
    page.locator("details").evaluate_all("all => all.forEach(each => each.open = true)")
    field = page.locator("[name$='-1-ask_if']")
    label = page.locator(f"label[for={field.get_attribute('id')}]").inner_text()
    name = page.locator("[name$='-1-name']").input_value()
    field.fill("fluency")
    field.press("Enter")
    refusal = page.get_by_role("alert").inner_text()
    assert f"“{label}”" in refusal
    assert not re.search("[A-Za-z]", refusal.replace(name, "")), refusal
