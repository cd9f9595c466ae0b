"""A leaderboard put into words."""

from collections import defaultdict

from scipy.special import expit

from annotation.reports import cells
from annotation.reports.sections.findings import FEW_ANNOTATORS, corrected_p, differs
from annotation.reports.wording import listed
from annotation.stats.estimate import SIGNIFICANCE, Json
from metaphorum.wording import gettext as _

_PAIRS_SPELLED_OUT, _SYSTEMS_SPELLED_OUT, _NAMES_LISTED = 3, 6, 5


def standing(entry: Json, lower_is_better: bool) -> list[str]:
    """The best first. A system with no strength goes by its win rate, to the top or the bottom."""
    sign, systems = 1 if lower_is_better else -1, entry["systems"]

    def key(name: str) -> tuple[float, float]:
        if (strength := systems[name]["strength"]) is not None:
            return 0, sign * strength
        rate = sign * (systems[name]["win_rate"] - 0.5)
        return -1 if rate == -0.5 else 1, rate

    return sorted(systems, key=key)


def outcomes(entry: Json) -> set[tuple[str, str]]:
    """The differences that are shown, each with the more often chosen system first."""
    return {_ordered(pair) for pair in entry["comparisons"] if differs(pair)}


def some(names: list[str]) -> str:
    if len(names) <= _NAMES_LISTED:
        return listed(names)
    figures = {"names": listed(names[:3]), "count": len(names) - 3}
    return _("%(names)s and %(count)s others") % figures


def verdict(entry: Json, lower_is_better: bool) -> list[str]:
    pairs, systems = entry["comparisons"], entry["systems"]
    if not pairs:
        return [_("There are no votes that count.")]
    order, tested = standing(entry, lower_is_better), [p for p in pairs if p["p"] is not None]
    found = outcomes(entry)
    said = (
        [_("Lower is better, so the system that is chosen least leads.")] if lower_is_better else []
    )
    said += [
        _("Primary comparison: %(finding)s") % {"finding": _spelled_out(pair)}
        for pair in tested
        if pair["planned"]
    ]
    others = [pair for pair in tested if not pair["planned"]]
    if others and len(others) < len(tested):
        said.append(_("The other comparisons are exploratory."))
    if len(systems) > 2 and found and all(each["rank_range"] for each in systems.values()):
        leaders = [name for name in order if systems[name]["rank_range"][0] == 1]
        if systems[order[0]]["rank_range"] == [1, 1]:
            said.append(
                _("%(system)s is first, ahead of every other system.") % {"system": order[0]}
            )
        elif len(leaders) > 1:
            first = _("No system is shown to be the best: first place is open among %(systems)s.")
            said.append(first % {"systems": some(leaders)})
    if len(pairs) <= _PAIRS_SPELLED_OUT:
        said += [_spelled_out(pair) for pair in sorted(others, key=lambda pair: not differs(pair))]
    elif tested and not found:
        level = (
            _("No difference between systems has crossed the boundary so far.")
            if "interim" in tested[0]
            else _("After Holm’s correction, no system is shown to be better than another.")
        )
        said.append(level)
        if systems[order[0]]["ci"]:
            said.append(_("%(system)s leads, but that may be chance.") % {"system": order[0]})
    elif tested:
        if len(systems) <= _SYSTEMS_SPELLED_OUT:
            said += [
                _("%(system)s is preferred to %(others)s.")
                % {"system": name, "others": listed(rest)}
                for name in order
                if (rest := [other for other in order if (name, other) in found])
            ]
        count = (
            _("So far %(found)s of %(pairs)s pairs have crossed the boundary.")
            if "interim" in tested[0]
            else _(
                "After Holm’s correction, a difference is shown for %(found)s of %(pairs)s pairs."
            )
        )
        said.append(count % {"found": f"{len(found):,}", "pairs": f"{len(pairs):,}"})
    if 1 < entry["annotators"] < FEW_ANNOTATORS and len(found) < len(tested):
        said.append(_("With so few annotators, only a large difference can be shown."))
    return said + _unplaced(entry, order)


