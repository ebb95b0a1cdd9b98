"""Every link between the documents under a directory leads to a file there, and to a heading if it names one."""

import re
import sys
from pathlib import Path


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


def is_broken(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return not target.exists() or bool(anchor and anchor not in anchors(target))


def main(root):
    pages = sorted(Path(root).rglob("*.md"))
    links = [(page, link) for page in pages for link in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text())]
    assert links, f"{root} has no documents"
    sys.exit("\n".join(f"{page}: broken link {link}" for page, link in links if is_broken(page, link)) or None)


if __name__ == "__main__":
    main(sys.argv[1])
