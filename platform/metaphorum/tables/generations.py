"""What tools that run models write: lm-evaluation-harness, Inspect, batch results and chats."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from metaphorum.conversations import conversation_text, is_conversation, turns_of
from metaphorum.errors import AmbiguousError, Choice, InputError
from metaphorum.tables import names
from metaphorum.tables.findings import Findings, Summary, quote
from metaphorum.tables.nested import cell_of, follow, leaves, parse_nested
from metaphorum.tables.options import ReadOptions
from metaphorum.tables.table import Row, Table
from metaphorum.wording import gettext, gettext_noop

_CUT_SHORT = ("length", "max_tokens", "model_length", "max_output_tokens")
# Inspect's grades: correct, partly correct, incorrect and no answer.
_GRADES = {"C": "1", "P": "0.5", "I": "0", "N": "0", "true": "1", "false": "0"}


class _Generation(NamedTuple):
    item: Any
    output: str | None
    """None where the request failed."""
    system: Any = None
    input: str = ""
    reference: str = ""
    cut: bool = False
    rank: str = ""


def _said(content: Any) -> str | None:
    """A message's content is a text or a list of parts, among which may be its reasoning."""
    if not isinstance(content, list):
        return content if isinstance(content, str) else None
    spoken = (part for part in content if follow(part, "type") in ("text", "output_text"))
    return "".join(cell_of(part.get("text")) for part in spoken)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _only(cell: str) -> str:
    """The one text of a list, and nothing if it has several."""
    if not isinstance(value := parse_nested(cell), list):
        return cell
    return cell_of(value[0]) if len(value) == 1 else ""


def _of_harness(row: dict[str, str]) -> Iterator[_Generation]:
    document, arguments = parse_nested(row["doc"]), parse_nested(row.get("arguments", ""))
    known = names.names_of(names.OUTPUTS, "input") | {"question", "article", "document"}
    texts = [
        text
        for name, text in (document.items() if isinstance(document, dict) else ())
        if isinstance(text, str) and names.stem(name) in known
    ]
    prompt = follow(arguments, "gen_args_0", "arg_0") or follow(arguments, 0, 0)
    given = texts[0] if len(texts) == 1 else cell_of(prompt)
    answers = _listed(parse_nested(row["filtered_resps"]))
    for answer in answers[0] if len(answers) == 1 and isinstance(answers[0], list) else answers:
        # Such a task gives a likelihood and a flag for each choice.
        if not isinstance(answer, str) or follow(answers, 0, 1) in ("True", "False", True, False):
            raise InputError(
                gettext(
                    "This task of lm-evaluation-harness scored given choices, and generated no "
                    "text. Its metrics can be imported as scores."
                )
            )
        yield _Generation(row["doc_id"], answer, None, given, _only(row.get("target", "")))


def _of_inspect(row: dict[str, str]) -> Iterator[_Generation]:
    given = row["input"]
    if turns := turns_of(given):
        given = conversation_text([{"role": t["role"], "content": t.get("content")} for t in turns])
    choice = follow(parse_nested(row["output"]), "choices", 0)
    output = None if row.get("error") else _said(follow(choice, "message", "content"))
    is_cut = follow(choice, "stop_reason") in _CUT_SHORT
    yield _Generation(
        row["id"], output, row["model"], given, _only(row["target"]), is_cut, row["epoch"]
    )


def _of_batch(row: dict[str, str]) -> Iterator[_Generation]:
    body = follow(parse_nested(row["response"]), "body")
    key, model = row["custom_id"], follow(body, "model")
    messages = [o for o in _listed(follow(body, "output")) if follow(o, "type") == "message"]
    for choice in (choices := _listed(follow(body, "choices"))):
        parts = (follow(choice, "message", "content"), follow(choice, "message", "refusal"))
        text = _said(next((part for part in parts if part is not None), follow(choice, "text")))
        yield _Generation(key, text, model, cut=follow(choice, "finish_reason") in _CUT_SHORT)
    if not choices:
        text = "".join(_said(each.get("content")) or "" for each in messages) if messages else None
        is_cut = follow(body, "incomplete_details", "reason") in _CUT_SHORT
        yield _Generation(key, text, model, cut=is_cut)


def _of_request(row: dict[str, str]) -> Iterator[_Generation]:
    body = parse_nested(row["body"])
    given = follow(body, "messages") or follow(body, "input") or follow(body, "prompt")
    yield _Generation(row["custom_id"], None, input=cell_of(given))


_Reader = Callable[[dict[str, str]], Iterator[_Generation]]
_INSPECT = {"id", "epoch", "input", "target", "output", "model"}
# Each tool's name, the columns by which it is known, and its reader.
_TOOLS: list[tuple[str, set[str], _Reader]] = [
    (gettext_noop("lm-evaluation-harness log"), {"doc_id", "doc", "filtered_resps"}, _of_harness),
    (gettext_noop("Inspect log"), _INSPECT, _of_inspect),
    (gettext_noop("batch results"), {"custom_id", "response"}, _of_batch),
    (gettext_noop("batch requests"), {"custom_id", "url", "body"}, _of_request),
]


