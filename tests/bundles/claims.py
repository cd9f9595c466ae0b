"""Reads a write-up as a sceptic would: each sentence is a claim, checked against the stored rows.

It shares no code with the write-up, and a sentence that it does not know fails. So a new statement
needs a `@claim` here. Statistics are compared with the report, which has tests of its own.
"""

import json
import re
from collections import Counter, defaultdict
from decimal import Decimal
from itertools import groupby
from math import comb
from statistics import mean, median

import pytest

from annotation.recruiting.models import (
    Admission,
    Bonus,
    Campaign,
    GoldAnswer,
    Standing,
    Submission,
)
from annotation.rounds.models import (
    Assignment,
    Judgment,
    Member,
    Pairing,
    Prefill,
    SampledOutput,
    Task,
    Unit,
)
from metaphorum import __version__
from metaphorum.corpora.models import Item, Output

N, SPAN = r"(\d[\d,]*)", r"(\d+(?: to \d+)?)"
SOME = r"(?:Each annotator|Of the annotators, (\d+))"
CLAIMS = []


class Record:
    def __init__(self, round, report):
        self.round, self.report, self.protocol = round, report, round.protocol
        self.criteria = report["criteria"]
        # The criteria that a sentence is about, unless it names some.
        self.about = [n for n, c in self.criteria.items() if c["type"] != "text" and c["judgments"]]
        # Those for each category of spans, as in errors:penalty:Accuracy, are not written up.
        self.about = [name for name in self.about if not re.search(":(penalty|count):", name)]
        work = Assignment.objects.filter(task__round=round).order_by("answered_at", "id")
        self.work = list(work.select_related("task__unit", "annotator", "participant"))
        self.counted = self.in_state("counted")
        self.people = {each.annotator for each in self.counted}
        self.units = list(Unit.objects.filter(round=round, gold__isnull=True, withdrawn=False))
        self.texts = [unit for unit in self.units if unit.outputs is None]
        self.members = defaultdict(list)
        for member in Member.objects.filter(round=round, withdrawn=False):
            self.members[member.lineup_id].append(member.unit_id)
        self.units = [unit for unit in self.units if unit.outputs] or self.texts
        self.tasks = list(Task.objects.filter(unit__gold__isnull=True, round=round, retired=False))
        self.outputs = list(SampledOutput.objects.filter(round=round, withdrawn=False))
        self.items = {row.item_key for row in [*self.texts, *self.outputs]}
        self.judges = defaultdict(set)
        for each in self.counted:
            self.judges[each.task.unit_id].add(each.annotator)
        self.answers = defaultdict(lambda: defaultdict(list))
        self.judgments = Judgment.objects.filter(
            assignment__task__round=round, assignment__state="counted", current=True
        ).exclude(value=None)
        for question, unit, value in self.judgments.values_list(
            "question", "assignment__task__unit", "value"
        ):
            self.answers[question][unit].append(value)
        self.campaigns = list(Campaign.objects.filter(round=round))

    def in_state(self, state):
        return [each for each in self.work if each.state == state and each.revision]

    def taken(self, system):
        """By item, the ranks in the round and the ranks in the dataset."""
        ranks = defaultdict(list)
        for output in self.outputs:
            if output.system == system:
                ranks[output.item_key].append(output.rank)
        stored = Output.objects.filter(system__dataset=self.round.dataset, system__name=system)
        return {
            item: (sorted(own), sorted(o.rank for o in stored.filter(item__key=item)))
            for item, own in ranks.items()
        }

    def some(self, count):
        return int(count) if count else len(self.people)

    def tested(self):
        return [
            name
            for name, entry in self.criteria.items()
            if any(pair["p"] is not None for pair in entry["comparisons"])
        ]


def claim(pattern):
    def register(verify):
        CLAIMS.append((re.compile(f"(?:{pattern})(?: |$)"), verify))
        return verify

    return register


def check(text, record):
    while text:
        matches = ((pattern.match(text), verify) for pattern, verify in CLAIMS)
        found, verify = next((match for match in matches if match[0]), (None, None))
        assert found, f"No check knows this sentence: {text[:200]}"
        assert verify(record, *found.groups()), f"Not true: {found[0]}"
        text = text[found.end() :]


def number(text):
    return int(text.replace(",", "")) if text else 0


def span(counts):
    counts = list(counts)
    return str(min(counts)) if min(counts) == max(counts) else f"{min(counts)} to {max(counts)}"


def names(text):
    return re.split(", | and ", text)


@claim(r"\[TO FILL IN[^\]]*\]")
def _a_blank_claims_nothing(r):
    return True


# The questionnaire


def _said_to(r, prompt, option):
    """How many annotators whose work counts gave each answer."""
    (question,) = (each for each in r.protocol.questionnaire if each.prompt == prompt)
    replies = r.round.replies.filter(annotator__in=r.people).values_list("answers", flat=True)
    said = [answers[question.name] for answers in replies if answers.get(question.name)]
    return Counter(
        "preferred not to say"
        if value == "[prefer not to say]"
        else f"answered “{('yes' if option in json.loads(value) else 'no') if option else value}”"
        for value in said
    )


@claim(r"Of the annotators asked “(.*?)”(?: \(option “(.*?)”\))?, (.*?(?:”|to say|withheld))\.")
def _questionnaire_counts(r, prompt, option, parts):
    said, total = _said_to(r, prompt, option), 0
    for part in names(parts):
        bound, count, what = re.fullmatch(r"(at least )?(\d+) (.*)", part).groups()
        total += int(count)
        if what != "gave an answer that is withheld":
            assert int(count) >= 3 and (
                int(count) <= said[what] if bound else int(count) == said[what]
            )
    return total == said.total()


@claim(r"Answers are withheld where they could single out fewer than 3 people\.")
def _small_groups(r):
    return bool(r.protocol.questionnaire)


@claim(
    r"To take part, people had to answer “(.*?)” to “(.*?)”; (\d+) applicants? \w+ turned away\."
)
def _condition_of_entry(r, answer, prompt, refused):
    (question,) = (each for each in r.protocol.questionnaire if each.admit)
    assert (question.prompt, question.admit) == (prompt, [answer])
    assert _said_to(r, prompt, None) == {f"answered “{answer}”": len(r.people)}
    given = [reply.answers.get(question.name, answer) for reply in r.round.replies.all()]
    return int(refused) == len(given) - given.count(answer)


