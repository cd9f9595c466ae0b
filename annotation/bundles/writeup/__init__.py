"""The methods paragraph and the datasheet. They are for a paper, so they are in English."""

from typing import BinaryIO

from annotation.bundles.writeup.account import Account
from annotation.bundles.writeup.datasheet import datasheet_sections
from annotation.bundles.writeup.methods import methods_sections
from annotation.reports.document import Document
from annotation.reports.formats import format_named, write_document
from metaphorum.errors import InputError

__all__ = ["PARTS", "Account", "document_of", "write_part"]

PARTS = {
    "methods": ("Methods", methods_sections),
    "datasheet": ("Human Evaluation Datasheet", datasheet_sections),
}


def document_of(account: Account, part: str) -> Document:
    title, sections = PARTS[part]
    report = account.report
    signature = f"Metaphorum {report['version']}; SHA-256 of the protocol: {account.protocol_hash}."
    return Document(
        f"{title} of {report['name']}", sections(account), signature, report["simulated"]
    )


def write_part(stream: BinaryIO, account: Account, part: str, format: str) -> None:
    if (format := format_named(format)) not in ("md", "latex", "html"):
        raise InputError(f"The {part} can be written as md, latex or html; not as {format}.")
    write_document(stream, document_of(account, part), format)
