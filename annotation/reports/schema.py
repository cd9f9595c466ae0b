"""The report's JSON, described for the API's schema. docs/reports.md says what each key means."""

from typing import Any

from rest_framework import serializers
from rest_framework.serializers import BooleanField, CharField, DictField, IntegerField, ListField

Shape = serializers.Serializer[Any]


def number(help: str | None = None, *, required: bool = True) -> serializers.FloatField:
    """A figure, which is null where it is undefined."""
    return serializers.FloatField(allow_null=True, required=required, help_text=help)


def reason() -> CharField:
    return CharField(required=False, allow_null=True, help_text="Why a figure is null.")


def _interval(help: str = "95%.", *, required: bool = True) -> ListField:
    ends = {"child": serializers.FloatField(), "min_length": 2, "max_length": 2}
    return ListField(allow_null=True, required=required, help_text=help, **ends)  # type: ignore[arg-type]


def _ranks() -> ListField:
    help = "The best and the worst place that the tests leave open."
    return ListField(child=IntegerField(), allow_null=True, required=False, help_text=help)


def _part(help: str, *, required: bool = False) -> DictField:
    return DictField(allow_null=True, required=required, help_text=help)


class EstimateSerializer(Shape):
    value = number()
    ci = _interval(required=False)
    reason = reason()


class AlphaSerializer(EstimateSerializer):
    level = CharField(help_text="nominal, ordinal, interval or ratio.")


class PairTestSerializer(Shape):
    difference = number()
    ci = _interval()
    p = number()
    p_holm = number("Corrected for all pairs.", required=False)
    p_holm_planned = number("Corrected for the planned pairs.", required=False)
    standard_error = number(required=False)
    df = number(required=False)
    interim = _part("The sequential tests, while planned judgments are missing.")
    reason = reason()


class ComparisonSerializer(PairTestSerializer):
    a = CharField()
    b = CharField()
    planned = BooleanField()
    panel = PairTestSerializer(help_text="For these annotators alone.")
    adjusted_difference = number("Allowing for who rated what.", required=False)
    cohen_d = EstimateSerializer(required=False)
    paired_t = _part("The classical test, which does not allow for annotators.")
    wilcoxon = _part("Likewise.")
    disagrees_with = ListField(child=CharField(), required=False)


class RatedSystemSerializer(Shape):
    mean = number("Of the units' means.")
    ci = _interval("Allows for items and annotators.")
    ci_items = _interval("Allows for items alone.", required=False)
    sd = number(required=False)
    mean_of_ratings = number()
    sd_of_ratings = number(required=False)
    items = IntegerField()
    units = IntegerField()
    ratings = IntegerField()
    rank_range = _ranks()
    panel = _part("`rank_range` and `cluster`, for these annotators alone.")
    distribution = DictField(child=IntegerField(), help_text="By answer.")
    alpha = AlphaSerializer()
    z = _part("The `mean` and `ci` of standardised ratings.")
    reason = reason()


class AltTestSerializer(Shape):
    winning_rate = number()
    advantage_probability = number()
    passes = BooleanField(allow_null=True, required=False)
    reason = reason()


class EstimatedSystemSerializer(Shape):
    estimate = number("From the judge's verdicts, corrected by people's answers.")
    ci = _interval()
    reason = reason()


class CheckedJudgeSerializer(Shape):
    alt_test = AltTestSerializer(required=False)
    systems = DictField(child=EstimatedSystemSerializer(), required=False)
    comparisons = ListField(child=DictField(), required=False)
    agreement = _part("With people.")
    bias = _part("By level, position and length.")
    reason = reason()


class _ResultsSerializer(Shape):
    annotators = IntegerField()
    judges = DictField(child=CheckedJudgeSerializer(), required=False, help_text="By name.")
    breakdowns = _part("The results again, by field and group.")
    with_excluded = _part("The results again, with excluded annotators.")


class CriterionResultsSerializer(_ResultsSerializer):
    type = CharField(help_text="choice, scale, slider or text.")
    minimum = number()
    maximum = number()
    lower_is_better = BooleanField()
    has_direction = BooleanField()
    judgments = IntegerField()
    units = IntegerField()
    distribution = DictField(child=IntegerField(), required=False, help_text="By answer.")
    alpha = AlphaSerializer()
    systems = DictField(child=RatedSystemSerializer(), help_text="By name.")
    comparisons = ComparisonSerializer(many=True)
    comparisons_reason = reason()
    agreement = _part("Other coefficients, pairs of annotators and disputed units.")
    by_annotator = _part("By pseudonym.")
    labels = _part("How many units got each label.")
    variation = _part("The SDs that the planner takes from a pilot.")
    copy_treatments = _part("`systems` and `comparisons` for each treatment of copies.")
    correlations = DictField(help_text="By metric.")


