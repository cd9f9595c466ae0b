from rest_framework import serializers

from metaphorum.chat.calls import Expected


class ExpectedSerializer(serializers.Serializer[Expected]):
    summary = serializers.CharField(source="__str__")
    replies = serializers.IntegerField(help_text="Those still to get.")
    input_tokens = serializers.IntegerField(help_text="An estimate, at four bytes a token.")
    most_output_tokens = serializers.IntegerField()
    stored = serializers.IntegerField(help_text="Replies that the project has already.")
    unanswered = serializers.IntegerField(help_text="Sent before, with no reply.")
