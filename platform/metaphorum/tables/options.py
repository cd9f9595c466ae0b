"""What a user can say about a file, for when the file itself does not settle it."""

import codecs
import csv
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from metaphorum.errors import InputError
from metaphorum.tables.names import composed
from metaphorum.tables.numbers import parse_number
from metaphorum.wording import gettext

READ_FORMATS = ("csv", "tsv", "xlsx", "json", "jsonl", "parquet", "lines")
QUOTINGS = ("double", "none")
DECIMALS = ("point", "comma")
REPEATS = ("refuse", "first", "last", "separate")
ROWS = ("items", "annotators")
ALL_SHEETS = "*"

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": " "}


@dataclass(frozen=True)
class ReadOptions:
    """`None` and empty values leave the matter to the reader."""

    # Our name for a column -> the file's. An empty value says that the file has no such column.
    mapping: dict[str, str] = field(default_factory=dict)
    columns: tuple[str, ...] = ()
    encoding: str | None = None
    format: str | None = None
    separator: str | None = None
    quoting: str | None = None
    header_row: int | None = None
    sheet: str | None = None
    decimal: str | None = None
    key_prefix: str = ""
    skip_empty: bool = False
    # Name -> its column in a wide file. With no column, the name holds for the whole file.
    systems: dict[str, str] = field(default_factory=dict)
    criteria: dict[str, str] = field(default_factory=dict)
    annotators: dict[str, str] = field(default_factory=dict)
    metrics: dict[str, str] = field(default_factory=dict)
    repeats: str | None = None
    scale: tuple[float, float] | None = None
    missing: tuple[str, ...] = ()
    values_as_text: bool = False
    # What a span of each severity weighs.
    weights: dict[str, float] = field(default_factory=dict)

    # A column, whether it must have the value or must not, and the value.
    where: tuple[tuple[str, bool, str], ...] = ()
    # What each row of a matrix of answers stands for.
    rows: str | None = None
    # Scales of words, each from its lowest point up.
    orders: tuple[tuple[str, ...], ...] = ()

    @property
    def named_columns(self) -> list[str]:
        wide = (self.systems, self.criteria, self.annotators, self.metrics)
        named = [column or name for pairs in wide for name, column in pairs.items()]
        named += [*self.mapping.values(), *(column for column, *_rest in self.where)]
        return list(dict.fromkeys(filter(None, named)))

    def __post_init__(self) -> None:
        _check_choice("--rows", self.rows, ROWS)
        _check_choice("--input-format", self.format, READ_FORMATS)
        _check_choice("--quoting", self.quoting, QUOTINGS)
        _check_choice("--decimal", self.decimal, DECIMALS)
        _check_choice("--repeats", self.repeats, REPEATS)
        if self.separator is not None:
            separator = _SEPARATOR_NAMES.get(self.separator, self.separator)
            if len(separator) != 1 or separator in '"\r\n':
                raise InputError(
                    gettext("--separator takes one character, such as ; or |, or the word tab.")
                )
            object.__setattr__(self, "separator", separator)
        if self.encoding is not None:
            try:
                "".encode(codecs.lookup(self.encoding).name)
            except (LookupError, ValueError):
                raise InputError(
                    gettext(
                        "There is no encoding “{encoding}”. Usual ones are utf-8, gb18030, "
                        "utf-16 and windows-1252.",
                        encoding=self.encoding,
                    )
                ) from None
        if self.header_row is not None and self.header_row < 1:
            raise InputError(gettext("--header-row counts from 1. With no header, use --columns."))
        if self.scale is not None and not self.scale[0] < self.scale[1]:
            raise InputError(
                gettext("--scale runs from the lowest point to the highest, as in 1-5.")
            )


