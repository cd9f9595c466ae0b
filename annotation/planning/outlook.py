"""The check before launch and the draft's own power, as one result for page, API and command."""

from dataclasses import asdict

from django.utils.translation import gettext as _

from annotation.planning.checks import ENOUGH_ANNOTATORS, check_draft
from annotation.planning.from_rounds import design_of, latest_pilots, scales_of
from annotation.planning.model import model_of
from annotation.planning.survey import ITEMS_FOR_A_PAGE, Survey, survey_of
from annotation.rounds.models import Round
from annotation.stats.estimate import Json
from metaphorum.corpora.models import Dataset, Item
from metaphorum.errors import InputError
from metaphorum.projects.names import find_named
from metaphorum.wording import page_labels

_TRAINING_ITEMS_FOR_A_PAGE = 100_000
_MORE_ANNOTATORS = (ENOUGH_ANNOTATORS, 30)
_LEAST_LOAD = 3


def outlook_of(round: Round, *, training: str = "", thorough: bool = False) -> Json:
    """`training` names a dataset to compare the items with. `thorough` lifts a page's limits."""
    survey = survey_of(round, None if thorough else ITEMS_FOR_A_PAGE)
    dataset = _training_set(round, training, thorough) if training else None
    outlook = {
        "items": survey.item_count,
        "items_checked": len(survey.items),
        "findings": [asdict(finding) for finding in check_draft(survey, dataset)],
        "primary_comparisons": round.protocol.planned_pairs,
    }
    try:
        return outlook | _power(survey)
    except InputError as error:
        return outlook | {"power": [], "power_reason": str(error)}


def _training_set(round: Round, name: str, thorough: bool) -> Dataset:
    dataset = find_named(Dataset.objects.filter(project=round.project), name, "dataset")
    command = f"metaphorum round check {round.project.name}/{round.name} --training {name}"
    if not thorough and Item.objects.filter(dataset=dataset).count() > _TRAINING_ITEMS_FOR_A_PAGE:
        if page_labels() is not None:
            raise InputError(
                _(
                    "%(name)s has more than %(limit)s items, which is too many to compare here. "
                    "Choose a smaller dataset, or ask an administrator to check it on the server."
                )
                % {"name": name, "limit": f"{_TRAINING_ITEMS_FOR_A_PAGE:,}"}
            )
        raise InputError(
            _("%(name)s has more than %(limit)s items. Compare with it by command: %(command)s")
            % {
                "name": name,
                "limit": f"{_TRAINING_ITEMS_FOR_A_PAGE:,}",
                "command": command,
            }
        )
    return dataset


def _power(survey: Survey) -> Json:
    """For each question: with the annotators that the draft has or needs, and with more."""
    design = design_of(survey)
    own = design["annotators"]
    # More people than this would share too few ratings of a pair of systems to add anything.
    ratings = 2 * design["items"] * design["ratings_per_unit"] * design["outputs_per_item"]
    counts = [own, *(count for count in _MORE_ANNOTATORS if own < count <= ratings / _LEAST_LOAD)]
    pilots, entries = latest_pilots(survey.round), []
    scales = scales_of(survey.protocol)
    for name, (_low, high) in scales.items():
        earlier, pilot = pilots.get(name, (None, None))
        # Typical SDs are shares of a scale's range.
        if high is None and pilot is None:
            continue
        model = model_of({}, draft=design_of(survey, name), pilot=pilot)
        smallest = [
            {
                "annotators": n,
                "difference": model.smallest_difference(model.mix._replace(annotators=n)),
            }
            for n in counts
        ]
        entries.append(
            {
                "criterion": name,
                "pilot": earlier and earlier.name,
                "power": model.options.power,
                "smallest": smallest,
            }
        )
    if len(entries) == len(scales):
        return {"power": entries}
    reason = _(
        "Counts of spans and penalties depend on the texts and the weights, so they get a figure "
        "only from a pilot. Run the same question on ten items or more first."
    )
    return {"power": entries, "power_reason": reason}
