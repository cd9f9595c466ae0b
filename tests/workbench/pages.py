"""What an annotator's task page says."""

import re


def submission_key(page):
    return re.search(r'name="submission" value="(.+?)"', page.text)[1]


def judged_text(page):
    return re.search(r'<p class="judged"><span [^>]*>(.+?)</span></p>', page.text)[1]
