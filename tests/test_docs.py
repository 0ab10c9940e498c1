import re
from pathlib import Path

import pytest

from docs.generate import pages, params_reference
from lapbench import api

ROOT = Path(__file__).parents[1]
PARAMS = """
a: [x]         # one
b:             # two
  # three
  c: {d: 1}
  e:
    f: null    # four |
               # five
    g: 2
"""


def test_the_reference_pages_are_current():
    for path, text in pages().items():
        assert path.read_text(encoding="utf-8") == text, f"{path.name} is out of date: run `make docs`"


def test_every_public_function_has_a_docstring():
    assert [name for name in api.__all__ if not getattr(api, name).__doc__] == []


def test_a_params_comment_reaches_its_row():
    page = params_reference(PARAMS)
    assert "| `a` | `[x]` | one |" in page and "## `b`\n\ntwo" in page
    assert page.endswith("| `b.c` | `{d: 1}` | three |\n| `b.e.f` | `null` | four \\| five |\n| `b.e.g` | `2` |  |\n")


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
