"""Whether a model judge can be trusted, in words."""

from dataclasses import dataclass

from annotation.reports.cells import decimal
from annotation.reports.document import Paragraph
from annotation.reports.wording import in_words, listed, sentences
from annotation.stats.alt_test import PASS_MARK
from annotation.stats.estimate import SIGNIFICANCE, Json
from annotation.stats.judge_samples import ALL_RATED
from annotation.stats.systems import claimable
from metaphorum.wording import gettext as _

# Many judges and criteria are each checked, and a false alarm would discredit them all.
_SUSPICIOUS = 0.001
_FEWEST_CHECKED = 20


@dataclass(frozen=True)
class Checked:
    """A criterion that has verdicts."""

    name: str
    kind: str
    """The report's key for it: `criteria`, `preferences` or `best_worst`."""
    human: Json

    @property
    def is_votes(self) -> bool:
        return self.kind == "preferences"

    @property
    def judges(self) -> dict[str, Json]:
        """Those that answered something that people did."""
        return {name: own for name, own in self.human["judges"].items() if "reason" not in own}


def checked(report: Json) -> list[Checked]:
    return [
        Checked(name, kind, entry)
        for kind in ("preferences", "best_worst", "criteria")
        for name, entry in report[kind].items()
        if "judges" in entry
    ]


def shown_test(pair: Json) -> Json:
    """The test for new annotators too, or where that is undefined the one for these annotators."""
    found: Json = pair if pair["p"] is not None else pair.get("panel", pair)
    return found


def is_found(p: float | None) -> bool:
    return p is not None and p < SIGNIFICANCE


def sample_warning(report: Json, criteria: list[Checked]) -> list[Paragraph]:
    is_random = all(judge["random_sample"] for judge in report["judges"].values())
    if is_random or not any("saved" in own for each in criteria for own in each.judges.values()):
        return []
    text = _(
        "The corrected figures hold only if people rated a random sample of the items that "
        "the judge saw, and that is not known here. If the items were picked, or are the first "
        "in a file, use people’s figures alone."
    )
    return [Paragraph(text, warning=True)]


def overview(report: Json, criteria: list[Checked]) -> list[Paragraph]:
    said = []
    for name, judge in report["judges"].items():
        parts = [_unusable(name, judge["faults"])]
        compared = sum(name in each.judges for each in criteria)
        if not compared:
            parts.append(_("%(judge)s answered nothing that people did.") % {"judge": name})
        elif compared > 1 and judge["alt_test"]["winning_rate"] is not None:
            parts.append(_("%(judge)s, on all criteria together:") % {"judge": name})
            parts.append(_alt_test(judge["alt_test"]))
        if any(parts):
            said.append(Paragraph(sentences(parts)))
    return [*said, Paragraph(_("A model’s verdicts enter no figure outside this section."))]


def _unusable(name: str, faults: dict[str, int]) -> str:
    if not faults:
        return ""
    kinds = {
        "unreadable": _("unreadable"),
        "refused": _("refused"),
        "cut": _("cut off"),
        "rejected": _("rejected by the server"),
    }
    counts = listed(f"{kinds.get(kind, kind)} {count:,}" for kind, count in faults.items())
    return _("Answers of %(judge)s that could not be used, and are left out: %(counts)s.") % {
        "judge": name,
        "counts": counts,
    }


def findings(criterion: Checked) -> list[Paragraph]:
    said = []
    for judge, entry in criterion.judges.items():
        about = {"judge": judge, "criterion": in_words(criterion.name)}
        biases = [
            *(_vote_biases if criterion.is_votes else _rating_biases)(entry["bias"]),
            _favours(entry["systems"]),
        ]
        if not any(biases) and entry["bias"]["level"].get("ci"):
            biases = [_("No bias is clear from these data.")]
        parts = [
            _agreement(about, entry["agreement"]),
            _alt_test(entry["alt_test"]),
            *biases,
            _consistency(entry["bias"]["position"].get("consistent")),
            _reversals(entry["comparisons"]),
            *_corrections(entry),
        ]
        said.append(Paragraph(sentences(parts)))
        gap = entry.get("sample_gap", {})
        if gap.get("p") is not None and gap["p"] < _SUSPICIOUS:
            text = _(
                "On %(criterion)s, %(judge)s scores the rated items differently from the others, "
                "by %(gap)s. A random sample would rarely do that, so do not rely on its corrected "
                "figures."
            )
            said.append(Paragraph(text % (about | {"gap": _signed(gap["value"])}), warning=True))
    return said


def _signed(value: float) -> str:
    return f"+{decimal(value)}" if value > 0 else decimal(value)


