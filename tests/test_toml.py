import tomllib
import tracemalloc

import pytest

from annotation.rounds.drafting import read_round_file
from metaphorum.errors import InputError
from metaphorum.studies.files import parse_study
from metaphorum.toml import parse_toml

DEEP = ".".join("a" * 20_000)
FILES = {
    "key": (f"{DEEP} = 1", "16 dotted parts"),
    "table": (f"[{DEEP}]", "16 dotted parts"),
    "inline": (f"x = {{ {DEEP} = 1 }}", "16 dotted parts"),
    "quoted": (" . ".join(['"=,#"', "'\"'"] * 5000) + " = 1", "16 dotted parts"),
    "after a text": (f'x = """a\\\\""""\n{DEEP} = 1', "16 dotted parts"),
    "many": ("".join(f"k{n}.a.b.c.d.e = 1\n" for n in range(5000)), "dots and brackets"),
    "nested": ("x = " + "[" * 5000, "nested too deeply"),
}


@pytest.mark.parametrize("read", [parse_study, lambda text: read_round_file(text.encode())])
@pytest.mark.parametrize("name", FILES)
def test_a_file_that_would_fill_the_memory_is_refused_first(read, name):
    text, cause = FILES[name]
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=cause):
            read(text)
        assert tracemalloc.get_traced_memory()[1] < 20 << 20
    finally:
        tracemalloc.stop()


def test_dots_in_texts_comments_and_numbers_are_no_keys():
    text = (
        f'a = """\n"{DEEP}" \\""" {DEEP} = 1""""\n'
        f"b = '''\n{DEEP} = ''\\'''  # {DEEP}\n"
        f'c = "\\"{DEEP}"\n'
        f"d.e.f = {[0.5] * 100}\n"
    )
    assert parse_toml(text) == tomllib.loads(text)