# The sample


@claim(
    rf"The study covers (?:{N} systems? \((.*?)\) on )?{N} items?"
    r"(?:, drawn at random from (\d+|a larger set) \(seed (\d+)\))?\."
)
def _scope(r, count, systems, items, pool, seed):
    stored = sum(is_eligible(item, r) for item in Item.objects.filter(dataset=r.round.dataset))
    assert set(names(systems) if systems else ()) == {output.system for output in r.outputs}
    assert number(count) == len({output.system for output in r.outputs})
    assert bool(pool) == (not r.round.imported and stored > len(r.items))
    assert pool in (None, str(stored)) and seed in (None, str(r.protocol.seed))
    return number(items) == len(r.items)


@claim(
    rf"(?:We took|The judgments are of) {SPAN} outputs? an item from each system, for {SPAN} of "
    r"the (\d+) items(, choosing by rank where there were more)?\."
)
def _outputs_in_short(r, sizes, items, total, by_rank):
    taken = [r.taken(system) for system in r.protocol.systems]
    pairs = [pair for each in taken for pair in each.values()]
    assert not by_rank or all(own == stored[: len(own)] for own, stored in pairs)
    assert bool(by_rank) == any(len(own) < len(stored) for own, stored in pairs)
    assert int(total) == len(r.items)
    return (sizes, items) == (span(len(own) for own, _ in pairs), span(map(len, taken)))


@claim(r"(We took|The judgments are of) (.*? (?:each item|items))\.")
def _outputs(r, verb, clauses):
    covered = []
    for clause in clauses.split(", and "):
        which, systems, items = re.fullmatch(r"(.*?) of (.*) for (each|\d+) .*", clause).groups()
        for system in r.protocol.systems if systems == "each system" else names(systems):
            covered.append(system)
            pairs = list(r.taken(system).values())
            assert len(pairs) == (len(r.items) if items == "each" else int(items))
            assert span(len(own) for own, _ in pairs) == (re.findall(SPAN, which) or ["1"])[0]
            is_all = all(own == stored for own, stored in pairs)
            if "top-ranked" in which:
                assert not is_all and all(own == stored[: len(own)] for own, stored in pairs)
            elif "random" in which:
                assert not is_all and r.protocol.pick_outputs == "random"
            else:
                assert r.round.imported or is_all
    return sorted(covered) == sorted(r.protocol.systems) and r.round.imported == ("We" not in verb)


@claim(r"The system (\S+) stands for the reference text of (?:each item|(\d+) of the \d+ items)\.")
def _references(r, name, items):
    own = [output for output in r.outputs if output.system == name]
    assert all(output.unit.output == output.unit.item.reference for output in own)
    return len(own) == (number(items) or len(r.items))


@claim(rf"(We left out|The sample includes) {N} outputs? that copied the input\.")
def _copies(r, verb, count):
    copies = [o for o in r.outputs if o.is_copy and (o.unit is None) == ("left out" in verb)]
    return len(copies) == number(count)


@claim(rf"Of the outputs, {N} (?:was|were) cut short by a length limit\.")
def _cut(r, count):
    return sum(bool(each.output and each.output.cut) for each in r.outputs) == number(count)


@claim(rf"We edited {N} outputs? \[TO FILL IN: how and why\]\.")
def _edited(r, count):
    return sum(bool(each.output and each.output.edited) for each in r.outputs) == number(count)


@claim(rf"We detokenised all texts alike, which changed {N} outputs?\.")
def _detokenised(r, count):
    shown = [each for each in r.outputs if each.unit]
    written = [each.output.text if each.output else each.unit.item.reference for each in shown]
    changed = sum(each.unit.output != text for each, text in zip(shown, written, strict=True))
    return r.protocol.detokenise and changed == number(count)


@claim(rf"Identical outputs for an item count as one text, which leaves {N} texts?\.")
def _shared(r, count):
    return len(r.texts) == number(count) < sum(bool(output.unit) for output in r.outputs)


def is_eligible(item, r):
    outputs = Output.objects.filter(item=item, system__name__in=r.protocol.systems)
    if r.outputs and not (outputs.exists() or (r.protocol.reference_system and item.reference)):
        return False
    return all(item.fields.get(name) in values for name, values in r.protocol.where.items())


@claim(r"Only items whose (.*?”) were eligible\.")
def _eligible(r, conditions):
    said = [re.fullmatch("(.*?) is “(.*)”", each) for each in conditions.split(" and whose ")]
    assert {each[1]: each[2].split("” or “") for each in said} == r.protocol.where
    return all(is_eligible(unit.item, r) for unit in r.units)


@claim(r"The (inputs|items|outputs) are in \w+ \((\S+)\)\.")
def _language(r, what, tag):
    assert (what == "items") == (not r.outputs)
    return tag == (r.protocol.input_language if what == "inputs" else r.protocol.language)


@claim(r"The page (showed|shows) (.*?)\.")
def _rendering(r, verb, drawn):
    formats = {"rendered Markdown": "markdown", "code": "code", "a conversation": "chat"}
    said = {what: formats[how] for what, how in (each.split(" as ") for each in names(drawn))}
    assert (verb == "showed") == bool(r.counted)
    assert said.get("inputs", said.get("items", "text")) == r.protocol.display.input
    return said.get("outputs", "text") == r.protocol.display.output


@claim(
    rf"We took {N} documents? whole, and a segment (was|is) shown with (the same system's output "
    r"for |only the inputs of )?the segments around it\."
)
def _surroundings(r, count, verb, of_system):
    field = r.protocol.document or "document"
    taken = {unit.item.fields[field] for unit in r.units if unit.version}
    written = Output.objects.filter(system__dataset=r.round.dataset)
    assert {o.item.key for o in written if o.item.fields.get(field) in taken} <= r.items
    for output in r.outputs:
        if output.unit and output.unit.version:
            own = dict(written.filter(system__name=output.system).values_list("item__key", "text"))
            assert all(text == own.get(key) for key, _, text in output.unit.version.segments)
    assert (verb == "was") == bool(r.counted) and bool(of_system) == bool(r.outputs)
    assert (of_system == "only the inputs of ") == bool(r.members)
    return number(count) == len(taken)


