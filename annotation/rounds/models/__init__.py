from annotation.rounds.models.people import (
    Annotator,
    AnnotatorIdentity,
    Exclusion,
    Link,
    Participant,
    VoteWeights,
)
from annotation.rounds.models.questionnaire import QuestionnaireReply
from annotation.rounds.models.review import Flag, Override, Prefill
from annotation.rounds.models.rounds import Amendment, Guidelines, Round, Snapshot, rounds_of
from annotation.rounds.models.units import (
    DocumentVersion,
    ImportedDocument,
    Member,
    Pairing,
    Reservation,
    ReservedPlace,
    SampledOutput,
    Task,
    Unit,
)
from annotation.rounds.models.work import Assignment, Judgment

__all__ = [
    "Amendment",
    "Annotator",
    "AnnotatorIdentity",
    "Assignment",
    "DocumentVersion",
    "Exclusion",
    "Flag",
    "Guidelines",
    "ImportedDocument",
    "Judgment",
    "Link",
    "Member",
    "Override",
    "Pairing",
    "Participant",
    "Prefill",
    "QuestionnaireReply",
    "Reservation",
    "ReservedPlace",
    "Round",
    "SampledOutput",
    "Snapshot",
    "Task",
    "Unit",
    "VoteWeights",
    "rounds_of",
]
