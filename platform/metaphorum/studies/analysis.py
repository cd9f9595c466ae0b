"""A report from files alone, for the command `analyze` and the function of that name."""

from dataclasses import dataclass, replace
from pathlib import Path

from annotation.reports import choices, from_files
from annotation.reports.from_files import Notes
from annotation.reports.verdict_files import with_verdicts
from annotation.stats.documents import DOCUMENT, INDEPENDENT
from annotation.stats.estimate import Json
from annotation.stats.options import ReportOptions, report_options
from annotation.stats.report import build_report
from annotation.stats.study import Study
from annotation.stats.vocabulary import Level, Method
from metaphorum.errors import InputError
from metaphorum.tables import ReadOptions, open_table
from metaphorum.text import CopyRule


@dataclass(frozen=True, kw_only=True)
class Analysis:
    """The command's options, which it describes and gives their defaults."""

    file: Path
    read_options: ReadOptions
    level: Level | None
    scores: Path | None
    judges: Path | None
    epsilon: float | None
    random_sample: bool
    higher_is_better: list[str] | None
    lower_is_better: list[str] | None
    document: str | None
    by: list[str] | None
    items: Path | None
    outputs: Path | None
    copy_rule: CopyRule
    copy_score: list[str] | None
    pair: list[str] | None
    exclude: list[str] | None
    keep_names: bool
    z_scores: bool
    aggregation: Method | None
    seed: int
    resamples: int

    def report(self, note: Notes) -> Json:
        study = from_files.study_of_file(self.file, self.read_options, note, self.copy_rule)
        options = self._options(study)
        study = choices.with_choices(
            study,
            exclude=self.exclude or (),
            pairs=self.pair or (),
            copy_scores=self.copy_score or (),
        )
        if self.outputs:
            study = from_files.with_outputs(
                study, self.outputs, self._of_companion, self.copy_rule, note
            )
        study = self._with_fields(study, note)
        if self.scores:
            study = self._with_scores(study, self.scores, options, note)
        if self.judges:
            study = with_verdicts(
                study,
                self.judges,
                self.read_options,
                note,
                document=self.document,
                items=self.items,
            )
            study = replace(study, random_sample=self.random_sample)
        return build_report(
            study if self.keep_names else choices.pseudonymised(study, note), options
        )

    @property
    def _of_companion(self) -> ReadOptions:
        return ReadOptions(encoding=self.read_options.encoding)

    def _options(self, study: Study) -> ReportOptions:
        criteria = {name for each in study.criteria for name in (each.name, each.option_of)}
        criteria |= study.named("criterion")
        lower = self.lower_is_better or []
        options = report_options(
            level=self.level,
            by=self.by,
            z_scores=self.z_scores,
            aggregation=self.aggregation,
            seed=self.seed,
            resamples=self.resamples,
            lower_is_better=[name for name in lower if name in criteria or not self.scores],
            document=self.document,
            epsilon=self.epsilon,
        )
        if not self.judges and (self.epsilon is not None or self.random_sample):
            raise InputError(
                "--epsilon and --random-sample are about model judges. Add --judges FILE."
            )
        if self.level not in (None, "nominal") and not any(c.is_numeric for c in study.criteria):
            raise InputError(
                f"The {self.level} level needs numbers, and the answers in {self.file.name} are "
                "not all numbers. Give words their order, as in --order Poor,Fair,Good, or name a "
                "value that means “no answer” with --missing."
            )
        return options

    def _with_fields(self, study: Study, note: Notes) -> Study:
        sources = (self.file, self.read_options, self.items)
        fields = list(self.by or ())
        if self.document and self.document != INDEPENDENT:
            fields.append(self.document)
        if fields := [name for name in dict.fromkeys(fields) if name != study.document]:
            study = from_files.with_fields(study, fields, *sources, note)
        unsaid = not (self.document or study.document)
        if self.items and unsaid and DOCUMENT in open_table(self.items, self._of_companion).header:
            study = from_files.with_fields(study, [DOCUMENT], *sources, note)
            study = replace(study, document=DOCUMENT)
        return study

    def _with_scores(self, study: Study, path: Path, options: ReportOptions, note: Notes) -> Study:
        from generation.metrics import catalogue

        stated = dict.fromkeys(self.higher_is_better or (), True)
        stated |= dict.fromkeys(self.lower_is_better or (), False)
        study = from_files.with_scores(
            study,
            path,
            self._of_companion,
            lambda name: stated.get(name, catalogue.higher_is_better(name)),
            note,
        )
        if unknown := stated.keys() - study.metrics.keys() - set(options.lower_is_better):
            raise InputError(
                f"{path.name} has no metric “{min(unknown)}”. It has: {', '.join(study.metrics)}."
            )
        return study
