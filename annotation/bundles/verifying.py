"""Recomputing a bundle's report from its judgments. It needs no database.

Only today's methods are in the code. Where one has been corrected since a bundle was made, its
figures cannot be checked, so those that differ are named with both values. All others must agree.
"""

import json
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO, Any

from annotation.bundles.archive import REPORT, Bundle, read_archive
from annotation.bundles.study_files import study_of
from annotation.stats.estimate import SIGNIFICANCE, Json
from annotation.stats.options import ReportOptions
from annotation.stats.report import REVISION, build_report
from annotation.stats.study import Study
from metaphorum import __version__
from metaphorum.errors import InputError
from metaphorum.wording import gettext

# Processors and builds of NumPy differ in the last digits.
_RELATIVE, _ABSOLUTE = 1e-6, 1e-9
_FAULTS_SHOWN = 5

Place = tuple[str | int, ...]

RESULTS = ("criteria.*", "criteria.*.with_excluded", "criteria.*.breakdowns.*.*")
"""Where a report has `alpha`, `systems` and `comparisons`."""
COMPARED = (*RESULTS, "criteria.*.copy_treatments.*")
"""Where it has `systems` and `comparisons`."""


@dataclass(frozen=True)
class Correction:
    """A method that was put right in a `REVISION`, and the figures that this may change."""

    revision: int
    why: str
    places: tuple[str, ...]
    """Keys joined by dots, with `*` for any one key or position. All below a place is included."""
    explains: Callable[[Any, Any], bool] = lambda _stated, _found: True
    """Whether the correction can have turned one value into the other."""
    dependants: tuple[str, ...] = ()
    """Figures that are computed from those, and may differ only if one of those does."""
    applies: Callable[[Json, Place], bool] = lambda _report, _place: True
    """Whether the report used the corrected method for that figure."""


def _is_among(place: Place, patterns: tuple[str, ...]) -> bool:
    return any(
        len(place) >= len(keys)
        and all(key in ("*", part) for key, part in zip(keys, place, strict=False))
        for keys in (pattern.split(".") for pattern in patterns)
    )


def _was_widened(stated: Any, found: Any) -> bool:
    if found is None:
        return True
    is_interval = _same_length(stated, found) and _is_interval(stated)
    return is_interval and _agree([min(stated[0], found[0]), max(stated[1], found[1])], found)


def _small_p_was_raised(stated: Any, found: Any) -> bool:
    return type(stated) is type(found) is float and stated < found < SIGNIFICANCE


def _under(parents: tuple[str, ...], *keys: str) -> tuple[str, ...]:
    return tuple(f"{parent}.{key}" for parent in parents for key in keys)


CORRECTIONS = (
    Correction(
        2,
        "The interval of a system's mean now allows for ratings that are piled at one end of the "
        "scale, is never narrowed by allowing for annotators, and needs three units.",
        (
            *_under(COMPARED, "systems.*.ci", "systems.*.ci_items"),
            "criteria.*.systems.*.z.ci",
            "repetition.criteria.*.systems.*.repeated.ci",
        ),
        _was_widened,
    ),
    Correction(
        2,
        "A p far below 0.05 was too small, so Holm's correction for many pairs found too much.",
        _under(COMPARED, "comparisons.*.p"),
        _small_p_was_raised,
        (
            *_under(COMPARED, "comparisons.*.p_holm", "comparisons.*.p_holm_planned"),
            *_under(COMPARED, "systems.*.rank_range"),
            "repetition.criteria.*.comparisons.*.repeated.p_holm",
            "repetition.criteria.*.comparisons.*.same_finding",
        ),
    ),
    Correction(
        2,
        "A crowd in which each annotator gave one or two ratings had no test or interval.",
        (
            *_under(COMPARED, "systems.*.ci"),
            *_under(_under(COMPARED, "comparisons.*"), "p", "ci", "adjusted_difference"),
            "criteria.*.systems.*.z.ci",
            "repetition.criteria.*.systems.*.repeated.ci",
        ),
        lambda stated, _found: stated is None,
        (
            *_under(COMPARED, "comparisons.*.p_holm", "comparisons.*.p_holm_planned"),
            *_under(COMPARED, "comparisons.*.disagrees_with", "systems.*.rank_range"),
            "repetition.criteria.*.comparisons.*.repeated",
            "repetition.criteria.*.comparisons.*.same_finding",
        ),
    ),
    Correction(
        2,
        "The interval of α was too narrow for rare answers and few units. It now needs five.",
        (
            *_under(RESULTS, "alpha.ci", "systems.*.alpha.ci"),
            *_under(("criteria.*.agreement",), "by_week.*.alpha.ci"),
            *_under(("criteria.*.agreement",), "by_guidelines_version.*.alpha.ci"),
            "repetition.criteria.*.alpha.repeated.ci",
        ),
    ),
    Correction(
        2,
        "Dawid-Skene and MACE trusted annotators too much on the strength of a few votes.",
        (
            "criteria.*.labels.counts",
            "criteria.*.labels.ties",
            "criteria.*.by_annotator.*.competence",
        ),
        applies=lambda report, place: (
            report["criteria"][place[1]]["labels"]["method"] != "majority"
        ),
    ),
    Correction(
        2,
        "With one rating a unit, annotators who rated both of an item's outputs had their tastes "
        "underestimated, so the test found too much.",
        (
            *_under(_under(COMPARED, "comparisons.*"), "p", "ci", "standard_error", "df"),
            *_under(COMPARED, "systems.*.ci"),
        ),
        dependants=(
            *_under(COMPARED, "comparisons.*.p_holm", "comparisons.*.p_holm_planned"),
            *_under(COMPARED, "comparisons.*.disagrees_with", "systems.*.rank_range"),
            "repetition.criteria.*.comparisons.*.repeated",
            "repetition.criteria.*.comparisons.*.same_finding",
        ),
        applies=lambda report, place: (
            report["criteria"][place[1]]["judgments"] < 2 * report["criteria"][place[1]]["units"]
        ),
    ),
)