def options_from_arguments(given: Mapping[str, Any]) -> ReadOptions:
    """Options as commands, forms and the API name and spell them."""
    wide = {
        "systems": "system",
        "criteria": "criterion",
        "annotators": "annotator",
        "metrics": "metric",
    }
    named: dict[str, Any] = {
        field: _parse_pairs(f"--{name}", given.get(name) or [], bare_names=True)
        for field, name in wide.items()
    }
    for name in ("encoding", "separator", "quoting", "sheet", "decimal", "repeats", "rows"):
        named[name] = given.get(name) or None
    columns = given.get("columns")
    return ReadOptions(
        mapping=_parse_pairs("--map", given.get("map") or [], bare_names=False),
        columns=tuple(name.strip() for name in columns.split(",")) if columns else (),
        format=given.get("input_format") or None,
        header_row=given.get("header_row"),
        key_prefix=given.get("key_prefix") or "",
        skip_empty=bool(given.get("skip_empty")),
        scale=_parse_scale(given["scale"]) if given.get("scale") else None,
        missing=tuple(given.get("missing") or ()),
        values_as_text=bool(given.get("values_as_text")),
        weights=_parse_weights(given.get("weight") or []),
        where=tuple(map(_parse_condition, given.get("where") or ())),
        orders=_parse_orders(given.get("order") or []),
        **named,
    )


def _parse_pairs(option: str, given: list[str], *, bare_names: bool) -> dict[str, str]:
    """`a=b` arguments as a dictionary."""
    pairs: dict[str, str] = {}
    for argument in given:
        name, equals, column = (part.strip() for part in argument.partition("="))
        if not name or not (equals or bare_names):
            raise InputError(
                gettext(
                    "{option} takes NAME=COLUMN, not “{argument}”.",
                    option=option,
                    argument=argument,
                )
            )
        if name in pairs:
            raise InputError(
                gettext(
                    "{option} names “{name}” twice. Give each name once.", option=option, name=name
                )
            )
        pairs[composed(name)] = column
    return pairs


def _parse_condition(text: str) -> tuple[str, bool, str]:
    column, equals, value = text.partition("=")
    if not equals or not column.strip("! "):
        raise InputError(
            gettext("--where takes COLUMN=VALUE or COLUMN!=VALUE, not “{text}”.", text=text)
        )
    return column.removesuffix("!").strip(), not column.endswith("!"), value


def _parse_orders(given: list[str]) -> tuple[tuple[str, ...], ...]:
    """Each text is a scale, unless each is one word of the same scale."""
    is_one = len(given) > 1 and not any("," in text for text in given)
    return tuple(map(_parse_order, [",".join(given)] if is_one else given))


def _parse_order(text: str) -> tuple[str, ...]:
    """A word with a comma stands in double quotes."""
    [cells] = csv.reader([" ".join(text.split())], skipinitialspace=True)
    words = tuple(composed(cell.strip()) for cell in cells)
    if len({word.casefold() for word in words if word}) < max(len(words), 2):
        raise InputError(
            gettext(
                "--order takes each answer once, from the lowest up, as in Poor,Fair,Good; "
                "not “{text}”.",
                text=text,
            )
        )
    return words


def _parse_weights(given: list[str]) -> dict[str, float]:
    weights = {}
    for argument in given:
        severity, _equals, written = argument.rpartition("=")
        weight = parse_number(written)
        if not severity.strip() or weight is None or not 0 <= weight <= 1e6:
            raise InputError(
                gettext(
                    "--weight takes a severity and its weight, as in major=5, not “{text}”.",
                    text=argument,
                )
            )
        weights[severity.strip()] = weight
    return weights


def _parse_scale(text: str) -> tuple[float, float]:
    text = text.strip().replace("..", "-").replace("–", "-").replace(":", "-")
    lowest, _, highest = text[1:].partition("-")
    try:
        return float(text[:1] + lowest), float(highest)
    except ValueError:
        raise InputError(
            gettext("--scale takes two numbers, as in 1-5, not “{text}”.", text=text)
        ) from None


def _check_choice(option: str, value: str | None, choices: tuple[str, ...]) -> None:
    if value is not None and value not in choices:
        raise InputError(
            gettext(
                "{option} is one of {choices}; not “{value}”.",
                option=option,
                choices=", ".join(choices),
                value=value,
            )
        )
