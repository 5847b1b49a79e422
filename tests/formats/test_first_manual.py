"""Whatever release 0.1's manual showed still runs."""

import pytest
from manual import ROOT, needs_kafka, pages_of, run_snippets, snippets


@pytest.mark.parametrize("on_kafka", [False, pytest.param(True, marks=pytest.mark.broker)])
def test_the_snippets_of_release_0_1_run(tree_of_0_1, on_kafka, tmp_path_factory, request):
    pages = [p for p in pages_of(tree_of_0_1) if snippets(p) and needs_kafka(p) == on_kafka]
    assert pages
    todays = [snippets(page) for page in pages_of(ROOT)]
    for page in pages:
        if snippets(page) not in todays:  # test_docs.py runs those.
            run_snippets(page, tree_of_0_1, tmp_path_factory.mktemp(page.stem), request)
