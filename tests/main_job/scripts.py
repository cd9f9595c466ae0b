"""A script that annotates over HTTP, knowing only that the page is an ordinary form."""

from collections import defaultdict
from html.parser import HTMLParser
from urllib.parse import urljoin

import httpx


class Form(HTMLParser):
    """A page's first form that posts."""

    def __init__(self, html):
        super().__init__()
        self.action, self.fields, self.radios = None, {}, defaultdict(list)
        self._inside = self._has_button = False
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        found = dict(attributes)
        if tag == "form":
            self._inside = self.action is None and found.get("method") == "post"
            self.action = found.get("action", "") if self._inside else self.action
        elif self._inside and found.get("type") == "hidden":
            self.fields[found["name"]] = found["value"]
        elif self._inside and found.get("type") == "radio":
            self.radios[found["name"]].append(found["value"])
        elif self._inside and tag == "button" and not self._has_button:
            self._has_button = True
            self.fields |= {found["name"]: found["value"]} if "name" in found else {}


def annotate(link, choose):
    """Works until the page has no form, and returns every response."""
    with httpx.Client(follow_redirects=True, trust_env=False, timeout=60) as client:
        responses = [client.get(link).raise_for_status()]
        while (form := Form(responses[-1].text)).action is not None:
            answers = {name: choose(values) for name, values in form.radios.items()}
            response = client.post(urljoin(link, form.action), data=form.fields | answers)
            responses.append(response.raise_for_status())
    return responses
