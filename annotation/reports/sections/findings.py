"""Comparisons put into words."""

from annotation.reports import cells
from annotation.reports.document import Paragraph
from annotation.reports.wording import in_words, listed, sentences
from annotation.stats.estimate import SIGNIFICANCE, Json
from annotation.stats.systems import claimable
from metaphorum.wording import gettext as _

_SPELLED_OUT = 3
_NEAR_MISSES_NAMED = 10
FEW_ANNOTATORS = 5


def corrected_p(pair: Json) -> float | None:
    """A primary comparison is corrected among the primary ones, and any other among all pairs."""
    p: float | None = claimable(pair)["p_holm_planned" if pair["planned"] else "p_holm"]
    return p


def differs(pair: Json) -> bool:
    return (p := corrected_p(pair)) is not None and p < SIGNIFICANCE


def for_panel(pair: Json) -> Json:
    """The pair's result for these annotators, in the shape of the headline one."""
    panel: Json = pair["panel"]
    named = {key: pair[key] for key in ("a", "b", "planned")}
    return panel | named | {"adjusted_difference": panel["difference"]}


def pair_name(pair: Json) -> str:
    return _("%(a)s and %(b)s") % pair


def findings(name: str, entry: Json, lower_is_better: bool, by_document: bool) -> list[Paragraph]:
    pairs = entry["comparisons"]
    tested = [pair for pair in pairs if pair["p"] is not None]
    primary = [pair for pair in tested if pair["planned"]]
    others = [pair for pair in tested if not pair["planned"]]
    said = [_("Lower is better.")] if lower_is_better and tested else []
    said += [
        _("Primary comparison: %(finding)s") % {"finding": _spelled_out(pair, lower_is_better)}
        for pair in primary
    ]
    if primary and others:
        said.append(_("The other comparisons are exploratory."))
    if len(pairs) <= _SPELLED_OUT:
        said += (_spelled_out(pair, lower_is_better) for pair in others)
    else:
        said += _summary(others, lower_is_better)
    if not pairs:
        said.append(_(entry["comparisons_reason"]))
    for reason in dict.fromkeys(pair["reason"] for pair in pairs if pair["p"] is None):
        untested = _some([pair for pair in pairs if pair.get("reason") == reason])
        said.append(
            _("The test that allows for annotators is undefined for %(pairs)s. %(reason)s")
            % {"pairs": untested, "reason": _(reason)}
        )
    if entry["annotators"] < FEW_ANNOTATORS and not all(differs(pair) for pair in tested):
        said.append(_("With so few annotators, only a large difference can be shown."))
    paragraphs = [about(name, said)]
    if panel := _panel(entry, lower_is_better):
        paragraphs.append(about(name, panel))
    final = [pair for pair in tested if "interim" not in pair]
    if disagreements := _disagreements(final, by_document):
        paragraphs.append(about(name, disagreements, warning=True))
    return paragraphs


def about(name: str, said: list[str], warning: bool = False) -> Paragraph:
    figures = {"criterion": in_words(name), "findings": sentences(said)}
    return Paragraph(_("%(criterion)s: %(findings)s") % figures, warning)


def _panel(entry: Json, lower_is_better: bool) -> list[str]:
    """The result for these annotators, where it says something that the headline does not."""
    pairs = [pair for pair in entry["comparisons"] if pair["panel"]["p"] is not None]
    tested = [for_panel(pair) for pair in pairs]
    said = [
        _(
            "For these annotators alone, the question is only whether a difference would hold on "
            "new texts; the result above asks whether it would hold with new annotators too."
        )
    ]
    if list(map(differs, pairs)) != list(map(differs, tested)):
        return said + _summary(tested, lower_is_better)
    near = [p for p in tested if not differs(p) and claimable(p)["p"] < SIGNIFICANCE]
    if not near or "interim" in near[0]:
        return []
    return [
        *said,
        _("Both give the same findings."),
        _("Without Holm’s correction, these annotators would also set apart %(pairs)s.")
        % {"pairs": _some(near, _NEAR_MISSES_NAMED)},
    ]


