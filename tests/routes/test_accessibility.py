"""Every page in Chromium: axe-core in light and dark, the width of a phone, and the console."""

import sys
from pathlib import Path

import pytest

AXE = Path(sys.prefix, "node_modules", "axe-core", "axe.min.js")
DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 375, "height": 740}

RUN_AXE = """async (only) => {
    const found = await axe.run({resultTypes: ["violations"], ...(only && {runOnly: only})});
    return found.violations
        .filter((each) => ["serious", "critical"].includes(each.impact))
        .map((each) => `${each.id} at ${each.nodes.slice(0, 3).map((node) => node.target)}`);
}"""
_OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"


@pytest.mark.long
@pytest.mark.skipif(not AXE.exists(), reason="axe-core is missing; `make test` installs it.")
def test_every_page_is_accessible_in_light_and_dark(pages, browser_page):
    page, axe, faults, errors, count = browser_page, AXE.read_text(), [], [], 0
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("console", lambda line: "Security Policy" in line.text and errors.append(line.text))
    page.set_viewport_size(DESKTOP)
    for url in pages():
        count += 1
        found = errors.copy()
        page.evaluate(axe)
        found += [f"light: {fault}" for fault in page.evaluate(RUN_AXE, None)]
        # Only colours differ between the two schemes.
        page.emulate_media(color_scheme="dark")
        colours = ["color-contrast", "link-in-text-block"]
        found += [f"dark: {fault}" for fault in page.evaluate(RUN_AXE, colours)]
        page.set_viewport_size(PHONE)
        if (excess := page.evaluate(_OVERFLOW)) > 0:
            found.append(f"{excess} pixels wider than a phone")
        faults += [f"{url}: {fault}" for fault in found]
        print(url, *found)  # Shown if a later page does not open.
        page.set_viewport_size(DESKTOP)
        page.emulate_media(color_scheme="light")
        errors.clear()
    assert count, "No page was opened."
    assert not faults, "\n".join(faults)
