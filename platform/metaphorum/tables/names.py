"""The names that people give to columns."""

import re
import unicodedata
from collections.abc import Iterable

# For each of our columns, other names in falling order of certainty. Two columns of one file that
# are equally certain are refused as ambiguous.
Aliases = dict[str, list[frozenset[str]]]

# The columns that name what one of several sheets, or a group under two header rows, is about.
SHEET, GROUP = "sheet", "group"
TIERS = ": "
"""Stands between the names from two header rows."""

_BRACKETED = re.compile(r"\s*[(\[].*[)\]]\s*$")


def composed(name: str) -> str:
    """macOS writes “è” as a letter and an accent, and other systems as one character."""
    return name if name.isascii() else unicodedata.normalize("NFC", name)


def spellings(names: Iterable[str]) -> set[str]:
    """A file's names are composed, but one that is stored may have its accents apart."""
    return {own for name in names for own in (name, unicodedata.normalize("NFD", name))}


def normalise(name: str) -> str:
    """The name without case, spacing and punctuation."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return "".join(filter(str.isalnum, folded)) or folded.strip()


def stem(name: str) -> str:
    """The normalised name without a closing remark, as in “Score (1-5)”."""
    return normalise(_BRACKETED.sub("", unicodedata.normalize("NFKC", name[:200])) or name[:200])


def _tiers(*tiers: str) -> list[frozenset[str]]:
    return [frozenset(map(normalise, tier.split())) for tier in tiers]


_ITEM = _tiers(
    "item_id item_key item_no item_number key 条目 条目编号",
    "sentence_id sent_id text_id example_id sample_id instance_id input_id source_id doc_id "
    "document_id segment_id seg_id pair_id stimulus_id subject_id question_id task_id 句子编号",
    "id uid guid 编号",
    "idx index no nr number 序号",
)
_INPUT_NAMES = (
    "input_text in_sent source source_text source_sentence src original literal 输入 原文 原句"
)
_TEXT_NAMES = "sentence sent content utterance satz texte texto phrase 文本 句子 内容"
_TURNS_NAMES = "messages conversation conversations dialogue dialog chat turns 对话"
_REFERENCE = _tiers("ref reference_text references 参考 参考答案", "out_sent", "gold target tgt")
_SYSTEM = _tiers(
    "system_name system_id sys model model_name model_id 系统 模型",
    "method generator condition algorithm approach engine 方法",
)
_RANK = _tiers("output_rank candidate_rank")
_OUTPUT_NAMES = (
    "output_text system_output model_output generation generated generated_text hypothesis hyp "
    "prediction pred out_pred candidate completion 输出 生成结果"
)
_VALUE_NAMES = "score rating judgment judgement annotation 分数 评分 得分 打分"

ITEMS: Aliases = {
    "item": _ITEM,
    "text": _tiers(_TEXT_NAMES, "input", _INPUT_NAMES, "prompt", _TURNS_NAMES, "word 词"),
    "reference": _REFERENCE,
    "label": _tiers("class category gold_label 标签 类别"),
}
OUTPUTS: Aliases = {
    "item": _ITEM,
    "system": _SYSTEM,
    "rank": _RANK,
    "output": _tiers(_OUTPUT_NAMES, "response paraphrase translation summary"),
    "input": _tiers(_INPUT_NAMES, "prompt", f"text {_TEXT_NAMES}", "messages"),
    "reference": _REFERENCE,
    "cut": [],
    "refused": [],
}
SCORES: Aliases = {
    "item": _ITEM,
    "system": _SYSTEM,
    "rank": _RANK,
    "metric": _tiers("metric_name measure 指标"),
    "value": _tiers("score 分数 得分"),
}
JUDGMENTS: Aliases = {
    "item": [*_ITEM, *_tiers("unit_id task subject stimulus case")],
    "system": _SYSTEM,
    "rank": _RANK,
    "criterion": _tiers(
        "criteria criterion_name dimension aspect 评价维度 维度 指标", "question metric attribute"
    ),
    "annotator": _tiers(
        "annotator_id annotator_name rater rater_id worker worker_id coder coder_id judge "
        "judge_id evaluator evaluator_id labeler labeller labeler_id labeller_id 标注员 标注者 "
        "标注人 评分者 评分人",
        "participant participant_id prolific_pid prolific_id reviewer respondent observer "
        "performer user user_id username completed_by",
    ),
    "value": _tiers(
        _VALUE_NAMES, "label answer choice vote grade 标签 标注 答案", "response category"
    ),
    "unit": [],
    "status": _tiers("assignment_status"),
    "guidelines_version": [],
    "submitted_at": _tiers("submit_time timestamp 提交时间", "created_at"),
    "seconds": _tiers("work_time_in_seconds lead_time duration_seconds 用时"),
    "simulated": [],
    "input": _tiers(_INPUT_NAMES, "prompt", f"text {_TEXT_NAMES}"),
    "output": _tiers(_OUTPUT_NAMES),
    "applicable": [],
    "adaptive_labelling": [],
    "document": _tiers("文档"),
}
RATINGS = _tiers(f"value {_VALUE_NAMES}")[0]
OF_A_SPAN: Aliases = {
    "start": _tiers("start_offset span_start start_char char_start begin 起点"),
    "end": _tiers("end_offset span_end end_char char_end stop 终点"),
    "category": _tiers("error_category error_type 类别", "label type tag 标签"),
    "severity": _tiers("error_severity 严重程度"),
    "note": _tiers("comment 备注"),
    "prefilled": [],
}
SPANS: Aliases = {
    **OF_A_SPAN,
    **{role: tiers for role, tiers in JUDGMENTS.items() if role != "value"},
    "criterion": JUDGMENTS["criterion"][:1],
    "output": _tiers(_OUTPUT_NAMES, "target translation response summary"),
}
MQM: Aliases = {
    # Its doc_id is a segment's number in its document.
    "item": _tiers("global_seg_id", "seg_id segment_id", "doc_seg_id", "doc_id"),
    "document": _tiers("doc"),
    "output": _tiers("target"),
    "note": _tiers("comment", "metadata"),
    **{role: SPANS[role] for role in ("system", "annotator", "input", "category", "severity")},
}
APPRAISE_ESA = (
    *("username", "system", "itemId", "itemType", "srcLang", "trgLang", "score", "documentId"),
    *("isCompleteDocument", "errorSpans", "timeStart", "timeEnd"),
)
"""The columns of a file that has no header."""
ROW_NUMBERS = _ITEM[2] | _ITEM[3]
_ABOUT_A_VOTE: Aliases = {
    "criterion": JUDGMENTS["criterion"][:1],
    **{role: JUDGMENTS[role] for role in ("annotator", "status", "simulated", "document")},
}
PREFERENCES: Aliases = {
    "system_a": _tiers("model_a sys_a system_1 model_1 model_x left_model model_left", "left"),
    "system_b": _tiers("model_b sys_b system_2 model_2 model_y right_model model_right", "right"),
    "winner": _tiers("preference preferred better 胜者", "verdict vote choice outcome", "label"),
    "winner_a": _tiers("winner_model_a"),
    "winner_b": _tiers("winner_model_b"),
    "winner_tie": [],
    "item": [_ITEM[0], *_tiers("prompt_id"), *_ITEM[1:]],
    **_ABOUT_A_VOTE,
    "input": _tiers("prompt question instruction", _INPUT_NAMES),
    "output_a": _tiers("response_a answer_a text_a completion_a output_1 response_1"),
    "output_b": _tiers("response_b answer_b text_b completion_b output_2 response_2"),
    **{role: [] for role in ("lineup", "position_a", "position_b", "length_a", "length_b")},
    "grade": [],
    "unpaid": [],
}
BEST_WORST: Aliases = {
    "best": _tiers("best_item most 最好"),
    "worst": _tiers("worst_item least 最差"),
    "tuple": _tiers("tuple_id lineup block"),
    **_ABOUT_A_VOTE,
}


def names_of(aliases: Aliases, *roles: str) -> frozenset[str]:
    return frozenset(normalise(role) for role in roles).union(
        *(tier for role in roles for tier in aliases[role])
    )


BY_KIND = {"items": ITEMS, "outputs": OUTPUTS, "scores": SCORES, "judgments": JUDGMENTS}
KNOWN = frozenset({"hitid"}).union(*(names_of(aliases, *aliases) for aliases in BY_KIND.values()))
TEXTS = names_of(ITEMS, "text", "reference") | names_of(OUTPUTS, "output")
# Not among the known names, as `model_a` or `output_a` heads one system's column in a wide file.
BY_KIND |= {"preferences": PREFERENCES, "best_worst": BEST_WORST}