def _ordered(pair: Json, lower_is_better: bool) -> tuple[str, str]:
    """The better system first."""
    first_is_better = (pair["adjusted_difference"] > 0) != lower_is_better
    return (pair["a"], pair["b"]) if first_is_better else (pair["b"], pair["a"])


def _spelled_out(pair: Json, lower_is_better: bool) -> str:
    better, worse = _ordered(pair, lower_is_better)
    low, high = sorted(end if pair["adjusted_difference"] > 0 else -end for end in pair["ci"])
    p = cells.p_value(corrected_p(pair)).text
    named = _("sequential p %(p)s") if "interim" in pair else _("Holm’s p %(p)s")
    figures = {
        "better": better,
        "worse": worse,
        "difference": cells.decimal(abs(pair["adjusted_difference"])),
        "evidence": _("95%% interval %(low)s to %(high)s; %(p)s")
        % {
            "low": cells.decimal(low),
            "high": cells.decimal(high),
            "p": named % {"p": p if p.startswith("<") else f"= {p}"},
        },
    }
    if not differs(pair):
        said = _(
            "No difference is shown between %(better)s and %(worse)s "
            "(%(difference)s, %(evidence)s)."
        )
    elif lower_is_better:
        said = _("%(better)s is rated lower than %(worse)s, by %(difference)s (%(evidence)s).")
    else:
        said = _("%(better)s is rated higher than %(worse)s, by %(difference)s (%(evidence)s).")
    return said % figures


def _summary(tested: list[Json], lower_is_better: bool) -> list[str]:
    beaten: dict[str, list[str]] = {}
    for better, worse in (_ordered(pair, lower_is_better) for pair in tested if differs(pair)):
        beaten.setdefault(better, []).append(worse)
    beats = (
        _("%(lower)s is rated lower than %(others)s.")
        if lower_is_better
        else _("%(higher)s is rated higher than %(others)s.")
    )
    said = [
        beats % {"higher": better, "lower": better, "others": listed(worse)}
        for better, worse in sorted(beaten.items(), key=lambda each: -len(each[1]))
    ]
    if level := [pair for pair in tested if not differs(pair)]:
        undecided = (
            _("The boundary has not been crossed for %(pairs)s.")
            if "interim" in level[0]
            else _("After Holm’s correction, no difference is shown for %(pairs)s.")
        )
        said.append(undecided % {"pairs": _some(level)})
    return said


def _some(pairs: list[Json], most: int = _SPELLED_OUT) -> str:
    if len(pairs) > most:
        return _("%(count)s pairs") % {"count": f"{len(pairs):,}"}
    return _("; ").join(pair_name(pair) for pair in pairs)


def _disagreements(tested: list[Json], by_document: bool) -> list[str]:
    names = {
        ("paired_t", "wilcoxon"): _("the paired t-test and Wilcoxon’s test"),
        ("paired_t",): _("the paired t-test"),
        ("wilcoxon",): _("Wilcoxon’s test"),
    }
    said = []
    for tests, words in names.items():
        disputed = [pair for pair in tested if tuple(pair["disagrees_with"]) == tests]
        if only_classical := [pair for pair in disputed if pair["p"] >= SIGNIFICANCE]:
            doubt = (
                _(
                    "For %(pairs)s, %(tests)s would report a difference, but the test that allows "
                    "for documents and annotators disagrees: it may not hold with others of either."
                )
                if by_document
                else _(
                    "For %(pairs)s, %(tests)s would report a difference, but the test that allows "
                    "for annotators disagrees: it may not hold with other annotators."
                )
            )
            said.append(doubt % {"pairs": _some(only_classical), "tests": words})
        if only_headline := [pair for pair in disputed if pair["p"] < SIGNIFICANCE]:
            said.append(
                _(
                    "For %(pairs)s, %(tests)s would report no difference, but the test that allows "
                    "for annotators disagrees: it finds one, before Holm’s correction."
                )
                % {"pairs": _some(only_headline), "tests": words}
            )
    return said