class VotedSystemSerializer(Shape):
    strength = number("Bradley-Terry's, in natural logarithms with mean zero.")
    ci = _interval()
    rank_range = _ranks()
    win_rate = number("A tie counts half.")
    win_rate_ci = _interval()
    votes = IntegerField()
    wins = IntegerField()
    ties = IntegerField()
    losses = IntegerField()
    reason = reason()


class LeaderboardSerializer(_ResultsSerializer):
    votes = IntegerField()
    items = IntegerField()
    ties = IntegerField()
    lower_is_better = BooleanField()
    systems = DictField(child=VotedSystemSerializer(), help_text="By name.")
    comparisons = ComparisonSerializer(many=True)
    agreement = DictField()
    by_annotator = DictField(help_text="By pseudonym.")


class SplitHalfSerializer(Shape):
    pearson = number()
    spearman = number()
    reason = reason()


class BestWorstScoreSerializer(Shape):
    score = number("From -1 to 1.")
    shown = IntegerField()
    ci = _interval(required=False)


class BestWorstResultsSerializer(_ResultsSerializer):
    answers = IntegerField()
    tuples = IntegerField()
    split_half = SplitHalfSerializer()
    systems = DictField(child=BestWorstScoreSerializer(), help_text="By name.")
    items = DictField(child=BestWorstScoreSerializer(), help_text="By key.")


class SpanResultsSerializer(Shape):
    character_alpha = number()
    character_alpha_ci = _interval()
    character_f1 = number()
    character_f1_ci = _interval()
    judgments = IntegerField()
    units = IntegerField()
    spans = IntegerField()
    omissions = IntegerField()
    criteria = ListField(child=CharField(), help_text="Those worked out from the spans.")
    systems = DictField(child=DictField(child=IntegerField()), help_text="Counts, by name.")
    categories = DictField()
    severities = DictField()
    reason = reason()


class ReportedChangeSerializer(Shape):
    annotator = CharField(required=False, help_text="Of an exclusion.")
    kind = CharField(required=False, help_text="Of an amendment.")
    detail = CharField(required=False, help_text="Of an amendment.")
    reason = CharField()
    at = CharField()


class ReportSerializer(Shape):
    format_version = IntegerField()
    name = CharField()
    simulated = BooleanField()
    version = CharField()
    method = CharField()
    revision = IntegerField()
    options = DictField(help_text="The parameters of the request, with their defaults.")
    criteria = DictField(child=CriterionResultsSerializer(), help_text="By name.")
    preferences = DictField(child=LeaderboardSerializer(), help_text="By criterion.")
    best_worst = DictField(child=BestWorstResultsSerializer(), help_text="By criterion.")
    spans = DictField(child=SpanResultsSerializer(), help_text="By question.")
    sets = DictField(help_text="By multi-select question.")
    judges = _part("By name: each model judge's settings, and its test over all criteria.")
    copies = _part("Each system's share of copies.", required=True)
    metrics = DictField(help_text="By name: each system's automatic score.")
    repetition = _part("The two runs side by side, if the round repeats one.", required=True)
    interim = _part("Null once all planned judgments are in.", required=True)
    additions = IntegerField(help_text="How often items were added once there were results.")
    documents = _part("The `field` that names documents, and their `count`.", required=True)
    groupings = DictField(child=IntegerField(), help_text="The fields that may name documents.")
    breakdown_fields = ListField(child=CharField())
    document_fields = ListField(child=CharField())
    planned_pairs = ListField(child=ListField(child=CharField()))
    exclusions = ReportedChangeSerializer(many=True)
    amendments = ReportedChangeSerializer(many=True)
    agreement_sample = IntegerField(allow_null=True, help_text="Units, in an adaptive round.")


class _AggregatedRowSerializer(Shape):
    criterion = CharField()
    method = CharField()
    simulated = BooleanField()


class AggregatedLabelSerializer(_AggregatedRowSerializer):
    item = CharField()
    label = CharField(allow_null=True, required=False, help_text="Null on a tie.")  # type: ignore[assignment]
    confidence = number(required=False)
    system = CharField(required=False)
    rank = IntegerField(required=False)
    unit = CharField(required=False)
    votes = IntegerField(required=False)
    system_a = CharField(required=False, help_text="For preferences.")
    system_b = CharField(required=False)
    winner = CharField(allow_null=True, required=False)
    score = number("For best-worst.", required=False)


class CompetenceSerializer(_AggregatedRowSerializer):
    annotator = CharField()
    competence = number()
    judgments = IntegerField(required=False)
