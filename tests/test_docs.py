"""The manual holds together: its links lead somewhere, and its Python reference is today's."""

import re
import subprocess
import sys
from collections import Counter
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1].resolve()
DOCS = sorted((ROOT / "docs").rglob("*.md"))


@cache
def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


@cache
def anchors(page):
    """As GitHub names headings: a repeated one gets -1, -2 and so on."""
    found, seen = set(), Counter()
    for position, token in enumerate(tokens(page)):
        if token.type == "heading_open":
            text = "".join(part.content for part in tokens(page)[position + 1].children)
            name = re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-")
            found.add(f"{name}-{seen[name]}" if seen[name] else name)
            seen[name] += 1
    return found


def links(page):
    """Each relative link or image: as written, its file, and its anchor."""
    for token in tokens(page):
        for part in token.children or ():
            address = part.attrGet("href") or part.attrGet("src")
            if address and not (url := urlsplit(address)).scheme:
                target = (page.parent / unquote(url.path)).resolve() if url.path else page
                yield address, target, unquote(url.fragment)


def broken(page):
    return [
        address
        for address, target, anchor in links(page)
        if not target.exists() or (anchor and target.suffix == ".md" and anchor not in anchors(target))
    ]


def test_every_relative_link_and_anchor_resolves():
    pages = [*ROOT.glob("*.md"), *DOCS]
    assert [f"{page.relative_to(ROOT)}: {address}" for page in pages for address in broken(page)] == []


def test_a_missing_file_or_heading_counts_as_broken(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# A `b.c`\n# A `b.c`\n```sh\n# note [x](in-code.md)\n```\n"
        "[1](#a-bc) [2](page.md#a-bc-1) [3](#a-bc-2) [4](gone.md) ![5](gone.png) [6](https://example.com/x)"
    )
    assert broken(page) == ["#a-bc-2", "gone.md", "gone.png"]


def test_the_index_lists_every_page():
    index = ROOT / "docs/index.md"
    listed = {index, *(target for _, target, _ in links(index))}
    assert [str(page.relative_to(ROOT)) for page in DOCS if page not in listed] == []


def test_the_python_reference_holds_todays_docstrings(tmp_path):
    subprocess.run([sys.executable, ROOT / "scripts/python_reference.py", tmp_path / "python.md"], check=True)
    is_current = (tmp_path / "python.md").read_bytes() == (ROOT / "docs/reference/python.md").read_bytes()
    assert is_current, "Run: .venv/bin/python scripts/python_reference.py"
