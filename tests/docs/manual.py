"""The parts of the manual's Markdown that its tests read: blocks, commands, links, headings and tables."""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]

FENCE = re.compile(r"((?:^<!-- .* -->\n)*)^( *)```(\w*)\n((?s:.*?))^\2```$", re.M)
MARKS = {"not run", "needs", "status", "from"}


@dataclass
class Block:
    place: str
    language: str
    text: str
    marks: dict  # From the comments above it, such as <!-- status: 1 -->.


@dataclass
class Command:
    place: str
    text: str
    shown: str | None  # None if the page does not show what it prints.
    marks: dict


def blocks(text, name):
    found = []
    for fence in FENCE.finditer(text):
        comments, indent, language, body = fence.groups()
        place = f"{name}:{text.count(chr(10), 0, fence.start(3)) + 1}"
        marks = dict(re.findall(r"<!-- (.*?): (.*) -->", comments))
        if marks.keys() - MARKS or len(marks) != comments.count("\n"):
            raise ValueError(f"{place}: a mark is <!-- KEY: VALUE -->, with a key of {sorted(MARKS)}")
        found.append(Block(place, language, re.sub(f"(?m)^{indent}", "", body), marks))
    return found


def page_blocks(page):
    return blocks(page.read_text(), page.relative_to(ROOT))


def commands(block):
    line = r"(?:.*\\\n)*.*"
    if block.language == "sh":
        pairs = [(text, None) for text in re.findall(rf"^([^#\n]{line})", block.text, re.M)]
    elif block.language == "console":
        if not block.text.startswith("$ "):
            raise ValueError(f"{block.place}: a console block starts with '$ '")
        pairs = re.findall(rf"^\$ ({line})\n((?:(?!\$ ).*\n)*)", block.text, re.M)
    else:
        pairs = []
    return [Command(block.place, text, shown, block.marks) for text, shown in pairs]


def shows(shown, text):
    """Whether `shown` is `text`. '...' stands for any lines or, within a line, for any text."""
    lines = [
        r"(?:.*\n)*?" if line.strip() == "..." else ".*".join(map(re.escape, line.split("..."))) + r"\n"
        for line in shown.splitlines()
    ]
    return re.fullmatch("".join(lines), text) is not None


def prose(text):
    return FENCE.sub("", text)


def links(text):
    text = re.sub(r"`[^`\n]*`", "", prose(text))
    return re.findall(r"\]\(([^)\s]+)\)", text) + re.findall(r'\b(?:src|srcset|href)="(.*?)"', text)


def anchors(text):
    """As GitHub makes them."""
    found = []
    for heading in re.findall(r"^#+ (.*)", prose(text), re.M):
        words = re.sub(r"\]\(.*?\)", "", heading).lower()
        anchor = stem = re.sub(r"[^\w -]", "", words).replace(" ", "-")
        repeats = 0
        while anchor in found:
            repeats += 1
            anchor = f"{stem}-{repeats}"
        found.append(anchor)
    return found


def sections(page):
    """The text under each heading of the second level."""
    parts = re.split(r"^## (.*)\n", prose((ROOT / page).read_text()), flags=re.M)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def rows(text, header):
    """The cells of the tables whose first column has this header."""
    bodies = re.findall(rf"^\| {header} \|.*\n\|[-|]+\n((?:\|.*\n)+)", text, re.M)
    lines = "".join(bodies).splitlines()
    return [[cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]] for line in lines]


def code(cell):
    return re.findall(r"`(.*?)`", cell)