def _agreement(about: dict[str, str], agreement: Json) -> str:
    judge, people = (agreement[side]["alpha"]["value"] for side in ("judge", "people"))
    if judge is None:
        return _("On %(criterion)s, the agreement of %(judge)s with people is undefined.") % about
    figures = about | {"own": decimal(judge)}
    if people is None:
        text = _(
            "On %(criterion)s, %(judge)s agrees with a person at α = %(own)s; people’s agreement "
            "with each other is undefined."
        )
        return text % figures
    text = _(
        "On %(criterion)s, %(judge)s agrees with a person at α = %(own)s, and people with each "
        "other at %(people)s."
    )
    return text % (figures | {"people": decimal(people)})


def _alt_test(test: Json) -> str:
    if test["winning_rate"] is None:
        return _("Too few units have several answers for the alternative annotator test.")
    figures = {
        "won": round(test["winning_rate"] * test["annotators"]),
        "all": test["annotators"],
        "epsilon": f"{test['epsilon']:g}",
    }
    if not test["passes"]:
        text = _(
            "It fails the alternative annotator test: it could replace %(won)s of the %(all)s "
            "annotators tested (ε = %(epsilon)s)."
        )
        return text % figures
    said = [
        _(
            "It passes the alternative annotator test: it could replace %(won)s of the %(all)s "
            "annotators tested (ε = %(epsilon)s)."
        )
        % figures
    ]
    if test["clustered_winning_rate"] < PASS_MARK:
        said.append(_("It would fail if units of one item or document counted as one."))
    if test["annotators"] < 3:
        said.append(_("The test’s authors ask for three annotators or more."))
    return sentences(said)


def _rating_biases(bias: Json) -> list[str]:
    texts = {
        "level": _("Its scores differ from people’s by %(size)s on average."),
        "position": _("Showing a text first changes its score by %(size)s."),
        "length": _("Against people’s, its score changes by %(size)s for a text twice as long."),
    }
    return _clear_biases(bias, texts)


def _vote_biases(bias: Json) -> list[str]:
    texts = {
        "level": _("Its share of ties differs from people’s by %(size)s."),
        "position": _("Showing a text first changes its chance to be chosen by %(size)s."),
        "length": _(
            "Against people, it changes the chance of a text twice as long as the other by "
            "%(size)s."
        ),
    }
    return _clear_biases(bias, texts)


def _clear_biases(bias: Json, texts: dict[str, str]) -> list[str]:
    clear = (key for key in texts if is_found(bias[key].get("p")))
    return [texts[key] % {"size": _signed(bias[key]["value"])} for key in clear]


def _consistency(share: float | None) -> str:
    text = _("It gives the same answer in both orders for %(share)s of the pairs.")
    return "" if share is None else text % {"share": f"{share:.0%}"}


def _favours(systems: Json) -> str:
    found = sorted(
        (-own["favour"]["value"], name)
        for name, own in systems.items()
        if is_found(own.get("favour", {}).get("p_holm"))
    )
    if not found:
        return ""
    text = _(
        "Against the other systems, it puts these higher or lower than people do: %(systems)s."
    )
    return text % {"systems": listed(f"{name} {_signed(-value)}" for value, name in found)}


def _reversals(pairs: list[Json]) -> str:
    both = [(shown_test(pair)["human_only"], pair["judge_only"]["difference"]) for pair in pairs]
    clear = [(own, alone) for own, alone in both if is_found(own["p_holm"]) and alone is not None]
    if not (wrong := sum(own["difference"] * alone < 0 for own, alone in clear)):
        return ""
    text = _("Used alone, it reverses %(wrong)s of the differences that people find (%(all)s).")
    return text % {"wrong": wrong, "all": len(clear)}


def _corrections(entry: Json) -> list[str]:
    if not (saved := entry.get("saved")):
        is_estimated = entry["systems"] or "overall" in entry
        reason = entry["correction_reason"]
        return [_(reason) if is_estimated and reason != ALL_RATED else ""]
    figures = {"given": f"{saved['given']:,}"}
    figures |= {
        key: f"{own['ratings']:,}" for key in ("means", "differences") if (own := saved[key])
    }
    if not any(own and own["ratings"] for own in (saved["means"], saved["differences"])):
        said = [_("Correcting people’s figures with it saves no human answers.")]
    elif saved["differences"]:
        text = _(
            "Correcting people’s %(given)s answers with it is worth about %(means)s more for a "
            "system’s own figure, and %(differences)s more for differences."
        )
        said = [text % figures]
    else:
        text = _("Correcting people’s %(given)s answers with it is worth about %(means)s more.")
        said = [text % figures]
    tests = [shown_test(pair) for pair in entry["comparisons"]]
    found = {
        "corrected": sum(is_found(claimable(test)["p_holm"]) for test in tests),
        "people": sum(is_found(test["human_only"]["p_holm"]) for test in tests),
    }
    if found["corrected"] != found["people"]:
        text = _("Pairs that differ: %(corrected)s with the correction, and %(people)s without.")
        said.append(text % found)
    systems = entry["systems"].values() or [entry["overall"]]
    if any(own["weight"] and own["rated_items"] < _FEWEST_CHECKED for own in systems):
        said.append(_("With under 20 rated items, a corrected interval may be too narrow."))
    return said
