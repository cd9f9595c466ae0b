"""The job that turns books into a corpus."""

import gzip
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from django.utils.translation import gettext as _

from generation.mining.books import Sieve
from generation.mining.options import BuildOptions
from generation.mining.publishing import make_dataset
from generation.mining.statistics import Tally
from generation.modelling.options import Reference
from generation.runs.resolving import resolve_reference
from metaphorum.corpora.bulk import chunks
from metaphorum.corpora.writing import BatchWriter
from metaphorum.errors import InputError
from metaphorum.jobs.attempt import RunningJob
from metaphorum.tables.records import ItemRecord

_SUFFIXES = (".txt", ".txt.gz")


class _Book(NamedTuple):
    path: Path
    title: str
    category: str


def run(job: RunningJob) -> dict[str, Any]:
    options = BuildOptions.model_validate(job.params["options"])
    books = [book for reference in options.books for book in _books(job, reference)]

    def fill(writer: BatchWriter) -> None:
        sieve, tally = Sieve(options.min_tokens, options.max_tokens), Tally()
        for done, book in enumerate(books):
            fields, before = {"book": book.title, "category": book.category}, tally.sentences
            for sentences in chunks(sieve.sentences(_lines(book, options.encoding))):
                job.progress(done, len(books), book.title)
                first = tally.sentences + 1
                for _text, tokens in sentences:
                    tally.add(tokens, fields)
                writer.add_items(
                    ItemRecord(str(key), text, fields=fields)
                    for key, (text, _tokens) in enumerate(sentences, first)
                )
            if tally.sentences == before:
                job.log(_("%(name)s gave no new sentences.") % {"name": book.title})
        if not tally.sentences:
            raise InputError(
                _("The books hold no sentences. Give plain text whose sentences end in a stop.")
            )
        writer.dataset.summary = {"corpus": tally.statistics() | {"dropped": dict(sieve.dropped)}}

    return make_dataset(job, fill)


def _books(job: RunningJob, reference: str) -> list[_Book]:
    """A book's category is the folder that holds it."""
    root = Path(resolve_reference(reference, Reference.FILE, project=job.project))
    name = Path(reference.partition(":")[2]).name
    if root.is_file():
        if not name.lower().endswith(_SUFFIXES):
            raise InputError(
                _("%(name)s is not a .txt or .txt.gz file. Save it as plain text, or unpack it.")
                % {"name": name}
            )
        return [_Book(root, name, "")]
    files = [
        path.relative_to(root)
        for path in sorted(root.rglob("*"))
        if path.is_file() and not path.is_symlink() and not path.name.startswith(".")
    ]
    books = [
        _Book(root / file, file.as_posix(), file.parent.name or name.removesuffix(".zip"))
        for file in files
        if file.name.lower().endswith(_SUFFIXES)
    ]
    if not books:
        raise InputError(_("%(name)s holds no .txt or .txt.gz files.") % {"name": name})
    if skipped := len(files) - len(books):
        job.log(
            _("Files in %(name)s left out because they are not .txt or .txt.gz: %(count)d.")
            % {"name": name, "count": skipped}
        )
    return books


def _lines(book: _Book, encoding: str) -> Iterator[str]:
    try:
        opener = gzip.open if book.title.lower().endswith(".gz") else open
        with opener(book.path, "rt", encoding=encoding) as stream:
            yield from stream
    except UnicodeError:
        raise InputError(
            _("%(name)s is not %(encoding)s text. Set the encoding, for example to gb18030.")
            % {"name": book.title, "encoding": encoding}
        ) from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(
            _("%(name)s cannot be read: %(cause)s. Replace it with a sound copy.")
            % {"name": book.title, "cause": error}
        ) from error
