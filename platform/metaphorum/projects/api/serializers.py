from typing import Any

from rest_framework import serializers

from metaphorum.projects.models import AuditEvent, Membership, Role, Token, User
from metaphorum.projects.tokens import DEFAULT_DAYS, LONGEST_LABEL, MOST_DAYS


class AccountSerializer(serializers.ModelSerializer[User]):
    username = serializers.CharField(max_length=150)
    administrator = serializers.BooleanField(source="is_superuser", default=False)
    active = serializers.BooleanField(source="is_active", read_only=True)

    class Meta:
        model = User
        fields = ("id", "username", "administrator", "active", "last_login")
        read_only_fields = ("last_login",)


class AccountChangeSerializer(serializers.Serializer[Any]):
    active = serializers.BooleanField()


class SignInLinkSerializer(serializers.Serializer[Any]):
    link = serializers.URLField()


class TokenSerializer(serializers.ModelSerializer[Token]):
    class Meta:
        model = Token
        fields = ("id", "label", "created_at", "expires_at")


class NewTokenSerializer(TokenSerializer):
    label = serializers.CharField(max_length=LONGEST_LABEL)  # type: ignore[assignment]
    days = serializers.IntegerField(
        min_value=1, max_value=MOST_DAYS, default=DEFAULT_DAYS, write_only=True
    )
    token = serializers.CharField(read_only=True, help_text="Shown this once.")

    class Meta:
        model = Token
        fields = (*TokenSerializer.Meta.fields, "days", "token")
        read_only_fields = ("created_at", "expires_at")


class ProjectSerializer(serializers.Serializer[Membership]):
    """A project, as one of its members sees it."""

    name = serializers.SlugField(source="project.name", max_length=64)
    created_at = serializers.DateTimeField(source="project.created_at", read_only=True)
    archived_at = serializers.DateTimeField(
        source="project.archived_at", read_only=True, allow_null=True
    )
    role = serializers.ChoiceField(Role.choices, read_only=True)


class MemberRoleSerializer(serializers.Serializer[Any]):
    role = serializers.ChoiceField(Role.choices)
    contributes = serializers.BooleanField(
        required=False, help_text="Lets a researcher import judgments and run metrics."
    )


class MemberSerializer(MemberRoleSerializer):
    id = serializers.IntegerField(read_only=True)
    username = serializers.CharField(source="user.username", max_length=150)


class ListedMemberSerializer(MemberSerializer):
    pseudonym = serializers.CharField(
        allow_null=True, help_text="If they have annotated. Only managers are told."
    )


class NewMemberSerializer(MemberSerializer):
    existing = serializers.BooleanField(
        default=False, write_only=True, help_text="Add an account that exists, not a new one."
    )
    link = serializers.URLField(read_only=True, allow_null=True, help_text="For a new account.")


class AuditEventSerializer(serializers.ModelSerializer[AuditEvent]):
    user = serializers.CharField(source="user.username", allow_null=True)

    class Meta:
        model = AuditEvent
        fields = ("id", "created_at", "user", "action", "details")