@claim(rf"Identical versions of a whole document count as one, which leaves {N} texts?\.")
def _shared_versions(r, count):
    return _shared(r, count) and any(unit.version for unit in r.units)


@claim(
    r"Documents came in one random order, the same for all annotators, with (their versions "
    r"shuffled and )?their segments in order(?: in all but (\d+) documents?)?\."
    r"(?: Of the tasks, (\d+) (?:was|were) done out of that order\.)?"
)
def _order_of_documents(r, several, broken, out_of_turn):
    places = defaultdict(list)
    for place, task in enumerate(sorted(r.tasks, key=lambda task: (task.position, task.pk))):
        screen = None if r.members else task.screen
        places[task.unit.version, screen].append((task.unit.item_id, place))
    parted = {
        version.name
        for (version, _screen), own in places.items()
        if version and (own != sorted(own) or own[-1][1] - own[0][1] >= len(own))
    }
    has_versions = not r.members and len(r.units) > len({unit.item_key for unit in r.units})
    assert bool(several) == has_versions
    return number(broken) == len(parted) and number(out_of_turn) == tasks_out_of_turn(r)


@claim(
    r"An annotator who worked on (a version of )?a document judged only part of it "
    rf"in {N} of {N} cases?\."
)
def _divided_documents(r, of_versions, partial, cases):
    asked, judged = defaultdict(set), defaultdict(set)
    for task in r.tasks:
        if task.quota:
            asked[task.unit.version_id].add(task.unit.item_id)
    for each in r.counted:
        if version := each.task.unit.version_id:
            judged[each.annotator, version].add(each.task.unit.item_id)
    assert bool(of_versions) == bool(r.outputs and not r.members)
    in_part = sum(items < asked[version] for (_who, version), items in judged.items())
    return (number(partial), number(cases)) == (in_part, len(judged))


# Annotators


@claim(r"No judgment (has been collected|counts)\.")
def _nothing(r, verb):
    return not r.counted and any(each.revision for each in r.work) == (verb == "counts")


@claim(
    rf"In all, {N} annotators? took part(?: (?:on|from) ([\d-]+)(?: to ([\d-]+))?)?, and {SPAN} "
    rf"judged each (?:text|item|line-up)(?: \({SPAN} for each question\))?"
    rf"(?:, apart from {N} of the {N} \S+ that nobody judged)?\."
)
def _turnout(r, count, first, last, each_text, each_question, unjudged, units):
    days = sorted(str(each.answered_at.date()) for each in r.counted if each.answered_at)
    assert [first, last or first] == (days[:1] + days[-1:] or [None, None])
    assert each_text == span(map(len, r.judges.values()))
    if each_question:
        for question in r.protocol.questions:
            assert span(len(r.answers[question.name][unit]) for unit in r.judges) == each_question
    assert number(unjudged) == len(r.units) - len(r.judges) and number(units) in (0, len(r.units))
    return number(count) == len(r.people)


@claim(rf"{SOME} (?:was|were) simulated by a program(?:, and none is a person)?\.")
def _simulated(r, count):
    return sum(person.simulated for person in r.people) == r.some(count)


@claim(r"The protocol asks for (up to )?(\d+) annotators? to judge each (?:text|item|line-up)\.")
def _planned(r, at_most, count):
    return int(count) == max(task.quota for task in r.tasks) and bool(at_most) == bool(
        r.protocol.adaptive
    )


@claim(
    rf"The round (was closed|is not closed yet,) with {N} of {N} planned tasks? done"
    rf"(?:, on {N} items?)?\."
)
def _progress(r, state, done, places, items):
    assert (state == "was closed") == (r.round.status == "closed")
    assert number(items) in (0, len({each.task.unit.item_key for each in r.counted}))
    return (number(done), number(places)) == (len(r.counted), sum(task.quota for task in r.tasks))


@claim(
    r"We recruited people (?:located in ([A-Z]{2}(?:(?:, | or )[A-Z]{2})*), )?"
    r"(?:fluent in (\w+), )?(?:with an approval rate of at least (\d+)%,? )?"
    r"(?:with at least (\d+) approved submissions?,? )?(?:filtered by (\S+) )?"
    r"through (Prolific|Amazon Mechanical Turk|an open link)\."
)
def _recruited(r, countries, language, rate, approved, further, channel):
    visits = [each.participant.visit for each in r.counted if hasattr(each.participant, "visit")]
    (campaign,) = {visit.posting.campaign for visit in visits}
    settings = campaign.settings
    assert re.findall("[A-Z]{2}", countries or "") == settings.get("countries", [])
    assert {None: [], "Chinese": ["zh"]}[language] == settings.get("languages", [])
    assert number(rate) == settings.get("min_approval_rate", 0)
    assert number(approved) == settings.get("min_approved", 0)
    assert (further or "") == settings.get("filters", "").partition("=")[0]
    return {"mturk": "mechanical"}.get(campaign.channel, campaign.channel) in channel.lower()


@claim(r"That was a sandbox or a simulation of the marketplace, with no real money\.")
def _sandbox(r):
    return all(campaign.simulated for campaign in r.campaigns)


@claim(r"We invited (\d+) annotators? by personal link\.")
def _invited(r, count):
    seats = {each.participant for each in r.counted if not each.annotator.simulated}
    return sum(not hasattr(seat, "visit") and not seat.annotator.user for seat in seats) == int(
        count
    )


@claim(r"Of the annotators, (\d+) had an account in the project\.")
def _members(r, count):
    return sum(bool(person.user) for person in r.people) == int(count)


@claim(
    r"Of the annotators, (\d+) w(?:as|ere) not blind: as project staff they could look up"
    r"( the systems' names and)? others' answers\."
)
def _insiders(r, count, systems):
    insiders = {each.annotator for each in r.counted if each.participant.unblinded}
    assert all(person.user for person in insiders) and bool(systems) == bool(r.outputs)
    return len(insiders) == int(count)


@claim(rf"{SOME} gave their consent on screen\.")
def _consent(r, count):
    admitted = Admission.objects.filter(participant__round=r.round)
    return len({each.participant.annotator for each in admitted} & r.people) == r.some(count)


@claim(r"There was no screening test\.")
def _unscreened(r):
    return not r.round.imported and not Standing.objects.exists()


