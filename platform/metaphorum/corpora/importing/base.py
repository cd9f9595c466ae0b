"""What all imports share, whether they come from a command, a page, the API or a job."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any, TypeVar

from django.db import transaction
from django.utils.translation import gettext as _

from metaphorum.corpora.bulk import chunks
from metaphorum.corpora.corrections import Corrected, Correction, correct
from metaphorum.corpora.models import Dataset
from metaphorum.corpora.writing import BatchWriter, Fence, Rehearsal, writing_to
from metaphorum.errors import InputError
from metaphorum.projects.audit import audit
from metaphorum.projects.models import Project, User
from metaphorum.projects.names import check_name, find_named
from metaphorum.tables import Summary, Table, limits

T = TypeVar("T")


@dataclass(frozen=True)
class Import:
    """A table, and the dataset or round that it goes into."""

    project: Project
    name: str
    table: Table
    user: User | None = None
    # What the kind of import needs beyond how to read the file, by its options' names.
    settings: Mapping[str, Any] = field(default_factory=dict)
    fence: Fence = transaction.atomic
    progress: Callable[[int], None] = lambda done: None
    owner: str = ""
    # Make every check, and store nothing.
    is_rehearsal: bool = False

    @property
    def replaces(self) -> bool:
        return bool(self.settings.get("replace"))

    @property
    def removes_missing(self) -> bool:
        return bool(self.settings.get("remove_missing"))

    def writing(self, lane: str = "items") -> AbstractContextManager[BatchWriter]:
        datasets = Dataset.objects.filter(project=self.project)
        if self.removes_missing and not self.replaces:
            raise InputError(_("--remove-missing works only together with --replace."))
        if self.replaces:
            find_named(datasets, self.name, "dataset")
        if self.is_rehearsal:
            stored = datasets.filter(name=check_name(self.name)).first()
            return nullcontext(Rehearsal(stored or Dataset(pk=-1, name=self.name)))
        return writing_to(self.project, self.name, lane=lane, owner=self.owner, fence=self.fence)

    def correct(self, writer: BatchWriter, correction: Correction, file: str) -> Corrected:
        reason = self.settings.get("reason") or _("A corrected file was imported.")
        if correction:
            writer.batch.source.setdefault("file", file)
        return correct(writer, correction, reason=reason, user=self.user)

    def in_chunks(self, records: Iterable[T]) -> Iterator[list[T]]:
        done = 0
        for chunk in chunks(records):
            yield chunk
            done += len(chunk)
            self.progress(done)


@dataclass(frozen=True)
class Imported:
    sentence: str
    added: int
    unchanged: int
    reading: Summary
    correction: Corrected = field(default_factory=Corrected)

    def to_json(self) -> dict[str, Any]:
        return {
            "summary": self.sentence,
            "added": self.added,
            "unchanged": self.unchanged,
            "reading": self.reading.to_json(),
            **self.correction.to_json(),
        }


class Conflicts:
    """Where a file contradicts what is stored. The first few are listed together."""

    def __init__(self, file: str, remedy: str, *, heading: str = "") -> None:
        self._heading = heading or _("%(file)s was not imported:") % {"file": file}
        self._remedy = remedy
        self._found: dict[str, None] = {}

    def add(self, conflict: str) -> None:
        if len(self._found) == limits.FAULTS_LISTED and conflict not in self._found:
            self._found[_("There are more; these are the first.")] = None
            self.raise_any()
        self._found[conflict] = None

    def raise_any(self) -> None:
        if self._found:
            raise InputError("\n  ".join([self._heading, *self._found]) + f"\n{self._remedy}")


def with_unchanged(sentence: str, unchanged: int) -> str:
    if not unchanged:
        return sentence
    return f"{sentence} " + _("Already there, unchanged: %(count)s.") % {"count": f"{unchanged:,}"}


def with_corrections(sentence: str, corrected: Corrected, *, has_added: bool) -> str:
    """A file that only corrects is not said to have added nothing."""
    if not corrected:
        return sentence
    return f"{sentence} {corrected.sentence}" if has_added else corrected.sentence


def cannot_match(file: str) -> InputError:
    return InputError(
        _(
            "%(file)s has no keys, and its rows are not the dataset's one by one, so it cannot "
            "correct them. Add a column “item”, or correct the dataset's export."
        )
        % {"file": file}
    )


def record_import(
    request: Import, writer: BatchWriter, kind: str, reading: Summary, added: int
) -> None:
    """Note where the batch came from, for the dataset's page and the audit log."""
    if added:
        writer.batch.source = {"file": reading.file, "kind": kind, "added": added}
        writer.batch.source["reading"] = reading.lines()
        details = {"dataset": request.name, "file": reading.file, "added": added}
        writer.on_publishing.append(
            lambda: audit(f"{kind}.imported", project=request.project, user=request.user, **details)
        )
