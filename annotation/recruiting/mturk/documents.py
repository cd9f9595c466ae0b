"""The XML and the qualification requirements that MTurk's API takes and gives."""

from collections.abc import Sequence
from typing import Any
from xml.sax.saxutils import escape

from defusedxml.ElementTree import fromstring

RECEIPT_FIELD = "receipt"

_SCHEMAS = "http://mechanicalturk.amazonaws.com/AWSMechanicalTurkDataSchemas/"
_APPROVAL_RATE = "000000000000000000L0"
_APPROVED_COUNT = "00000000000000000040"
_LOCALE = "00000000000000000071"
_ADULT = "00000000000000000060"


def external_question(url: str) -> str:
    return (
        f'<ExternalQuestion xmlns="{_SCHEMAS}2006-07-14/ExternalQuestion.xsd">'
        f"<ExternalURL>{escape(url)}</ExternalURL><FrameHeight>0</FrameHeight>"
        "</ExternalQuestion>"
    )


def receipt_in(answer_xml: str) -> str:
    """The receipt among a worker's form fields; empty if there is none."""
    try:
        answers = fromstring(answer_xml)
    except (SyntaxError, ValueError):
        # Workers control this text, and one bad form must not hold up everyone's pay.
        return ""
    for answer in answers:
        if answer.findtext("{*}QuestionIdentifier") == RECEIPT_FIELD:
            return answer.findtext("{*}FreeText", "").strip()
    return ""


def requirements(
    *,
    min_approval_rate: int = 0,
    min_approved: int = 0,
    countries: Sequence[str] = (),
    adult: bool = False,
    holding: Sequence[str] = (),
    lacking: Sequence[str] = (),
) -> list[dict[str, Any]]:
    """`holding` and `lacking` are IDs of our own qualification types."""
    rules = [_rule(type_id, "Exists") for type_id in holding]
    rules += [_rule(type_id, "DoesNotExist") for type_id in lacking]
    for type_id, least in ((_APPROVAL_RATE, min_approval_rate), (_APPROVED_COUNT, min_approved)):
        if least:
            rules.append(_rule(type_id, "GreaterThanOrEqualTo", IntegerValues=[least]))
    if countries:
        rules.append(_rule(_LOCALE, "In", LocaleValues=[{"Country": code} for code in countries]))
    if adult:
        rules.append(_rule(_ADULT, "EqualTo", IntegerValues=[1]))
    return rules


def _rule(type_id: str, comparator: str, **values: object) -> dict[str, Any]:
    return {
        "QualificationTypeId": type_id,
        "Comparator": comparator,
        "ActionsGuarded": "DiscoverPreviewAndAccept",
        **values,
    }