@claim(
    r"Applicants were first tested on (\d+) gold items, and had to complete at least 8, keep their "
    r"mean error below 1 and make no error above 1; (\d+) of (\d+) passed\."
)
def _screened(r, items, passed, applied):
    tested = [each.passed for each in Admission.objects.exclude(tested_at=None)]
    answered = GoldAnswer.objects.filter(item__use="gold").values("item").distinct().count()
    return (answered, sum(tested), len(tested)) == (int(items), int(passed), int(applied))


@claim(r"Annotators came from a pool \(\[TO FILL IN: how its members were chosen\]\)\.")
def _pooled(r):
    members = {each.annotator for each in Standing.objects.filter(passed=True)}
    return r.people <= members and not Admission.objects.exclude(tested_at=None).exists()


@claim(r"A manager decided on (\d+) applicants?\.")
def _overruled(r, count):
    return Standing.objects.exclude(manager_reason="").count() == int(count)


@claim(r"Of the annotators, (\d+) took part without passing a screening test\.")
def _not_passed(r, count):
    passed = {standing.annotator for standing in Standing.objects.filter(passed=True)}
    return len(r.people - passed) == int(count)


@claim(r"We hid (\d+) gold items? among the tasks, and annotators did (\d+) such checks? in all\.")
def _hidden(r, items, checks):
    done = [each.task.unit_id for each in r.work if each.task.unit.gold and each.revision]
    return (len(set(done)), len(done)) == (int(items), int(checks))


@claim(r"The median task took ([\d.]+) seconds\.")
def _pace(r, seconds):
    taken = [e.seconds for e in r.counted if e.seconds is not None and not e.annotator.simulated]
    return float(seconds) == pytest.approx(median(taken), abs=0.051)


@claim(
    r"We paid ([\d.]+) USD a task( and (?:promised )?a top-up)?, which came to ([\d.]+) USD an "
    r"hour at the median pace\."
)
def _pay(r, each_task, top_up, hourly):
    paid = Submission.objects.filter(
        posting__campaign__purpose="rating", status="approved", match="complete"
    ).filter(visit__participant__answered__gt=0)
    cents = sum(each.amount_cents for each in paid)
    bonuses = Bonus.objects.filter(kind="top-up").exclude(state="cancelled")
    tasks = [e for e in r.counted if e.participant in {s.visit.participant for s in paid}]
    assert Decimal(each_task) * 100 * len(tasks) == cents and bool(top_up) == bonuses.exists()
    assert ("promised" in (top_up or "")) == bonuses.exclude(state="paid").exists()
    hours = median((s.visit.finished_at - s.visit.started_at).total_seconds() for s in paid) / 3600
    theirs = bonuses.filter(submission__annotator__in=paid.values("annotator"))
    earned = (cents + sum(bonus.amount_cents for bonus in theirs)) / 100 / len(paid)
    return float(hourly) == pytest.approx(earned / hours, abs=0.01)


@claim(rf"Pay also went to {N} unfinished submissions?\.")
def _unfinished_pay(r, count):
    return number(count) == r.round.ledger.filter(submission__match="unfinished").count()


@claim(rf"We rejected {N} submissions?\.")
def _rejected(r, count):
    return number(count) == Submission.objects.filter(status="rejected").count()


# What was shown and asked


@claim(
    r"(Annotators saw|Under the protocol, annotators see) one (text|item) at a time"
    r"(?:, (beside|without) its input(?: for (.*?) only)? and without the name of its system)?"
    r"(?:, with the item's (.*?))?\."
)
def _display(r, verb, what, beside, only, fields):
    assert not r.round.imported and ("saw" in verb) == bool(r.counted)
    assert (what == "text") == bool(beside) == bool(r.outputs)
    asked = [question.name for question in r.protocol.questions]
    with_input = [q.name for s in r.protocol.screens if any(q.show_input for q in s) for q in s]
    assert beside is None or with_input == (
        [] if beside == "without" else names(only) if only else asked
    )
    return set(names(fields) if fields else ()) == {name for u in r.units for name, _ in u.context}


@claim(
    r"Items came in one random order, the same for all annotators"
    r"(, with an item's (?:text|line-up)s shuffled and next to one another)?"
    r"(?: in all but (\d+) items?)?\."
    r"(?: Of the tasks, (\d+) (?:was|were) done out of that order\.)?"
)
def _order(r, together, scattered, out_of_turn):
    tasks = sorted(r.tasks, key=lambda task: (task.position, task.pk))
    runs = Counter(item for item, _ in groupby(task.unit.item_key for task in tasks))
    assert r.counted and not r.round.imported
    assert bool(together) == (len(r.units) > len(runs) and "" not in runs)
    assert not together or number(scattered) == sum(count > 1 for count in runs.values())
    return number(out_of_turn) == tasks_out_of_turn(r)


def tasks_out_of_turn(r):
    reached, late = Counter(), 0
    for each in r.counted:
        late += each.task.position < reached[each.participant]
        reached[each.participant] = max(reached[each.participant], each.task.position)
    return late


@claim(r"(We asked|The protocol asks|The judgments are) about (.*?\))\.")
def _questions(r, verb, asked):
    assert ("judgments" in verb) == r.round.imported and ("protocol" in verb) == (not r.counted)
    asked = re.sub(r"\((“.*?)\)", lambda labels: labels[1].replace(";", ","), asked)
    found = re.findall(r"(\S+) \((.*?)\)(?:, | and |$)", asked)
    for name, details in found:
        question, by_text = r.protocol.question(name), r.answers[name]
        instrument, *others = details.split("; ")
        assert _is_instrument(r, question, instrument), instrument
        for detail in others:
            if counts := re.fullmatch(rf"{SPAN} answers? each for {N} \S+", detail):
                sizes = [len(values) for values in by_text.values() if values]
                assert (counts[1], number(counts[2])) == (span(sizes), len(sizes))
            elif condition := re.fullmatch("only if the answer on (.*) was “(.*)”", detail):
                assert all(condition[2] in r.answers[condition[1]][unit] for unit in by_text)
            else:
                assert detail == ("optional" if not question.required else None)
    return [name for name, _ in found] == [question.name for question in r.protocol.questions]