@dataclass(frozen=True)
class Corrected:
    """A figure that the bundle states as its release computed it, and as it comes out now."""

    place: str
    stated: Any
    found: Any
    why: str


@dataclass(frozen=True)
class Verified:
    bundle: Bundle
    study: Study
    report: Json
    """As it comes out now."""
    figures: int
    """How many come out as stated."""
    corrected: tuple[Corrected, ...] = ()


def correction_of(place: Place, revision: int, stated: Any, found: Any) -> Correction | None:
    """What can have changed this figure so, since a report of that revision was made."""
    later = (each for each in CORRECTIONS if each.revision > revision)
    return next(
        (c for c in later if _is_among(place, c.places) and c.explains(stated, found)), None
    )


def verify_bundle(stream: IO[bytes], *, fingerprint: str = "") -> Verified:
    """`fingerprint` is the one that its authors published, which no forger can match."""
    bundle = read_archive(stream)
    if fingerprint and fingerprint.strip().lower() != bundle.fingerprint:
        raise InputError(
            gettext(
                "This is another bundle: its fingerprint is {fingerprint}.",
                fingerprint=bundle.fingerprint,
            )
        )
    try:
        stated = json.loads(bundle.files[REPORT])
        revision = int(stated.pop("revision", 1))
        study = study_of(bundle.files)
        report = json.loads(json.dumps(build_report(study, ReportOptions(**stated["options"]))))
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(
            gettext("The bundle's files cannot be read as a study: {error!r}.", error=error)
        ) from None
    figures, differing = 0, []
    for place, was, now in _paired(stated | {"version": __version__}, report, ()):
        if _agree(was, now):
            figures += sum(type(n) in (int, float) for n in (was if type(was) is list else [was]))
        elif revision >= REVISION or not _is_explanation(place, was):
            own = correction_of(place, revision, was, now)
            differing.append((place, was, now, own if own and own.applies(report, place) else None))
    applied = {correction for *_figure, correction in differing if correction}
    faults, corrected = [], []
    for place, was, now, own in differing:
        name = "report" + "".join(f"[{k}]" if isinstance(k, int) else f".{k}" for k in place)
        if correction := own or next((c for c in applied if _is_among(place, c.dependants)), None):
            corrected.append(Corrected(name, was, now, correction.why))
        else:
            faults.append(f"{name} is stated as {str(was)[:60]} but comes out as {str(now)[:60]}")
    if faults:
        made_by = bundle.manifest.version
        advice = (
            f" Metaphorum {made_by} made it; try that version." if made_by != __version__ else ""
        )
        raise InputError(
            gettext(
                "The report does not follow from the bundle's data, in {count:,} places: "
                "{faults}.{advice}",
                count=len(faults),
                faults="; ".join(faults[:_FAULTS_SHOWN]),
                advice=advice,
            )
        )
    return Verified(bundle, study, report, figures, tuple(corrected))


def describe_corrected(verified: Verified) -> str:
    """Each corrected figure with both values, under the reason; empty if there is none."""
    if not verified.corrected:
        return ""
    lines = [
        f"Figures that could not be checked, as their method has been corrected since Metaphorum "
        f"{verified.bundle.manifest.version} made the bundle: {len(verified.corrected):,}."
    ]
    for why in dict.fromkeys(figure.why for figure in verified.corrected):
        lines += ["", why]
        lines += [
            f"  {figure.place}: stated {_shown(figure.stated)}, now {_shown(figure.found)}"
            for figure in verified.corrected
            if figure.why == why
        ]
    return "\n".join(lines)


def _paired(stated: Any, found: Any, place: Place) -> Iterator[tuple[Place, Any, Any]]:
    """Each stated value beside the recomputed one. Keys that a later version adds are passed."""
    if isinstance(stated, dict) and isinstance(found, dict):
        for key, value in stated.items():
            yield from _paired(value, found.get(key, "nothing"), (*place, key))
    elif _same_length(stated, found) and not _is_interval(stated):
        for number, pair in enumerate(zip(stated, found, strict=True)):
            yield from _paired(*pair, (*place, number))
    else:
        yield place, stated, found


def _same_length(stated: Any, found: Any) -> bool:
    return isinstance(stated, list) and isinstance(found, list) and len(stated) == len(found)


def _is_interval(values: list[Any]) -> bool:
    return len(values) == 2 and all(type(end) in (int, float) for end in values)


def _is_explanation(place: Place, stated: Any) -> bool:
    """A sentence that says why a figure is missing, which a later release may reword."""
    return isinstance(stated, str) and str(place[-1]).endswith("reason") and "criteria" in place


def _agree(stated: Any, found: Any) -> bool:
    if _same_length(stated, found):
        return all(map(_agree, stated, found))
    if isinstance(stated, float) and isinstance(found, int | float):
        return math.isclose(stated, found, rel_tol=_RELATIVE, abs_tol=_ABSOLUTE)
    return bool(stated == found)


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_shown, value))}]"
    if value is None:
        return "undefined"
    # As JSON, so that control characters in a bundle do not reach a terminal.
    return f"{value:.4g}" if isinstance(value, float) else json.dumps(value, ensure_ascii=False)