def _unplaced(entry: Json, order: list[str]) -> list[str]:
    by_reason, said = defaultdict(list), []
    for name in order:
        if reason := entry["systems"][name].get("reason"):
            by_reason[reason].append(name)
    for reason, names in by_reason.items():
        figures = {"systems": some(names), "reason": _(reason)}
        said.append(_("No rank is given for %(systems)s. %(reason)s") % figures)
    return said


def _ordered(pair: Json) -> tuple[str, str]:
    return (pair["a"], pair["b"]) if pair["difference"] > 0 else (pair["b"], pair["a"])


def _chances(value: float, ci: list[float]) -> dict[str, str]:
    """A logit and its interval, as the chances of the side that it favours."""
    low, high = sorted(end if value > 0 else -end for end in ci)
    logits = {"chance": abs(value), "low": low, "high": high}
    return {key: f"{expit(logit):.0%}" for key, logit in logits.items()}


def _spelled_out(pair: Json) -> str:
    p = cells.p_value(corrected_p(pair)).text
    named = _("sequential p %(p)s") if "interim" in pair else _("Holm’s p %(p)s")
    figures = _chances(pair["difference"], pair["ci"])
    figures["first"], figures["second"] = _ordered(pair)
    figures["p"] = named % {"p": p if p.startswith("<") else f"= {p}"}
    if differs(pair):
        return (
            _(
                "%(first)s is preferred to %(second)s, with a %(chance)s chance to win a vote "
                "(95%% interval %(low)s to %(high)s; %(p)s)."
            )
            % figures
        )
    return (
        _(
            "No difference is shown between %(first)s and %(second)s (a %(chance)s chance to win a "
            "vote, 95%% interval %(low)s to %(high)s; %(p)s)."
        )
        % figures
    )


def cautions(entry: Json) -> list[str]:
    """What limits the leaderboard, or may have bent it."""
    said, ways = [], entry["clustered_by"]
    if entry["annotators"] == 1:
        said.append(_("The votes have one annotator, or name none, so others may disagree."))
    elif entry["votes"] and not entry["annotators"]:
        said.append(
            _("No annotator is named, so the intervals cannot allow for people’s different tastes.")
        )
    if entry["items"] == 1:
        said.append(_("The votes are about one item, so they say nothing of others."))
    if entry["votes"] and not ways:
        said.append(_("Votes are taken as independent; if they share items, errors are too small."))
    if _is_shown(position := entry["effects"]["position"]):
        lean = (
            _("Between equal systems, the one shown first wins %(chance)s (%(low)s to %(high)s).")
            if position["value"] > 0
            else _(
                "Between equal systems, the one shown later wins %(chance)s (%(low)s to %(high)s)."
            )
        )
        said.append(lean % _chances(position["value"], position["ci"]))
    if _is_shown(length := entry["effects"]["length"]):
        lean = (
            _("Between equal systems, a text twice as long wins %(chance)s (%(low)s to %(high)s).")
            if length["value"] > 0
            else _(
                "Between equal systems, a text half as long wins %(chance)s (%(low)s to %(high)s)."
            )
        )
        said.append(lean % _chances(length["value"] / 3, [end / 3 for end in length["ci"]]))
        said.append(with_length_controlled(entry))
    return said


def _is_shown(effect: Json) -> bool:
    return effect.get("p") is not None and effect.get("interim", effect)["p"] < SIGNIFICANCE


def with_length_controlled(entry: Json) -> str:
    if not (changed := changed_pairs(entry, entry["controlled"])):
        return _("Controlling for length changes no conclusion.")
    return _("Controlling for length changes the conclusion for %(pairs)s.") % {"pairs": changed}


def changed_pairs(entry: Json, other: Json) -> str:
    pairs = sorted({tuple(sorted(pair)) for pair in outcomes(entry) ^ outcomes(other)})
    if len(pairs) > _PAIRS_SPELLED_OUT:
        return _("%(count)s pairs") % {"count": f"{len(pairs):,}"}
    return _("; ").join(_("%(a)s and %(b)s") % {"a": a, "b": b} for a, b in pairs)