def _is_of_spans(question, said):
    weights = re.findall(r"“([^“]*)” ([\d.]+)", said)
    special = [(name, n) for name, own in question.weights.items() for n in own.values()]
    assert sorted((name, float(n)) for name, n in weights) == sorted(
        [*question.severities.items(), *special]
    )
    categories = re.findall(r"“([^“]*)”(?! \d)", said)
    assert set(categories) == {name.split("/")[0] for name in question.categories}
    return ("omissions" in said) == question.omissions


def _is_instrument(r, question, said):
    values = {value for each in r.answers[question.name].values() for value in each}
    guessed = r.round.imported and not getattr(question, "ends_given", False)
    if said == "free text":
        return question.type == "text"
    if question.compares:
        start = {
            "preference": "choose one of two",
            "ranking": "rank",
            "best-worst": "choose one text",
        }
        return said.startswith(start[question.type])
    assert ("TO FILL IN" in said) == guessed
    if said.startswith("mark spans"):
        return _is_of_spans(question.single, said)
    if options := re.findall("“(.*?)”", said):
        assert ("one of “" in said) != question.multiple
        return options == question.options and (not guessed or set(options) == values)
    ends, numbers = [float(n) for n in re.findall(r"[\d.]+", said)], sorted(map(float, values))
    if guessed:
        return "a scale" not in said and {*ends} == {numbers[0], numbers[-1]}
    return ends == [question.min, question.max] and (r.round.imported or question.type in said)


@claim(r"Each question (?:was|is) a task of its own(?:, except that these shared one: (.*?))?\.")
def _screens(r, shared):
    asked = defaultdict(set)
    for judgment in Judgment.objects.filter(assignment__task__round=r.round):
        asked[judgment.assignment_id].add(judgment.question)
    groups = {frozenset(names(group)) for group in shared.split("; ")} if shared else set()
    assert len(r.tasks) > len(r.units)
    return {frozenset(each) for each in asked.values() if len(each) > 1} == groups


@claim(
    r"For (\d+) items? we stopped short of (\d+) annotators, as (?:(more votes could not have "
    r"changed the majority)|the label's estimated probability had reached ([\d.]+))\."
)
def _stopped(r, count, full, majority, confidence):
    (votes,) = r.answers.values()
    short = [Counter(values) for values in votes.values() if len(values) < int(full)]
    assert not majority or all(2 * max(each.values()) > int(full) for each in short)
    assert majority or float(confidence) == r.protocol.adaptive.confidence
    return len(short) == int(count) and int(full) == r.protocol.annotators_per_unit


@claim(
    r"We excluded (\d+) (?:further )?annotators?, with (\d+) completed tasks? \[TO FILL IN: why\]"
    r"(; the report also gives the results with those answers)?\."
)
def _excluded(r, count, tasks, both):
    excluded = {exclusion.annotator for exclusion in r.round.exclusions.all()}
    entries = r.criteria | r.report["preferences"]
    assert not both or any("with_excluded" in entry for entry in entries.values())
    assert not excluded & r.people
    return (len(excluded), len(r.in_state("excluded"))) == (int(count), int(tasks))


@claim(r"The results leave out (.*?)\.")
def _uncounted(r, kinds):
    states = {"free place": "surplus", "replaced": "relabelled", "withdrawn": "discarded"}
    states |= {"yet to confirm": "provisional"}
    said = {
        states[why]: int(count)
        for count, why in re.findall(rf"(\d+) completed .*?({'|'.join(states)})", kinds)
    }
    return said == {s: len(r.in_state(s)) for s in states.values() if r.in_state(s)}


@claim(r"After launch we (.*?) \[TO FILL IN: why\]\.")
def _amended(r, changes):
    words = {"guidelines": "guidelines", "items": "items", "system": "system"}
    words |= {"afresh": "relabel", "reopened": "reopen", "reinstated": "reinstate"}
    words = {"renamed": "rename"} | words
    words |= {"corrected": "correction", "outputs": "outputs"}
    said = {
        words[re.search("|".join(words), change)[0]]: int((re.findall(r"\d+", change) or [1])[0])
        for change in names(changes.replace("twice", "2 times"))
    }
    return said == Counter(amendment.kind for amendment in r.round.amendments.all())


@claim(r"We (set up|ran and analysed|analysed) the study with Metaphorum (\S+)\.")
def _software(r, verb, version):
    did = "analysed" if r.round.imported else "ran and analysed" if r.counted else "set up"
    return (verb, version) == (did, __version__)


# Analysis


@claim(r"Krippendorff's α was (.*?\))\.")
def _alpha(r, values):
    found = re.findall(r"(\S+) for (\S+) \((.*?)\)(?:, | and |$)", values.replace("−", "-"))
    for value, name, details in found:
        alpha = (r.criteria.get(name) or r.report["preferences"][name]["agreement"])["alpha"]
        if value == "undefined":
            assert alpha["value"] is None and details.lower() in alpha["reason"].lower()
        else:
            said = [float(n) for n in [value, *re.findall(r"-?\d\.\d+", details)]]
            assert said == pytest.approx([alpha["value"], *(alpha["ci"] or ())], abs=0.0051)
            assert details.startswith(alpha["level"])
    return found


@claim(
    r"As stopping early biases agreement, α comes from (\d+) items? drawn at random and never "
    r"stopped early\."
)
def _agreement_sample(r, count):
    drawn = [unit for unit in r.units if r.protocol.adaptive.gets_full_count(unit.key)]
    assert all(unit.tasks.get().quota == r.protocol.annotators_per_unit for unit in drawn)
    return sum(len(r.judges.get(unit.pk, ())) > 1 for unit in drawn) == int(count)


@claim(
    r"(?:A|For ([^.]*?), a) system's (?:(answers were counted)|score is the mean over its texts of "
    r"(?:their mean ratings|the share that answered “(.*?)”))\."
)
def _scores(r, only, counted, positive):
    for name in names(only) if only else r.about:
        question, _, option = name.partition(":")
        for system, stated in r.criteria[name]["systems"].items():
            units = {output.unit_id for output in r.outputs if output.system == system}
            texts = [
                values for unit, values in r.answers[question].items() if unit in units and values
            ]
            if counted:
                given = Counter(value for values in texts for value in values)
                assert stated["mean"] is None and +Counter(stated["distribution"]) == given
                continue
            if option in ("penalty", "count", "any") and question in r.report["spans"]:
                texts = [[_of_spans(r, question, option, v) for v in values] for values in texts]
                assert stated["mean"] == pytest.approx(mean(map(mean, texts)))
                continue
            scores = [
                [
                    f'"{option}"' in v if option else v == positive if positive else float(v)
                    for v in values
                ]
                for values in texts
            ]
            assert stated["mean"] == pytest.approx(mean(map(mean, scores)))
    return True


