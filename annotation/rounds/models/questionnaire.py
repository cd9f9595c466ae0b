from django.db import models

from annotation.rounds.models.people import Annotator, Participant
from annotation.rounds.models.rounds import Round


class QuestionnaireReply(models.Model):
    """What a person said about themselves before or after the work. No judgment refers to it."""

    round = models.ForeignKey(Round, models.CASCADE, related_name="replies", db_index=False)
    annotator = models.ForeignKey(Annotator, models.CASCADE, related_name="+")
    when = models.CharField(max_length=6)
    # The seat that wrote the draft or sent the answers, of the many that a worker may have.
    participant = models.ForeignKey(Participant, models.SET_NULL, null=True, related_name="+")
    draft = models.TextField(null=True)  # noqa: DJ001
    # By question, as each stores them. They never change once `submitted_at` is set.
    answers = models.JSONField(default=dict)
    turned_away = models.BooleanField(default=False)
    submitted_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["round", "annotator", "when"], name="one_reply")
        ]
