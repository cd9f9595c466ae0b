"""Arbitrary text, with the pieces that break spreadsheets and parsers made likely."""

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

_PIECES = [
    *(
        "NA",
        "null",
        "007",
        "1-4",
        "3.0",
        "3,5",
        "-1",
        "#N/A",
        "true",
        "🙂",
        "时间",
        "sep=;",
        "text",
    ),
    *(
        '"',
        '""',
        "'",
        ",",
        ";",
        "|",
        "\t",
        "\n",
        "\r",
        "\r\n",
        " ",
        "\\",
        "\u2028",
        "\x85",
        "\ufeff",
    ),
    *("=1+1", "+", "-", "@", "＝", "_x0041_", "_x000D_", "x005F_", "<r>", "</r>", "&amp;", "\x1b"),
]
# No database can store NUL, so every import refuses it.
_ANY = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=8)

texts = st.lists(st.sampled_from(_PIECES) | _ANY, max_size=5).map("".join)
filled_texts = texts.filter(str.strip)


def seeded(examples):
    return settings(
        max_examples=examples,
        derandomize=True,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