def _of_spans(r, name, figure, value):
    spans, question = [[*span, "", ""] for span in json.loads(value)], r.protocol.question(name)
    if figure != "penalty":
        return len(spans) if figure == "count" else int(bool(spans))
    return sum((question.severities | question.weights.get(s[2], {}))[s[3]] for s in spans)


@claim(
    r"(\S+):(?:(penalty) is the sum of the weights of a text's spans, and \1:count is their number|"
    r"count is the number of spans in a text, and \1:any is 1 if there is any)\."
)
def _span_measures(r, name, penalty):
    return bool(r.protocol.question(name).single.severities) == bool(penalty)


@claim(
    rf"With each character of {N} texts? as a unit, marked or not, α for (\S+) was (.*?) and "
    r"pairwise F1 (\S+(?: \(.*?\))?)\."
)
def _span_agreement(r, count, name, *figures):
    entry = r.report["spans"][name]
    for key, said in zip(("character_alpha", "character_f1"), figures, strict=True):
        numbers = [float(n) for n in re.findall(r"-?\d\.\d+", said.replace("−", "-"))]
        assert numbers == pytest.approx([entry[key], *(entry[f"{key}_ci"] or ())], abs=0.0051)
    return number(count) == sum(len(values) > 1 for values in r.answers[name].values())


@claim(r"For the spans themselves, nominal α and pairwise F1 by character\.")
def _span_method(r):
    return any(name.split(":")[0] in r.report["spans"] for name in r.about)


@claim(
    rf"For (\S+), spans were pre-filled from (.*?) on {N} texts?(?:; annotators kept {N}, changed "
    rf"{N}, removed {N} and added {N}, so they did not mark independently)?\."
)
def _prefilled(r, name, sources, texts, *fates):
    kept, changed, removed, added = map(number, fates)
    stored = {row.digest: row for row in r.round.prefills.filter(question=name)}
    pairs = [
        (json.loads(row.value), json.loads(value))
        for unit in r.units
        if (row := stored.get(Prefill.digest_of(unit.stimulus)))
        for value in r.answers[name].get(unit.pk, ())
    ]
    assert kept + changed + removed == sum(len(before) for before, _ in pairs)
    assert kept + changed + added == sum(len(after) for _, after in pairs)
    assert kept == sum(span[:4] in before for before, after in pairs for span in after)
    return (names(sources), number(texts)) == (
        sorted({p.source for p in stored.values()}),
        len(stored),
    )


@claim(r"Labels come from (majority vote|the Dawid-Skene model)(?:, which left (\d+) ties?)?\.")
def _labels(r, method, ties):
    if method != "majority vote":
        return r.protocol.adaptive.rule == "weighted"
    votes = [Counter(values) for name in r.about for values in r.answers[name].values() if values]
    return sum([*each.values()].count(max(each.values())) > 1 for each in votes) == number(ties)


@claim(r"A manager set (\d+) labels?\.")
def _overrides(r, count):
    return r.round.overrides.filter(current=True, question__in=r.about).count() == int(count)


@claim(
    r"(?:We|For ([^.]*?), we) compared systems with a two-sided t-test whose standard error treats "
    r"both (?:items|the (\d+) documents) and annotators as random samples(, with Holm's correction "
    r"over each criterion's pairs)?, and give Cohen's d as the effect size\."
    r"(?: The test was undefined for (\d+) of (\d+) comparisons\.)?"
)
def _tests(r, only, documents, holm, undefined, total):
    assert number(documents) == (len(found) if len(found := _judged_documents(r)) > 1 else 0)
    pairs = [pair for name in r.about for pair in r.criteria[name]["comparisons"]]
    tested = [pair for pair in pairs if pair["p"] is not None]
    assert (names(only) if only else r.about) == [name for name in r.tested() if name in r.about]
    assert holm or all(pair["p_holm"] == pair["p"] for pair in tested)
    return number(undefined) == len(pairs) - len(tested) and number(total) in (0, len(pairs))


def _judged_documents(r):
    judged = Item.objects.filter(pk__in={each.task.unit.item_id for each in r.counted})
    return {item.fields.get(r.protocol.document or "document") for item in judged} - {None}


@claim(r"All judged items come from one document\.")
def _one_document(r):
    return len(_judged_documents(r)) == 1


@claim(
    r"As planned judgments are missing, a difference counts only if it crosses a sequential .*?\."
)
def _sequential(r):
    pairs = [pair for name in r.about for pair in r.criteria[name]["comparisons"]]
    assert all("interim" in pair for pair in pairs)
    return len(r.counted) < sum(task.quota for task in r.tasks)


@claim(
    r"As items were added when results could be seen, we multiplied each p by (\d+) before "
    r"judging a difference\."
)
def _additions(r, factor):
    added = [each.created_at for each in r.round.amendments.all() if each.kind == "items"]
    seen = {sum(bool(e.answered_at and e.answered_at < at) for e in r.work) for at in added} - {0}
    return int(factor) == (len(seen) + 1) ** 2


@claim(r"Agreement and tests were computed a little earlier, with (\d+) tasks? done\.")
def _earlier(r, done):
    return int(done) == r.report["interim"]["done"] != len(r.counted)


@claim(r"(?:Lower|For ([^.]*?), lower) is better\.")
def _direction(r, only):
    lower = [name for name in r.about if r.protocol.criteria[name].lower_is_better]
    return lower == (names(only) if only else r.about)


@claim(r"The answers did not allow a test of any difference between systems\.")
def _untested(r):
    return not set(r.tested()) & set(r.about)


@claim(r"The primary comparisons?, fixed before launch and [^,]*, (?:was|were) (.*?)\.")
def _primary(r, pairs):
    return [tuple(pair.split(" against ")) for pair in names(pairs)] == r.protocol.planned_pairs


# Only in the datasheet


@claim(
    r"Answers were given under (\d+) versions? of written guidelines\.|"
    r"There were no written guidelines\."
)
def _guidelines(r, versions):
    used = {judgment.guidelines_version for judgment in r.judgments}
    return sum(bool(g.text) and g.version in used for g in r.round.guidelines.all()) == number(
        versions
    )


