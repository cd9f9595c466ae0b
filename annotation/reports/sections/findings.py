"""Comparisons put into words."""

from annotation.reports import cells
from annotation.reports.document import Paragraph
from annotation.reports.wording import listed, sentences
from annotation.stats.estimate import SIGNIFICANCE, Json
from metaphorum.wording import gettext as _

_SPELLED_OUT = 3
_FEW_ANNOTATORS = 5


def corrected_p(pair: Json) -> float | None:
    """A primary comparison is corrected among the primary ones, and any other among all pairs."""
    p: float | None = pair["p_holm_planned" if pair["planned"] else "p_holm"]
    return p


def differs(pair: Json) -> bool:
    return (p := corrected_p(pair)) is not None and p < SIGNIFICANCE


def pair_name(pair: Json) -> str:
    return _("%(a)s and %(b)s") % pair


def findings(name: str, entry: Json) -> list[Paragraph]:
    pairs = entry["comparisons"]
    tested = [pair for pair in pairs if pair["p"] is not None]
    primary = [pair for pair in tested if pair["planned"]]
    others = [pair for pair in tested if not pair["planned"]]
    said = [_("Primary comparison: %(finding)s") % {"finding": _spelled_out(p)} for p in primary]
    if primary and others:
        said.append(_("The other comparisons are exploratory."))
    said += map(_spelled_out, others) if len(pairs) <= _SPELLED_OUT else _summary(others)
    if not pairs:
        said.append(_(entry["comparisons_reason"]))
    for reason in dict.fromkeys(pair["reason"] for pair in pairs if pair["p"] is None):
        untested = _some([pair for pair in pairs if pair.get("reason") == reason])
        said.append(
            _("The test that allows for annotators is undefined for %(pairs)s. %(reason)s")
            % {"pairs": untested, "reason": _(reason)}
        )
    if entry["annotators"] < _FEW_ANNOTATORS and not all(differs(pair) for pair in tested):
        said.append(_("With so few annotators, only a large difference can be shown."))
    paragraphs = [Paragraph(_on(name, said))]
    if disagreements := _disagreements(tested):
        paragraphs.append(Paragraph(_on(name, disagreements), warning=True))
    return paragraphs


def _on(name: str, said: list[str]) -> str:
    return _("%(criterion)s: %(findings)s") % {"criterion": name, "findings": sentences(said)}


def _ordered(pair: Json) -> tuple[str, str]:
    return (pair["a"], pair["b"]) if pair["adjusted_difference"] > 0 else (pair["b"], pair["a"])


def _spelled_out(pair: Json) -> str:
    higher, lower = _ordered(pair)
    low, high = sorted(end if higher == pair["a"] else -end for end in pair["ci"])
    p = cells.p_value(corrected_p(pair)).text
    figures = {
        "higher": higher,
        "lower": lower,
        "difference": cells.decimal(abs(pair["adjusted_difference"])),
        "low": cells.decimal(low),
        "high": cells.decimal(high),
        "p": p if p.startswith("<") else f"= {p}",
    }
    if differs(pair):
        return (
            _(
                "%(higher)s is rated higher than %(lower)s, by %(difference)s "
                "(95%% interval %(low)s to %(high)s; Holm’s p %(p)s)."
            )
            % figures
        )
    return (
        _(
            "No difference is shown between %(higher)s and %(lower)s "
            "(%(difference)s, 95%% interval %(low)s to %(high)s; Holm’s p %(p)s)."
        )
        % figures
    )


def _summary(tested: list[Json]) -> list[str]:
    beaten: dict[str, list[str]] = {}
    for higher, lower in (_ordered(pair) for pair in tested if differs(pair)):
        beaten.setdefault(higher, []).append(lower)
    said = [
        _("%(higher)s is rated higher than %(others)s.")
        % {"higher": higher, "others": listed(lower)}
        for higher, lower in sorted(beaten.items(), key=lambda each: -len(each[1]))
    ]
    if level := [pair for pair in tested if not differs(pair)]:
        said.append(
            _("After Holm’s correction, no difference is shown for %(pairs)s.")
            % {"pairs": _some(level)}
        )
    return said


def _some(pairs: list[Json]) -> str:
    if len(pairs) > _SPELLED_OUT:
        return _("%(count)s pairs") % {"count": f"{len(pairs):,}"}
    return _("; ").join(pair_name(pair) for pair in pairs)


def _disagreements(tested: list[Json]) -> list[str]:
    names = {
        ("paired_t", "wilcoxon"): _("the paired t-test and Wilcoxon’s test"),
        ("paired_t",): _("the paired t-test"),
        ("wilcoxon",): _("Wilcoxon’s test"),
    }
    said = []
    for tests, words in names.items():
        disputed = [pair for pair in tested if tuple(pair["disagrees_with"]) == tests]
        if only_classical := [pair for pair in disputed if pair["p"] >= SIGNIFICANCE]:
            said.append(
                _(
                    "For %(pairs)s, %(tests)s would report a difference, but the test that allows "
                    "for annotators disagrees: it may not hold with other annotators."
                )
                % {"pairs": _some(only_classical), "tests": words}
            )
        if only_headline := [pair for pair in disputed if pair["p"] < SIGNIFICANCE]:
            said.append(
                _(
                    "For %(pairs)s, %(tests)s would report no difference, but the test that allows "
                    "for annotators disagrees: it finds one, before Holm’s correction."
                )
                % {"pairs": _some(only_headline), "tests": words}
            )
    return said
