"""Reading a page's forms, and sending them as a browser without JavaScript would."""

from dataclasses import dataclass, replace
from urllib.parse import urldefrag, urljoin

import lxml.html


@dataclass(frozen=True)
class PageForm:
    """A form with one of its buttons pressed."""

    page: str
    action: str
    label: str
    values: dict
    element: object

    def filled(self, changes):
        """None unticks a box."""
        values = self.values | changes
        return replace(self, values={k: v for k, v in values.items() if v is not None})

    def send(self, client, **options):
        for value in self.values.values():
            if hasattr(value, "seek"):
                value.seek(0)
        headers = {"Referer": f"http://testserver{self.page}"}
        return client.post(self.action, self.values, headers=headers, **options)


def forms_of(response):
    page = response.wsgi_request.get_full_path()
    for form in lxml.html.fromstring(response.text).xpath("//form[@method='post']"):
        for empty in form.xpath(".//input[not(@value) and not(@type='checkbox')]"):
            empty.set("value", "")  # lxml would leave it out.
        values = {}
        for name, value in form.form_values():
            is_text_area = form.xpath(".//textarea[@name=$name]", name=name)
            text = value.removeprefix("\n").replace("\n", "\r\n") if is_text_area else value
            values.setdefault(name, []).append(text)
        for button in form.xpath(".//button[not(@disabled) and not(@type='button')]"):
            action = urljoin(page, button.get("formaction") or form.get("action") or "")
            action = urldefrag(action).url
            own = {button.get("name"): [button.get("value", "")]} if button.get("name") else {}
            yield PageForm(page, action, button.text_content().strip(), values | own, form)


def form_of(response, label):
    return next(form for form in forms_of(response) if form.label == label)
