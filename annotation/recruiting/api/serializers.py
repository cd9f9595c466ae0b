"""What the API sends. Commands print the same fields. Money is a string, never a float."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from annotation.recruiting.careless_work import Suspicion, describe_suspicion
from annotation.recruiting.fair_pay import TopUp
from annotation.recruiting.listings import listed_shortfalls, public_url
from annotation.recruiting.models import Bonus, Campaign, GoldItem, Submission


def money(**options: Any) -> serializers.DecimalField:
    return serializers.DecimalField(max_digits=24, decimal_places=2, **options)


class ChannelSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    summary = serializers.CharField()
    warning = serializers.CharField()
    missing = serializers.CharField(help_text="What must be set before it can be used.")


class SpendingSerializer(serializers.Serializer[Any]):
    currency = serializers.CharField()
    limit = money()
    hourly_target = money()
    paid = money(help_text="To workers, without fees.")
    fees = money()
    held = money(help_text="For open places, work under review and bonuses on their way.")
    left = money()


class CampaignSerializer(serializers.ModelSerializer[Campaign]):
    purpose = serializers.CharField()
    state = serializers.CharField()
    url = serializers.SerializerMethodField(help_text="The address of an open link.")
    approved = serializers.IntegerField()
    waiting = serializers.IntegerField(help_text="Submissions that wait for a manager.")

    class Meta:
        model = Campaign
        fields = (
            *("name", "channel", "purpose", "state", "simulated", "places", "url", "approved"),
            *("waiting", "paused_there", "ends_at", "synced_at", "problems", "settings"),
        )

    def get_url(self, campaign: Campaign) -> str | None:
        return public_url(campaign)


class QuoteSerializer(serializers.Serializer[Any]):
    currency = serializers.CharField()
    places = serializers.IntegerField()
    rewards = money()
    fees = money()
    total = money(help_text="Send this to publish.")
    expected_hourly_pay = money(allow_null=True)
    balance = money(allow_null=True, help_text="What the marketplace account holds.")
    advice = serializers.SerializerMethodField()

    def get_advice(self, quote: Any) -> list[str]:
        return list(self.context["advice"])


class ShortfallSerializer(serializers.Serializer[Any]):
    submission = serializers.IntegerField(source="submission.pk", help_text="Their latest.")
    annotator = serializers.CharField(source="submission.annotator.pseudonym")
    worker_id = serializers.CharField(source="submission.worker_id", allow_null=True)
    reference = serializers.CharField(source="submission.remote_id")
    amount = money()


class PaySerializer(serializers.Serializer[Any]):
    submissions = serializers.IntegerField(source="pay.submissions")
    unfinished = serializers.IntegerField(source="pay.unfinished")
    median_seconds = serializers.FloatField(source="pay.median_seconds")
    hourly = money(source="pay.hourly")
    lowest_hourly = money(source="pay.lowest_hourly", help_text="For a person's own time.")
    target = money(source="pay.target")
    shortfall = money(source="pay.shortfall")
    top_up_total = money(source="total", help_text="With fees. Send this to pay the top-up.")
    top_ups = serializers.SerializerMethodField(help_text="What each person would get.")

    @extend_schema_field(ShortfallSerializer(many=True))
    def get_top_ups(self, quote: TopUp) -> list[Any]:
        listed = listed_shortfalls(quote.campaign, quote.pay)
        rows = [{"submission": submission, "amount": amount} for submission, amount in listed]
        return list(ShortfallSerializer(rows, many=True).data)


class SubmissionSerializer(serializers.ModelSerializer[Submission]):
    annotator = serializers.CharField(source="annotator.pseudonym")
    worker_id = serializers.CharField(allow_null=True)
    reference = serializers.CharField(
        source="remote_id", help_text="The marketplace's ID for it, or the completion code."
    )
    status = serializers.CharField()
    match = serializers.CharField()
    decision = serializers.CharField(help_text="One that the marketplace has yet to carry out.")
    tasks = serializers.IntegerField()
    reward = money(source="amount")
    test = serializers.CharField(help_text="passed or failed, if the visit had a screening test.")
    owed = money(help_text="What approving would pay, with bonuses that have not arrived.")
    turned_away = serializers.BooleanField(help_text="By a condition of entry.")

    class Meta:
        model = Submission
        fields = (
            *("id", "annotator", "worker_id", "reference", "status", "match", "decision", "tasks"),
            *("reward", "reason", "test", "owed", "return_asked_at", "turned_away"),
        )


class BonusSerializer(serializers.ModelSerializer[Bonus]):
    kind = serializers.CharField()
    state = serializers.CharField()
    amount = money()
    fee = money()

    class Meta:
        model = Bonus
        fields = ("id", "submission", "kind", "state", "amount", "fee", "reason")


class GoldItemSerializer(serializers.ModelSerializer[GoldItem]):
    use = serializers.CharField()

    class Meta:
        model = GoldItem
        fields = ("use", "input", "output", "answers", "feedback")


class ScreeningResultSerializer(serializers.Serializer[Any]):
    annotator = serializers.CharField()
    simulated = serializers.BooleanField()
    passed = serializers.BooleanField(allow_null=True)
    why = serializers.CharField()
    round = serializers.CharField(allow_null=True)
    decided_at = serializers.DateTimeField(allow_null=True)
    findings = serializers.ListField(child=serializers.DictField())


class AnnotatorFlagSerializer(serializers.Serializer[Any]):
    annotator = serializers.CharField()
    sign = serializers.CharField()
    description = serializers.SerializerMethodField()

    def get_description(self, flag: Suspicion) -> str:
        return describe_suspicion(flag)


class PoolSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    people = serializers.IntegerField()
    members = serializers.IntegerField(help_text="Those who passed.")
