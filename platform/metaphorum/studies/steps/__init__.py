"""The kinds of step, under the names that a study file gives as `do`."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from metaphorum.errors import InputError, describe_faults
from metaphorum.registry import Registry
from metaphorum.studies.steps import datasets, drafting, importing, judges, modelling
from metaphorum.studies.steps.base import Step

_KINDS = Registry[type[Step]]("step")
_KINDS.register("import-items", importing.ImportTable)
_KINDS.register("import-outputs", importing.ImportTable)
_KINDS.register("import-marked-pairs", importing.ImportMarkedPairs)
_KINDS.register("corpus", datasets.BuildCorpus)
_KINDS.register("mine", datasets.Mine)
_KINDS.register("targets", datasets.DrawTargets)
_KINDS.register("pairs", datasets.BuildPairs)
_KINDS.register("train", modelling.Train)
_KINDS.register("generate", modelling.Generate)
_KINDS.register("score", modelling.Score)
_KINDS.register("round", drafting.DraftRound)
_KINDS.register("judge", judges.RunJudge)


def parse_step(settings: Mapping[str, Any]) -> Step:
    try:
        return _KINDS.get(str(settings.get("do", ""))).model_validate(settings)
    except ValidationError as error:
        raise InputError(f"{describe_faults(error)}.") from None
