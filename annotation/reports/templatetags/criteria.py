"""A criterion's name on a page, as the report has it."""

from django.template import Library

from annotation.reports.wording import in_words

register = Library()
register.filter(in_words)
