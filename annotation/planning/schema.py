"""The JSON of a plan and of the check before launch, described for the API's schema."""

from rest_framework.serializers import BooleanField, CharField, DictField, IntegerField, ListField

from annotation.reports.schema import Shape, number, reason


class MixSerializer(Shape):
    items = IntegerField()
    annotators = IntegerField()
    ratings_per_unit = IntegerField()
    power = number()
    cautious_power = number("If annotators' tastes differ as much as the pilot allows.")
    smallest_difference = number("That is found with the wanted power.")
    tasks = number()
    hours = number()
    cost = number()
    reason = reason()


class PlanPilotSerializer(Shape):
    name = CharField()
    criterion = CharField()
    annotators = IntegerField()
    high_taste_sd = number()
    judge = CharField(help_text="Of its model judges, the one that would help most.")


class MixesSerializer(Shape):
    design = MixSerializer(help_text="The mix that was asked about.")
    cheapest = MixSerializer(allow_null=True, help_text="Of those that reach the power.")


class PlanSerializer(MixesSerializer):
    version = CharField()
    method = CharField()
    simulated = BooleanField(help_text="Whether the pilot is.")
    pilot = PlanPilotSerializer(allow_null=True)
    options = DictField(child=number(), help_text="The parameters, with their defaults.")
    sources = DictField(child=CharField(), help_text="Where each of the options came from.")
    mixes = MixSerializer(many=True)
    cheapest_reason = reason()
    without_judge = MixesSerializer(required=False, help_text="With `judged_items`.")


class TextChangeSerializer(Shape):
    item = CharField()
    system = CharField(help_text="Empty for an input.")
    written = CharField()
    shown = CharField()


class FindingSerializer(Shape):
    kind = CharField()
    severity = CharField(help_text="warning or note.")
    message = CharField()
    systems = ListField(child=CharField())
    count = IntegerField(allow_null=True)
    examples = ListField(child=CharField(), help_text="The keys of the first few items concerned.")
    changes = TextChangeSerializer(many=True, help_text="What detokenising does to the first few.")
    remedy = DictField(help_text="The draft's settings that would remove the finding.")


class SmallestDifferenceSerializer(Shape):
    annotators = IntegerField()
    difference = number()


class CriterionPowerSerializer(Shape):
    criterion = CharField()
    pilot = CharField(allow_null=True, help_text="The round that the SDs come from.")
    power = number()
    smallest = SmallestDifferenceSerializer(many=True)


class LaunchCheckSerializer(Shape):
    items = IntegerField()
    items_checked = IntegerField()
    findings = FindingSerializer(many=True, help_text="Warnings first.")
    primary_comparisons = ListField(child=ListField(child=CharField()))
    power = CriterionPowerSerializer(many=True)
    power_reason = reason()
