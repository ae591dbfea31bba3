"""The manual's links lead somewhere, and its reference has what the program has."""

import json
import re
from functools import cache

import pytest

from harness import program
from harness.manual import FENCE
from harness.program import ROOT

README, COMMANDS = ROOT / "README.md", ROOT / "docs/commands.md"
PAGES = sorted(ROOT.glob("docs/**/*.md"))
FLAG = r"(?<![\w-])--[a-z][a-z-]*"


def prose(page):
    return FENCE.sub("", page.read_text())


def links(text):
    """The targets, less those on the web."""
    found = re.findall(r"\]\(([^)]*)\)", re.sub(r"`[^`\n]*`", "", text))
    return [target for target in found if not target.startswith("https://")]


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    names = [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]
    return {name + (f"-{count}" if (count := names[:at].count(name)) else "") for at, name in enumerate(names)}


def section(page, heading):
    return re.search(rf"^## {heading}\n(.*?)(?=^## |\Z)", page.read_text(), re.MULTILINE | re.DOTALL)[1]


def first_cells(text):
    """What the first column of each table has in backquotes, with its bars unescaped."""
    cells = re.findall(r"^\| (.*?) \|", text, re.MULTILINE)
    return [each.replace("\\|", "|") for cell in cells for each in re.findall(r"`([^`]+)`", cell)]


@cache
def commands():
    return re.findall(r"^  ([a-z]+) ", program.run("--help").stdout.partition("SUBCOMMANDS:")[2], re.MULTILINE)


@cache
def flags(command):
    printed = program.run(command, "--help").stdout
    return frozenset(re.findall(rf"^ {{11}}({FLAG})", printed, re.MULTILINE))


def test_every_link_leads_to_a_file_and_to_a_heading_in_it():
    def resolves(page, link):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        return target.exists() and (not anchor or anchor in anchors(target))

    found = [(page, link) for page in (README, *PAGES, *ROOT.glob("tests/*/*.md")) for link in links(prose(page))]
    assert len(found) > len(PAGES)
    assert [(page.name, link) for page, link in found if not resolves(page, link)] == []


def test_every_page_that_the_code_names_exists():
    files = [
        path
        for pattern in ("src/**/*.h", "src/**/*.cc", "tools/**/*.py", "examples/*.*")
        for path in ROOT.glob(pattern)
    ]
    named = {ROOT / name for path in files for name in re.findall(r"docs/[\w/-]+\.md", path.read_text())}
    assert named and named <= set(PAGES)


def test_the_readme_lists_each_page_once_with_the_guides_first():
    listed = [ROOT / link for link in links(section(README, "Manual"))]
    assert sorted(listed) == PAGES
    assert listed == sorted(listed, key=lambda page: page.parent.name != "guides")


def test_the_reference_has_every_command():
    listed = re.findall(r"^\| `lakeload (\w+)", COMMANDS.read_text(), re.MULTILINE)
    assert "load" in listed and sorted(listed) == sorted(commands())


def test_the_reference_has_every_option_of_load_and_no_other():
    listed = {each.split()[0] for each in first_cells(section(COMMANDS, "Options")) if each.startswith("--")}
    table = re.findall(r'\{"([a-z-]+)", k[A-Z]', (ROOT / "src/config/option_table.cc").read_text())
    assert listed == flags("load") == {f"--{name}" for name in (*table, "json", "show")}


def test_each_other_option_is_in_its_commands_row_or_on_a_page_that_the_row_links_to():
    shared = {"--dest", "--warehouse", "--profile", "--staging"}
    missing = {}
    for command in commands():
        (row,) = re.findall(rf"^\| `lakeload {command}\b.*", COMMANDS.read_text(), re.MULTILINE)
        text = row + "".join(prose(COMMANDS.parent / link.partition("#")[0]) for link in links(row))
        # These take the arguments of load.
        inherited = flags("load") if command in ("load", "run", "check", "reconcile", "replay") else shared
        assert command == "singer" or shared <= flags(command)
        missing[command] = flags(command) - inherited - set(re.findall(FLAG, text))
    assert {command: left for command, left in missing.items() if left} == {}


def test_the_choices_in_the_reference_are_those_that_the_program_takes(tmp_path):
    options = re.findall(
        r"^(--[a-z-]+) ([a-z]+(?:\|[a-z]+)+)$", "\n".join(first_cells(section(COMMANDS, "Options"))), re.MULTILINE
    )
    assert len(options) >= 8
    for flag, choices in options:
        refusal = program.run("load", "-", flag, "?", "--no-audit", cwd=tmp_path, code=2).stderr
        assert set(re.search(r"is not one of: (.*)", refusal)[1].split(", ")) == set(choices.split("|")), flag


def test_no_page_names_an_option_that_the_program_lacks():
    known = {"--help", *(flag for command in commands() for flag in flags(command))}
    # Those of pip, a tap and Meltano. The pages that are left out are about ./dev.
    known |= {"--user", "--catalog", "--clean", "--from-ref", "--no-state-update", "--plugin-type"}
    pages = [page for page in (README, *PAGES) if page.name not in ("performance.md", "testing.md")]
    assert [
        (page.name, flag) for page in pages for flag in re.findall(FLAG, page.read_text()) if flag not in known
    ] == []


def test_the_reference_has_every_singer_setting_and_no_other():
    about = json.loads(program.run("singer", "--about", "--format", "json").stdout)
    assert set(first_cells(section(ROOT / "docs/singer.md", "Settings"))) == set(about["settings"]["properties"])


@pytest.mark.parametrize(
    ("row", "source"),
    [
        ("A load's [manifest]", "load/ledger_format.cc"),
        ("A [capture's checkpoint]", "source/capture/bookmark.cc"),
        ("The ledger's `index`", "load/ledger_index.cc"),
        ("The ledger's `index`, and [`activity.json`]", "load/activity.cc"),
    ],
)
def test_the_formats_page_has_the_versions_that_the_code_writes(row, source):
    (line,) = [
        line for line in section(ROOT / "docs/formats.md", "Versions").splitlines() if line.startswith(f"| {row}")
    ]
    written = re.findall(r"constexpr int k\w+Format = (\d+);", (ROOT / "src" / source).read_text())
    assert written and set(re.findall(r"\d+", line)) == set(written)
