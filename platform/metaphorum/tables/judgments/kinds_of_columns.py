"""What a column's name and cells say about it: whose it is, and whether it holds answers."""

import re
from collections.abc import Collection
from itertools import islice

from metaphorum.tables.names import normalise
from metaphorum.tables.numbers import MISSING, parse_labelled, parse_number
from metaphorum.tables.outputs import MODEL_NAME, OWN_SYSTEM
from metaphorum.tables.table import Table

RATER = (
    r"(?:annotator|annot|ann|rater|coder|judge|worker|evaluator|labell?er|reviewer|participant|"
    r"observer|标注员|标注者|评分者)(?:[ _.-]?[0-9]+|[ _.-][^\W_]+|(?-i:[A-Z]))"
)
RATER_NAME = re.compile(RATER, re.IGNORECASE)
RATER_COLUMN = re.compile(rf"(?:(.+?)[ _.:-]+)?({RATER})(?:[ _.:-]+(.+))?", re.IGNORECASE)
# The usual criteria, as nouns and as adjectives.
ASPECT = re.compile(
    r"(?<![a-z])(?:fluen|adequa|coheren|consisten|relevan|natural|qualit|informativ|gramma|"
    r"metaphoric|creativ|similar|novel|readab|faithful|factual|accura|helpful|harmless|simplic|"
    r"concise|engaging|toxic)[a-z]*|流畅|连贯|相关|忠实|准确",
    re.IGNORECASE,
)
MOST_CATEGORIES = 30

_SAMPLE_ROWS = 2000
# Some of these are people's names too, so they are reason only to ask.
_SYSTEM = re.compile(
    r"^(?:system|sys|model)[ _.-]?(?:[a-z]|[0-9]+)$|(?<![a-z0-9])(?:(?:m|by|flan)?t5|m?bart|bert|"
    r"roberta|pegasus|marian|nllb|bloom|pythia|lstm|transformer|seq2seq|deepl|[0-9]+b)"
    r"(?![a-z]|.?score)",
    re.IGNORECASE,
)
# Nouns for qualities, other usual criteria, and questions.
_CRITERION = re.compile(
    r"[a-z]{2}(?<!refer)(?:ness|ity|[ae]nc[ey]|acy)(?![a-z])|[性度]$|"
    r"[?？]|(?: [^ ]+){3}|^q[ _.-]?[0-9]|"
    r"^(?:is|has|contains)[ _]|(?<![a-z])(?:overall|style|tone|wit|humou?r|funny|meaning|content|"
    r"structure|spelling|syntax|semantics|coverage|safety|bias|empathy|interest|sentiment|emotion|"
    r"arousal|irony|sarcasm|metaphor|imagery|hallucination|question|criterion)(?![a-z])",
    re.IGNORECASE,
)
_WORD_STARTS = re.compile(r"(?<=[a-z])(?=[A-Z])")
_KEY = re.compile(r"(?:^|[ _.-])(?:ids?|idx|index|uuid|guid|pid|key|hash|nr|no)$", re.IGNORECASE)
_CONSENT = (
    r"consent|\bi (?:agree|confirm|understand|have read|am (?:at least|over) 18)|"
    r"\bagree to (?:take part|participate)|同意参"
)
_RECORD_KEEPING = re.compile(
    r"(?:^|[ _.-])(?:ids?|uuid|guid|pid|hash|time|timestamp|date|at|duration|comments?|notes?|"
    r"remarks?|feedback|email|batch|split|majority|mean|average|avg|total|sum|median|sd|std|"
    r"counts?|number|num|consensus|final)(?:$|[ _.-])|^n[ _.]|^(?:n|sheet)$"
    r"|备注|时间|日期|平均|总分"
    # These can also be part of a criterion's name, as in word_order.
    r"|^(?:(?:annotator|rater|worker|coder|judge|participant|user|native|first|last|presentation|"
    r"display|trial|item)[0-9]*[ _.-]?)?"
    r"(?:age|gender|sex|name|country|language|order|position|agreement)$"
    r"|(?:worker|completion|participant|survey|random)[ _.-]?code"
    # What survey tools add.
    r"|^(?:finished|progress|attention.*|distribution.?channel|ip.?address|last.?page|"
    rf"location.*|recipient.*|(?:start|end|recorded|submit).?date|response.?id)$|{_CONSENT}",
    re.IGNORECASE,
)
_CHECK = re.compile(
    r"(?:is)?(?:(?:attention|attn)(?:check|test)|catchtrial|honeypot)|is(?:attention|catch)"
)
_OPTION = re.compile(
    r"(?:n|num|votes?|count)?(?:yes|no|true|false|maybe|unsure|tie|pos|neg|positive|negative|"
    r"neutral|agree|disagree|entailment|contradiction|(?:in)?correct|good|bad|better|worse|same|"
    r"是|否)(?:votes?|count)?|votes.+|.+votes"
)
_ANSWER_KEY = re.compile(r"(?:^|[ _.-])(?:gold|truth|reference)(?:$|[ _.-])", re.IGNORECASE)
# A question's text may quote any sentence, so single words prove nothing there.
_ABOUT_THE_RESPONDENT = re.compile(
    r"\byour (?:\w+ ){0,2}(?:age|gender|sex|name|id|code|e-?mail|language|nationality|country|"
    r"education|proficiency|occupation)\b|how old are you|native (?:\w+ )?speaker|attention check|"
    r"you(?:['’]re| are) (?:still )?paying attention|"
    r"(?:prolific|worker|mturk|participant)[ _]?(?:p?id|code)|您的(?:年龄|性别|姓名)|"
    rf"^(?:age|gender|sex|name|score|total (?:score|points))\W*$|{_CONSENT}",
    re.IGNORECASE,
)


