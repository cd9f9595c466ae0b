"""What annotators marked, by category and severity, and how far they marked the same."""

from dataclasses import replace

from annotation.reports import cells
from annotation.reports.document import Block, Cell, Paragraph, Section, Table
from annotation.reports.sections.selecting import is_best, ranked
from annotation.reports.wording import in_words, listed, sentences
from annotation.stats.estimate import Json
from metaphorum.tables.marks import LEVELS
from metaphorum.wording import gettext as _

_CATEGORIES_NAMED = 3


def span_preface(report: Json) -> Section | None:
    """What a reader must know before the table of means."""
    blocks: list[Block] = []
    for name, entry in report["spans"].items():
        if entry["prefilled"]:
            blocks.append(Paragraph(_prefilling(name, entry["prefilled"]), warning=True))
        if entry["judgments"]:
            blocks.append(Paragraph(_measures(entry)))
        if entry["character_f1"] is not None:
            blocks.append(Paragraph(f"{name}: {_agreement(entry)}"))
        if (
            len(entry["systems"]) > 1
            and not report["criteria"][entry["criteria"][0]]["has_direction"]
        ):
            order = _("%(question)s: the system with the most spans comes first.")
            advice = _(
                "If they are faults, say that lower is better, under “Options” or with "
                "--lower-is-better."
            )
            said = [order % {"question": name}, "" if report.get("is_shared") else advice]
            blocks.append(Paragraph(sentences(said), warning=True))
    return Section("results", _("Results"), blocks) if blocks else None


def spans_section(report: Json) -> Section | None:
    blocks: list[Block] = []
    for name, entry in report["spans"].items():
        if not entry["judgments"]:
            continue
        blocks += [Paragraph(_marked(name, entry)), Paragraph(_agreement(entry))]
        systems = ranked(report["criteria"][entry["criteria"][0]])
        if systems:
            blocks.append(_systems(name, entry, systems))
        if systems and entry["category_criteria"] and entry["spans"]:
            blocks.append(_category_means(name, entry, report["criteria"], systems))
        if entry["spans"]:
            blocks.append(_categories(name, entry))
        if systems and any(LEVELS in category for category in entry["categories"]):
            blocks.append(_subcategories(name, entry, systems))
    return Section("spans", _("Spans"), blocks) if blocks else None


def markers_section(report: Json) -> Section | None:
    blocks = [_annotators(name, e) for name, e in report["spans"].items() if e["judgments"]]
    return Section("annotators", _("Annotators"), blocks) if blocks else None


def _numbers(entry: Json) -> dict[str, str]:
    return {key: f"{value:,}" for key, value in entry.items() if isinstance(value, int)}


def _prefilling(name: str, record: Json) -> str:
    source = _("%(question)s: spans were pre-filled from %(sources)s, on %(texts)s of the texts.")
    fates = _(
        "Annotators kept %(kept)s, changed %(changed)s, removed %(removed)s and added %(added)s, "
        "and left %(untouched)s of %(answers)s answers as they found them. All began with the "
        "same spans, so they may agree more than they would alone, and the results may lean "
        "towards that source."
    )
    said = _numbers(record) | {"question": name, "sources": listed(record["sources"])}
    return sentences([source % said, fates % said if record["answers"] else ""])


def _measures(entry: Json) -> str:
    first, second = map(in_words, entry["criteria"])
    said = {"first": first, "second": second}
    if not entry["severities"]:
        return (
            _("%(first)s is the number of spans in a text, and %(second)s is 1 if there is any.")
            % said
        )
    weights = [f"{name} {own['weight']:g}" for name, own in entry["severities"].items()]
    weights += [
        f"{severity} {category} {weight:g}"
        for category, own in sorted(entry["weights"].items())
        for severity, weight in sorted(own.items())
    ]
    return _(
        "%(first)s adds up the weights of a text’s spans: %(weights)s. %(second)s is their number."
    ) % (said | {"weights": listed(weights)})


def _marked(name: str, entry: Json) -> str:
    said = _numbers(entry) | {"question": name}
    parts = [
        _(
            "%(question)s: of %(judgments)s answers, %(nothing_marked)s found nothing to mark. "
            "Spans marked: %(spans)s."
        )
        % said
    ]
    if entry["omissions"]:
        parts.append(
            _("Of those, omissions or others with no place in the text: %(omissions)s.") % said
        )
    key = "penalty" if entry["severities"] else "spans"
    main = {n: own[key] for n, own in entry["categories"].items() if LEVELS not in n and own[key]}
    if len(main) > 1:
        largest = listed(
            f"{_category(each)} ({main[each] / sum(main.values()):.0%})"
            for each in sorted(main, key=lambda each: -main[each])[:_CATEGORIES_NAMED]
        )
        opening = (
            _("The largest parts of the penalty: %(categories)s.")
            if entry["severities"]
            else _("The commonest categories: %(categories)s.")
        )
        parts.append(opening % {"categories": largest})
    return sentences(parts)


