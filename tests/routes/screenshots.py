"""Screenshots of every page at desktop and phone width. Not part of the suite; run it by name:

    SCREENSHOTS=folder pytest tests/routes/screenshots.py

PAGES is a regex for the addresses to keep, PAGE_LANGUAGE is zh-hans or en, SCHEME light or dark.
"""

import os
import re
from pathlib import Path

from tests.routes.test_accessibility import DESKTOP, PHONE

# Plots load only as they are scrolled to, and would be empty boxes.
_LOAD_PLOTS = """() => Promise.all([...document.images].map((image) => {
    image.loading = "eager";
    return image.decode();
}))"""


def test_take_screenshots(pages, browser_page):
    page, folder = browser_page, Path(os.environ.get("SCREENSHOTS", "build/screenshots"))
    page.set_extra_http_headers({"Accept-Language": os.environ.get("PAGE_LANGUAGE", "zh-hans")})
    page.emulate_media(color_scheme=os.environ.get("SCHEME", "light"))
    taken = []
    for url in pages():
        name = "-".join(re.findall(r"\w+", re.sub(r"^/p/study|[0-9a-f]{32}", "", url))) or "home"
        taken.append(name)
        name += f"-{taken.count(name)}" if taken.count(name) > 1 else ""
        page.evaluate(_LOAD_PLOTS)
        for device, size in (("phone", PHONE), ("desktop", DESKTOP)):
            page.set_viewport_size(size)
            page.screenshot(path=folder / f"{name}.{device}.png", full_page=True)
    assert taken, "No page was opened."
