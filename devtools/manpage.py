#!/usr/bin/python3
# SPDX-License-Identifier: BSD-3-Clause
"""Makes a man page from a tool's page of the manual.

lowdown writes the roff. This gives it Markdown in the shape of a man page.
"""

import argparse
import itertools
import re
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path


def cells(row: str) -> list[str]:
    return [cell.strip().replace(r"\|", "|") for cell in re.split(r"(?<!\\)\|", row)[1:-1]]


def definitions(table: Iterable[str]) -> Iterator[str]:
    """Rewrites a table as a list of definitions, since a terminal is too narrow for columns."""
    header, _rule, *rows = map(cells, table)
    for term, meaning, *others in rows:
        labelled = [f"{label}: {cell}" for label, cell in zip(header[2:], others) if cell]
        yield f"{term}\n: " + "  \n    ".join(filter(None, [meaning, *labelled])) + "\n"


def reshape_prose(lines: Iterable[str]) -> Iterator[str]:
    for is_table, group in itertools.groupby(lines, lambda line: line.startswith("|")):
        for line in definitions(group) if is_table else group:
            if line.startswith("# "):
                line = "# DESCRIPTION"
            elif line.startswith("## "):
                line = line[1:].upper()
            elif line.startswith("###"):
                line = line[1:]
            yield line


def reshape(page: str) -> str:
    """Leaves the tools' paths in the checkout, and links between pages, behind."""
    page = re.sub(r"(?<!`)build/app/", "", page)
    parts = re.split(r"(^```.*?^```$)", page, flags=re.MULTILINE | re.DOTALL)
    for index in range(0, len(parts), 2):
        prose = re.sub(r"\[([^]]+)\]\(#[^)]*\)", r"\1", parts[index])
        prose = re.sub(r"\[([^]]+)\]\(([\w./-]+)(#[^)]*)?\)", r"\1 (*\2*)", prose)
        parts[index] = "\n".join(reshape_prose(prose.split("\n")))
    return "".join(parts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("page", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--summary", required=True, help="the line that whatis(1) shows")
    parser.add_argument("--source", required=True, help="the project and its version")
    parser.add_argument("--lowdown", default="lowdown")
    args = parser.parse_args()

    name = args.page.stem
    markdown = (
        f"# NAME\n\n{name} - {args.summary}\n\n"
        + reshape(args.page.read_text(encoding="utf-8"))
        + "\n# SEE ALSO\n\nThe *.md* files named here are pages of the roce-pmd manual.\n"
    )
    command = [args.lowdown, "-s", "-Tman", "--parse-no-intraemph", "--out-no-smarty"]
    for key, value in {"title": name.upper(), "section": "1", "source": args.source}.items():
        command += ["-M", f"{key}={value}"]
    subprocess.run([*command, "-o", args.output], input=markdown.encode(), check=True)


if __name__ == "__main__":
    main()