@claim(rf"{SOME} opened them\.")
def _readers(r, count):
    seats = r.round.participants.filter(guidelines_seen__gt=0)
    return len({seat.annotator for seat in seats} & r.people) == r.some(count)


@claim(rf"{SOME} practised on (\d+) items?, with feedback\.")
def _practice(r, count, items):
    done = GoldAnswer.objects.filter(item__use="practice")
    people = {each.admission.participant.annotator for each in done} & r.people
    return (len(people), len({each.item for each in done})) == (r.some(count), int(items))


@claim(r"On record: (.*?)\.")
def _kinds_of_checks(r, kinds):
    happened = {
        "a screening test": Admission.objects.exclude(tested_at=None).exists(),
        "hidden gold items": r.in_state("checked"),
        "exclusion of annotators": r.round.exclusions.exists(),
        "discarding of some work": r.in_state("discarded"),
    }
    return names(kinds) == [kind for kind in happened if happened[kind]]


@claim(r"In Metaphorum's web forms\.|(A program gave all answers)\.")
def _medium(r, program):
    only_programs = bool(r.people) and all(person.simulated for person in r.people)
    return not r.round.imported and bool(program) == only_programs


@claim(r"The form lets annotators flag any text, with a note\.")
def _flags(r):
    return not r.round.imported


@claim(
    r"Annotators are free to stop and come back; a task left for (\d+) minutes can go to another\."
)
def _lease(r, minutes):
    return not r.round.imported and int(minutes) == r.protocol.lease_minutes


@claim(r"On a marketplace, each bundle of tasks had a time limit\.")
def _time_limit(r):
    return any(campaign.channel != "link" for campaign in r.campaigns)


@claim(r"A place of their own choice\.")
def _remote(r):
    return r.campaigns and all(hasattr(each.participant, "visit") for each in r.counted)


@claim(r"N/A: the round is about items, and has no systems\.")
def _no_systems(r):
    return not r.outputs


@claim(r"Krippendorff's α at the (\w+) level\.")
def _level(r, level):
    levels = {r.criteria[name]["alpha"]["level"] for name in r.about}
    return (levels or {"nominal" for _votes in r.report["preferences"]}) == {level}


@claim(rf"{N} items?\.|((?:\S+: [\d,]+(?:; )?)+)\.")
def _evaluated(r, items, systems):
    texts = {text for unit in r.judges for text in r.members.get(unit, [unit])}
    if not systems:
        return not r.outputs and number(items) == len(texts)
    judged = Counter(output.system for output in r.outputs if output.unit_id in texts)
    return +Counter({s: number(n) for s, n in re.findall(rf"(\S+): {N}", systems)}) == judged


# Line-ups


@claim(
    rf"Annotators saw a line-up of {SPAN} (text|item)s at a time"
    r"(, beside its input and without the name of any system)?\."
)
def _lineup_display(r, sizes, what, beside):
    assert (what == "text") == bool(beside) == bool(r.outputs)
    return sizes == span(len(unit.outputs) for unit in r.units) and not r.round.imported