def plain_outputs(
    table: Table, options: ReadOptions, roles: Collection[str]
) -> tuple[Table, ReadOptions]:
    """A tool's file as a table of these columns: those of outputs, or those of items."""
    for layout, signature, read in _TOOLS:
        if signature <= set(table.header) and _holds_objects(table, signature):
            table = _unfolded(table, options, gettext(layout), read, roles)
            return table, table.options
    if "output" in roles and table.find("output", *names.names_of(names.OUTPUTS, "output")) is None:
        return _with_last_turns(table, options), options
    return table, options


def _holds_objects(table: Table, columns: set[str]) -> bool:
    return any(isinstance(parse_nested(row[c]), dict) for row in table.dicts() for c in columns)


def _unfolded(
    table: Table, options: ReadOptions, layout: str, read: _Reader, roles: Collection[str]
) -> Table:
    _require_one_filter(table)
    of_items = "output" not in roles
    found: list[tuple[int, dict[str, str]]] = []
    failed: list[int] = []
    for (number, cells), row in zip(table.rows(), table.dicts(), strict=True):
        mapped = {
            role: _chosen(cells[table.require(column)], table.header[table.require(column)], table)
            if column
            else ""
            for role, column in options.mapping.items()
        }
        for each in read(row):
            own = {role: cell_of(value) for role, value in each._asdict().items()}
            own |= {"text": each.input} | {r: c for r, c in mapped.items() if c is not None}
            if each.output is None and not of_items:
                failed.append(number)
            else:
                found.append((number, own))
    if of_items:
        found = list({own["item"]: (number, own) for number, own in found}.values())
    if not found:
        raise InputError(gettext("{file} holds no outputs.", file=table.summary.file))
    header = [r for r in [*roles, *options.mapping] if any(own.get(r) for _, own in found)]
    header = list(dict.fromkeys([*header, "text" if of_items else "output"]))
    if "system" in header and options.systems and len({own["system"] for _, own in found}) == 1:
        header.remove("system")

    def rows(summary: Summary, findings: Findings) -> Iterator[Row]:
        summary.layout, summary.nested = layout, []
        if read is _of_harness and not of_items and "output" not in options.mapping:
            summary.notes.append(
                gettext(
                    "The outputs are what the task's filter kept. For the model's whole answers, "
                    "use --map output=resps."
                )
            )
        for number in failed:
            findings.remark(number, gettext("Requests that failed or gave no text, left out"))
        return ((number, [own.get(role, "") for role in header]) for number, own in found)

    return table.derive(header, rows, replace(options, mapping={}))


def _chosen(cell: str, column: str, table: Table) -> str | None:
    """The cell that --map names. None leaves it to the tool's reader to find the text within."""
    value = parse_nested(cell) if column in table.summary.nested else None
    if value is None or is_conversation(value):
        return cell
    parts = [text for _path, text in leaves(value, column)]
    return "".join(parts) if len(parts) < 2 else None


def _require_one_filter(table: Table) -> None:
    """The harness writes each document once for every filter of its task."""
    if {"filter", "filtered_resps"} <= set(table.header) and (
        len(filters := dict.fromkeys(row["filter"] for row in table.dicts())) > 1
    ):
        raise AmbiguousError(
            gettext("{file} has each answer after several filters.", file=table.summary.file),
            (Choice(quote(name), {"where": [f"filter={name}"]}) for name in filters),
        )


def _with_last_turns(table: Table, options: ReadOptions) -> Table:
    """In a chat that ends with the assistant's turn, that is the output and the rest its input."""
    index = table.locate("messages")
    if index is None or any(options.systems.values()) or "input" in options.mapping:
        return table

    def is_answered(cells: list[str]) -> bool:
        return any(turn["role"] == "assistant" for turn in turns_of(cells[index])[-1:])

    if not any(is_answered(cells) for _, cells in table.rows()):
        return table

    def rows(summary: Summary, findings: Findings) -> Iterator[Row]:
        summary.layout = gettext("chats, whose last turn is the output")
        for number, cells in table.rows():
            turns = turns_of(cells[index])
            if not is_answered(cells) or (output := _said(turns[-1].get("content"))) is None:
                findings.remark(number, gettext("Chats that end in no answer, left out"))
                continue
            cells[index] = conversation_text(turns[:-1]) if turns[:-1] else ""
            yield number, [*cells, output]

    return table.derive([*table.header, "output"], rows)


def plain_scores(table: Table, options: ReadOptions) -> tuple[Table, ReadOptions]:
    """An Inspect log as a row for each score, whose epochs are the ranks of its outputs."""
    _require_one_filter(table)
    if not _INSPECT | {"scores"} <= set(table.header) or options.mapping:
        return table, options

    def rows(summary: Summary, findings: Findings) -> Iterator[Row]:
        summary.layout = gettext("Inspect log")
        for (number, _cells), row in zip(table.rows(), table.dicts(), strict=True):
            scores, system = parse_nested(row["scores"]), next(iter(options.systems), row["model"])
            for scorer, score in scores.items() if isinstance(scores, dict) else ():
                for metric, value in leaves(follow(score, "value"), scorer):
                    yield (
                        number,
                        [row["id"], system, row["epoch"], metric, _GRADES.get(value, value)],
                    )

    return table.derive(["item", "system", "rank", "metric", "value"], rows), options
