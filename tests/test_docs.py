"""Every snippet in the manual runs, page by page, as a reader would type them."""

import re

import pytest
from manual import ROOT, needs_kafka, pages_of, run_snippets, snippets

PAGES = pages_of(ROOT)


def as_test(page):
    return pytest.param(page, id=page.name, marks=[pytest.mark.broker] if needs_kafka(page) else [])


@pytest.mark.parametrize("page", [as_test(page) for page in PAGES if snippets(page)])
def test_the_snippets_run(page, tmp_path, request):
    run_snippets(page, ROOT, tmp_path, request)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