@claim(rf"There (?:was|were) {N} line-ups?(?:, in which {N} of the {N} pairs of systems met)?\.")
def _lineups(r, count, met, pairs):
    systems = len({output.system for output in r.outputs})
    found = {frozenset((p.system_a, p.system_b)) for p in Pairing.objects.filter(round=r.round)}
    assert not met or (number(met), number(pairs)) == (len(found), systems * (systems - 1) // 2)
    return number(count) == len(r.members)


@claim(r"The order of a line-up's texts was drawn at random and rotated between annotators\.")
def _rotated(r):
    turns = Counter((each.task_id, each.turn) for each in r.counted)
    return not r.round.imported and set(turns.values()) == {1}


@claim(rf"An adaptive design left out {N} line-ups? between systems whose .*? beyond doubt\.")
def _spared(r, count):
    return r.protocol.lineup.adaptive and number(count) == sum(not t.quota for t in r.tasks)


@claim(
    rf"For (\S+) we fitted Bradley-Terry strengths to {N} pairwise votes?, counting a tie as half "
    rf"a win each way(?:, with {N} ties? between identical outputs)?(; lower is better)?\."
)
def _strengths(r, name, votes, unpaid, lower):
    question = r.protocol.question(name)
    # Best and worst order every pair but those in between.
    pairs = (lambda n: 2 * n - 3) if question.type == "best-worst" else (lambda n: comb(n, 2))
    given = sum(len(own) * pairs(len(r.members[unit])) for unit, own in r.answers[name].items())
    if question.type == "preference":
        # An answer is a vote for each pair of systems that wrote its two texts.
        meets = Counter(Pairing.objects.filter(round=r.round).values_list("lineup", flat=True))
        given = sum(len(own) * meets[unit] for unit, own in r.answers[name].items())
    assert bool(lower) == question.lower_is_better
    assert number(unpaid) == r.report["preferences"][name]["unpaid_ties"]
    return number(votes) == given + number(unpaid)


@claim(
    r"For (\S+) we compared strengths by two-sided t-tests with sandwich errors clustered by "
    r"(items|documents)( and annotators)?"
    r"(, with Holm's correction)?(?:, for (\d+) of the \d+ pairs)?"
    r"(, and with a sequential boundary, as planned votes are missing)?\."
)
def _strength_tests(r, name, cluster, by_annotators, holm, some, interim):
    pairs = r.report["preferences"][name]["comparisons"]
    tested = sum(pair["p"] is not None for pair in pairs)
    assert bool(interim) == bool(r.report["interim"])
    assert (cluster == "documents") == (len(_judged_documents(r)) > 1)
    assert bool(by_annotators) == (len(r.people) > 1)
    return bool(holm) == (tested > 1) and (number(some) or len(pairs)) == tested


@claim(r"The votes on (\S+) did not allow a test of any difference\.")
def _no_strength_tests(r, name):
    return all(pair["p"] is None for pair in r.report["preferences"][name]["comparisons"])


@claim(r"The effect on (\S+), in log odds, was (.*?\))\.")
def _effects(r, name, said):
    effects = [own for own in r.report["preferences"][name]["effects"].values() if own.get("ci")]
    numbers = list(map(float, re.findall(r"-?\d+\.\d+", said.replace("−", "-"))))
    return numbers == pytest.approx(
        [n for e in effects for n in (e["value"], *e["ci"])], abs=0.0051
    )


@claim(
    r"For (\S+), a text's score is the share of its appearances as best less that as worst, from "
    rf"{N} answers?(?:; split-half reliability was r = (\S+))?\."
)
def _best_worst(r, name, answers, reliability):
    pearson = r.report["best_worst"][name]["split_half"]["pearson"]
    assert (reliability and float(reliability)) == (pearson and pytest.approx(pearson, abs=0.0051))
    return number(answers) == sum(map(len, r.answers[name].values()))


def check_sheet(tables, record):
    """Power is checked apart, against the test's own standard error."""
    everything = record.about
    for table in tables:
        answers = {number: answer for number, _subject, answer in table.rows}
        if table.title.startswith("Criterion: "):
            question = record.protocol.question(table.title.removeprefix("Criterion: "))
            record.about = [name for name in everything if name.split(":")[0] == question.name]
            _check_question(record, question, answers)
        for row, answer in answers.items():
            if answer == "N/A":
                assert row in ("3.3.8", *NOT_FOR_PROGRAMS)
                assert row == "3.3.8" or all(person.simulated for person in record.people)
            elif not row.startswith("3.1.3"):
                check(answer, record)
        record.about = everything


NOT_FOR_PROGRAMS = ("3.2.2.1", "3.2.2.2", "3.2.2.3", "3.2.2.4", "3.2.3", "3.2.4", "3.2.5")


def _check_question(r, question, answers):
    """Takes out the answers that are no sentences."""
    described = {row: answers.pop(row) for row in ("4.2.2", *(f"4.3.{n}" for n in range(2, 9)))}
    values = described.pop("4.3.6" if question.type == "text" else "4.3.4")
    assert _is_instrument(r, question, values[0].lower() + values[1:-1])
    repeats = {answers.pop("4.3.12.1"), answers.pop("4.3.12.2")}
    if question.compares:
        assert (described["4.3.7"], described["4.2.2"]) == (question.prompt, "Relative")
        if not r.outputs:
            untested = [answers.pop(row) for row in ("4.3.10", "4.3.11.1", "4.3.11.2")]
            assert untested == ["None.", "Not assessed.", "Not assessed."]
        return
    for row, exists in (
        ("4.3.9", r.about),
        ("4.3.10", any(r.criteria[name]["comparisons"] for name in r.about)),
        ("4.3.11.1", r.about),
        ("4.3.11.2", r.about),
    ):
        if not exists:
            assert answers.pop(row) in ("None.", "Not assessed.")
    if r.round.imported:
        assert {*described.values(), *repeats} <= {"[TO FILL IN]", "N/A"}
        return
    size, control = {
        "scale": (len(question.points()), "Multiple-choice options"),
        "choice": (len(question.points()), "Multiple-choice options"),
        "slider": (201, "Slider"),
        "text": ("N/A", "N/A"),
        "spans": ("N/A", "Highlighting in the text"),
    }[question.type]
    if getattr(question, "multiple", False):
        size, control = 2**size, "Check-boxes"
    assert (described["4.3.3"], described["4.3.5"]) == (str(size), control)
    assert (described["4.3.7"], described["4.2.2"]) == (question.prompt, "Absolute")
    assert repeats == {"Not assessed."}


def _judged(r):
    entries = r.criteria | r.report["best_worst"] | r.report["preferences"]
    return {name: entry["judges"] for name, entry in entries.items() if "judges" in entry}


@claim(
    rf"The model judge (\S+?)(?: \((\S+)\))?(, which was run elsewhere,)? gave verdicts on {N} "
    rf"items?(?:; {N} answers? of its own could not be used)?\."
)
def _judge(r, name, model, imported, items, faults):
    judge = r.round.judges.get(name=name, published=True)
    assert (bool(imported), model) == (judge.imported, None if imported else judge.recipe["model"])
    assert number(faults) == judge.verdicts.filter(value=None).count()
    answered = judge.subjects.filter(verdicts__value__isnull=False)
    keys = {entrant[0] for subject in answered for entrant in subject.entrants}
    keys |= {subject.item_key for subject in judge.subjects.filter(verdicts=None)}
    return number(items) == len(keys)


@claim(r"No verdict enters a human figure\.")
def _verdicts_apart(r):
    counts = {name: sum(map(len, r.answers[name].values())) for name in r.about}
    return all(r.criteria[name]["judgments"] == n for name, n in counts.items() if n)


@claim(
    r"On (\S+), α between (\S+) and an annotator was (\S+?)(?:, against (\S+) among annotators)?\."
)
def _judge_alpha(r, name, judge, own, people):
    found = _judged(r)[name][judge]["agreement"]
    said = [each and float(each.replace("−", "-")) for each in (own, people)]
    return said == pytest.approx(
        [found[s]["alpha"]["value"] for s in ("judge", "people")], abs=0.0051
    )


@claim(
    r"The judge (\S+) (passed|failed) the alternative annotator test \(Calderon et al\. 2025; ε = "
    r"(\S+), all criteria together, (\d+) annotators?\), with a winning rate of (\S+) and an "
    r"advantage probability of (\S+)\."
)
def _alt_test(r, judge, outcome, epsilon, people, rate, advantage):
    test = r.report["judges"][judge]["alt_test"]
    assert (outcome == "passed") == (test["winning_rate"] >= 0.5)
    assert float(epsilon) == r.report["options"]["epsilon"]
    assert int(people) == test["annotators"] <= len(r.people)
    found = [test["winning_rate"], test["advantage_probability"]]
    return [float(rate), float(advantage)] == pytest.approx(found, abs=0.0051)


@claim(
    r"For ([^.]*?) we also give estimates that add the verdicts on unrated items by "
    r"prediction-powered inference \(PPI\+\+\); they need the rated items to be a random sample, "
    r"which (they were|is not known)\."
)
def _corrected(r, criteria, known):
    judged = set(r.round.judges.filter(published=True).values_list("subjects__item_key", flat=True))
    assert judged - r.items
    assert known == "is not known" or (r.protocol.sample_items and not r.round.imported)
    return all(any("saved" in own for own in _judged(r)[n].values()) for n in names(criteria))
