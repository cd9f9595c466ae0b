"""Code in colour. The classes are those of `rendered.css`."""

from functools import cache, lru_cache
from html import escape
from itertools import groupby
from typing import Any

from pygments.lexer import Lexer
from pygments.lexers import get_all_lexers, get_lexer_by_name
from pygments.token import Token

# The text is not trusted, and the patterns of rarely used lexers have been known to take hours.
_LEXERS = {
    *("Bash", "Batchfile", "C", "C#", "C++", "Clojure", "CMake", "CSS", "Dart", "Diff", "Docker"),
    *("Elixir", "Erlang", "Fortran", "Go", "GraphQL", "Haskell", "HTML", "INI", "Java", "JSX"),
    *("JavaScript", "JSON", "Julia", "Kotlin", "Lean4", "Lua", "Makefile", "Matlab", "OCaml"),
    *("Objective-C", "Perl", "PHP", "PowerShell", "Python", "Ruby", "Rust", "S", "Scala", "SCSS"),
    *("SQL", "Swift", "TeX", "TOML", "TSX", "TypeScript", "VB.net", "XML", "YAML"),
}
_LONGEST = 20_000
# Nothing marks an error: a lexer's opinion must not become the annotator's.
_CLASSES = [
    (Token.Comment.Preproc, "k"),
    (Token.Comment, "c"),
    (Token.Keyword, "k"),
    (Token.Operator.Word, "k"),
    (Token.Name.Tag, "k"),
    (Token.String, "s"),
    (Token.Number, "n"),
    (Token.Name.Builtin, "n"),
    (Token.Name.Attribute, "n"),
    (Token.Name.Function, "f"),
    (Token.Name.Class, "f"),
    (Token.Name.Decorator, "f"),
    (Token.Generic.Inserted, "s"),
    (Token.Generic.Deleted, "k"),
]


@cache
def code_languages() -> frozenset[str]:
    lexers = get_all_lexers(plugins=False)
    return frozenset(alias for name, aliases, *_ in lexers if name in _LEXERS for alias in aliases)


def code_block(code: str, language: str, label: str = "") -> str:
    caption = f'<span class="info">{escape(label)}</span>' if label else ""
    return f'<pre dir="ltr">{caption}<code>{_highlighted(code, language)}</code></pre>'


def _highlighted(code: str, language: str) -> str:
    """Escaped, with every character kept."""
    if len(code) > _LONGEST or (language := language.lower()) not in code_languages():
        return escape(code, quote=False)
    tokens = [token[1:] for token in _lexer(language).get_tokens_unprocessed(code)]
    if "".join(text for _kind, text in tokens) != code:
        return escape(code, quote=False)
    parts = []
    for name, run in groupby(tokens, key=lambda token: _class_of(token[0])):
        text = escape("".join(text for _kind, text in run), quote=False)
        parts.append(f'<span class="{name}">{text}</span>' if name else text)
    return "".join(parts)


@cache
def _lexer(language: str) -> Lexer:
    return get_lexer_by_name(language, startinline=True)


@lru_cache(maxsize=256)
def _class_of(kind: Any) -> str:
    return next((name for family, name in _CLASSES if kind in family), "")
