"""JSON bodies that both databases can store."""

import json
import re
from typing import Any

from rest_framework.exceptions import ParseError
from rest_framework.parsers import JSONParser

_NOT_TEXT = re.compile("\\\\u0000|[\ud800-\udfff]")


class StorableJSONParser(JSONParser):
    def parse(self, *arguments: Any, **options: Any) -> Any:
        try:
            data = super().parse(*arguments, **options)
            # 1e999 is read as infinity.
            written = json.dumps(data, ensure_ascii=False, allow_nan=False)
        except RecursionError:
            raise ParseError("The JSON is nested too deeply.") from None
        except ValueError:
            raise ParseError("The JSON holds a number that is too large.") from None
        if _NOT_TEXT.search(written.replace("\\\\", "")):
            raise ParseError("The JSON holds a NUL or half of a character, which are not text.")
        return data