def _agreement(entry: Json) -> str:
    if entry["character_f1"] is None:
        return _("Agreement by character is undefined. %(reason)s") % {"reason": _(entry["reason"])}
    alpha, f1 = (cell.text for cell in _coefficients(entry))
    found = _(
        "Where one annotator marked a character, another marked it too %(share)s of the time: F1 "
        "is %(f1)s. Allowing for chance, α by character is %(alpha)s."
    ) % {"share": f"{entry['character_f1']:.0%}", "f1": f1, "alpha": alpha}
    basis = _(
        "That is on the texts that two or more judged, %(compared_units)s in all, also those in "
        "which nothing was marked."
    ) % _numbers(entry)
    return sentences([found, basis, _(entry["reason"]) if "reason" in entry else ""])


def _coefficients(entry: Json) -> list[Cell]:
    keys = ("character_alpha", "character_f1")
    return [cells.estimate(entry[key], entry[f"{key}_ci"]) for key in keys]


def _category(name: str) -> str:
    return name or _("(blank)")


def _categories(name: str, entry: Json) -> Table:
    is_compared = entry["character_f1"] is not None
    parts = {_category(each): own for each, own in entry["categories"].items()}
    rows: list[list[Cell | str]] = [
        [
            label,
            cells.count(own["spans"]),
            cells.percent(own["spans"] / entry["spans"]),
            *(_coefficients(own) if is_compared else ()),
        ]
        for label, own in [(_("All spans"), entry), *parts.items()]
    ]
    header, note = [_("Category"), _("Spans"), _("Share")], []
    if any(LEVELS in each for each in parts):
        note.append(_("A main category includes its subcategories."))
    if is_compared:
        header += [_("α by character"), _("F1 by character")]
        intervals = {
            # xgettext:no-python-format
            "documents": _("The 95% intervals are for other documents and these annotators."),
            # xgettext:no-python-format
            "items": _("The 95% intervals are for other items and these annotators."),
            # xgettext:no-python-format
            "texts": _("The 95% intervals take each text as independent, as there are few items."),
        }
        note += [
            _("A character is inside a span of the category or not; severities are ignored."),
            intervals[entry["interval_over"]] if entry["character_f1_ci"] else "",
            cells.reasons([entry, *parts.values()]),
        ]
    title = _("%(question)s: spans by category") % {"question": name}
    return Table(f"spans-{name}", title, header, rows, sentences(note))


def _breakdown_title(name: str, entry: Json, level: str) -> str:
    title = (
        _("%(question)s: penalty of a text, by %(level)s")
        if entry["severities"]
        else _("%(question)s: spans in a text, by %(level)s")
    )
    return title % {"question": name, "level": level}


def _category_means(name: str, entry: Json, criteria: Json, systems: list[str]) -> Table:
    own = entry["category_criteria"]
    columns = {category: own[category] for category in entry["categories"] if category in own}

    def mean(criterion: str, system: str) -> Cell:
        found = criteria[criterion]["systems"][system]
        cell = cells.estimate(found["mean"], found["ci"])
        cell = replace(cell, strong=is_best(criteria[criterion], system))
        return cells.linked(cell, criterion=criterion, system=system)

    rows = [[Cell(s), *(mean(criterion, s) for criterion in columns.values())] for s in systems]
    # xgettext:no-python-format
    note = [_("Means with 95% intervals, as in the first table. The JSON report has every test.")]
    if any(cell.strong for row in rows for cell in row):
        note.append(
            _("Bold: better than every other system, after Holm’s correction for all pairs.")
        )
    title = _breakdown_title(name, entry, _("category"))
    return Table(f"span-categories-{name}", title, [_("System"), *columns], rows, sentences(note))


def _subcategories(name: str, entry: Json, systems: list[str]) -> Table:
    key = "penalty" if entry["severities"] else "count"
    rows = [
        [Cell(_category(category)), *(cells.number(own["systems"][s][key]) for s in systems)]
        for category, own in entry["categories"].items()
    ]
    title = _breakdown_title(name, entry, _("subcategory"))
    note = _("A main category includes its subcategories.")
    return Table(f"span-subcategories-{name}", title, [_("Category"), *systems], rows, note)


def _row(label: Cell, counts: Json) -> list[Cell]:
    clean = cells.percent(counts["nothing_marked"] / counts["judgments"])
    return [label, cells.count(counts["judgments"]), clean, cells.count(counts["spans"])]


def _systems(name: str, entry: Json, systems: list[str]) -> Table:
    severities = {each: own["systems"] for each, own in entry["severities"].items() if own["spans"]}
    rows = [
        [
            *_row(cells.linked(system, criterion=name, system=system), entry["systems"][system]),
            *(cells.number(own[system]["count"]) for own in severities.values()),
        ]
        for system in systems
    ]
    header = [_("System"), _("Judgments"), _("Nothing marked"), _("Spans"), *severities]
    note = _("Under each severity, the mean number of such spans in a text.") if severities else ""
    title = _("%(question)s: what was marked in each system") % {"question": name}
    return Table(f"span-systems-{name}", title, header, rows, note)


def _annotators(name: str, entry: Json) -> Table:
    rows = [
        [
            *_row(cells.linked(annotator, criterion=name, annotator=annotator), own),
            cells.number(own["character_f1"]),
        ]
        for annotator, own in entry["by_annotator"].items()
    ]
    header = [_("Annotator"), _("Judgments"), _("Nothing marked"), _("Spans"), _("F1 by character")]
    note = _("F1 is with the others who judged the same texts, and undefined where nobody did.")
    title = _("%(question)s: what each annotator marked") % {"question": name}
    return Table(f"span-annotators-{name}", title, header, rows, note)