def is_key_name(name: str) -> bool:
    return bool(_KEY.search(_WORD_STARTS.sub("_", name[:200])))


def keeps_records(name: str) -> bool:
    """Such as consent, an ID, a hash, a count or a time."""
    return bool(_RECORD_KEEPING.search(_WORD_STARTS.sub("_", name[:200]))) or marks_checks(name)


def marks_checks(name: str) -> bool:
    return bool(_CHECK.fullmatch(normalise(name[:200])))


def names_a_system(name: str) -> bool:
    name = name[:200]
    return bool(MODEL_NAME.search(name) or OWN_SYSTEM.fullmatch(name) or _SYSTEM.search(name))


def names_a_criterion(name: str) -> bool:
    return bool(ASPECT.search(name[:200]) or _CRITERION.search(name[:200]))


def are_options(names: Collection[str]) -> bool:
    """Such as “yes” and “no”, which name neither annotators nor criteria."""
    return len(names) > 1 and all(_OPTION.fullmatch(normalise(name[:200])) for name in names)


def is_answer_key(name: str) -> bool:
    return bool(_ANSWER_KEY.search(name))


def is_about_the_respondent(question: str) -> bool:
    return bool(_ABOUT_THE_RESPONDENT.search(question[:2000]))


def sample_of(table: Table, index: int) -> list[str]:
    cells = (cells[index].strip() for _, cells in table.rows())
    return list(islice((c for c in cells if c and c.casefold() not in MISSING), _SAMPLE_ROWS))


def numbers_in(cells: list[str]) -> list[float]:
    """None unless most cells are numbers, with or without a label as in “3 - Good”."""
    numbers = [n for cell in cells if (n := parse_number(parse_labelled(cell)[0])) is not None]
    return numbers if len(numbers) > len(cells) / 2 else []


def holds_answers(cells: list[str]) -> bool:
    """Whether the cells are numbers, but not as long as IDs and hashes, or a few categories."""
    if numbers := numbers_in(cells):
        return not all(number.is_integer() and abs(number) >= 100_000 for number in numbers[:20])
    distinct = set(cells)
    # An option may be a sentence, but then it comes again.
    longest = 200 if len(distinct) <= len(cells) / 3 and len(distinct) <= 10 else 40
    return 0 < len(distinct) <= MOST_CATEGORIES and max(map(len, distinct)) <= longest
