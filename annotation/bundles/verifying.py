"""Recomputing a bundle's report from its judgments. It needs no database."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any

from annotation.bundles.archive import REPORT, Bundle, read_archive
from annotation.bundles.study_files import study_of
from annotation.stats.estimate import Json
from annotation.stats.options import ReportOptions
from annotation.stats.report import build_report
from annotation.stats.study import Study
from metaphorum import __version__
from metaphorum.errors import InputError

# Processors and builds of NumPy differ in the last digits.
_RELATIVE, _ABSOLUTE = 1e-6, 1e-9
_FAULTS_SHOWN = 5


@dataclass(frozen=True)
class Verified:
    bundle: Bundle
    study: Study
    report: Json
    figures: int


def verify_bundle(stream: IO[bytes], *, fingerprint: str = "") -> Verified:
    """`fingerprint` is the one that its authors published, which no forger can match."""
    bundle = read_archive(stream)
    if fingerprint and fingerprint.strip().lower() != bundle.fingerprint:
        raise InputError(f"This is another bundle: its fingerprint is {bundle.fingerprint}.")
    try:
        stated = json.loads(bundle.files[REPORT])
        study = study_of(bundle.files)
        report = json.loads(json.dumps(build_report(study, ReportOptions(**stated["options"]))))
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(f"The bundle's files cannot be read as a study: {error!r}.") from None
    values = list(_paired(stated | {"version": __version__}, report, "report"))
    faults = [
        f"{place} is stated as {str(was)[:60]} but comes out as {str(now)[:60]}"
        for place, was, now in values
        if not _agree(was, now)
    ]
    if faults:
        made_by = bundle.manifest.version
        advice = f" Metaphorum {made_by} made it; try that version." * (made_by != __version__)
        raise InputError(
            f"The report does not follow from the bundle's data, in {len(faults):,} places: "
            f"{'; '.join(faults[:_FAULTS_SHOWN])}.{advice}"
        )
    return Verified(bundle, study, report, sum(type(was) in (int, float) for _, was, _ in values))


def _paired(stated: Any, found: Any, place: str) -> Iterator[tuple[str, Any, Any]]:
    """Each stated value beside the recomputed one. Keys that a later version adds are passed."""
    if isinstance(stated, dict) and isinstance(found, dict):
        for key, value in stated.items():
            yield from _paired(value, found.get(key, "nothing"), f"{place}.{key}")
    elif isinstance(stated, list) and isinstance(found, list) and len(stated) == len(found):
        for number, pair in enumerate(zip(stated, found, strict=True)):
            yield from _paired(*pair, f"{place}[{number}]")
    else:
        yield place, stated, found


def _agree(stated: Any, found: Any) -> bool:
    if isinstance(stated, float) and isinstance(found, int | float):
        return math.isclose(stated, found, rel_tol=_RELATIVE, abs_tol=_ABSOLUTE)
    return bool(stated == found)
