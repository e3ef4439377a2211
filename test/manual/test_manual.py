# SPDX-License-Identifier: BSD-3-Clause
"""The manual agrees with the examples, the headers and itself."""

import re
import subprocess
import textwrap
from pathlib import Path
from xml.etree import ElementTree

import pytest

ROOT = Path(__file__).resolve().parents[2]
DOC = ROOT / "doc"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOC.glob("*.md"))]
HEADERS = [*ROOT.glob("lib/include/*.h"), *ROOT.glob("drivers/*/roce_*.h")]
EXAMPLES = sorted(ROOT.glob("examples/*.[ch]"))
FENCE = re.compile(r"^ *``` *(\S*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)

# Names of the project that are not in the public headers, and where they are.
PRIVATE_NAMES = {
    "roce_headers": "meson.build",
    "ROCE_0": "lib/version.map",
    "ROCE_BUILD": "test/conftest.py",
    "ROCE_REFUSE": "lib/common/log.h",
    "ROCE_RUN_": "drivers/verbs/settings.c",
}


def read(path):
    return path.read_text(encoding="utf-8")


def faults(check):
    return [f"{page.name}: {fault}" for page in PAGES for fault in check(page)]


def is_excerpt(block, source):
    wanted, lines = textwrap.dedent(block).splitlines(), source.splitlines()
    return any(
        textwrap.dedent("\n".join(lines[start : start + len(wanted)])).split("\n") == wanted
        for start, line in enumerate(lines)
        if line.strip() == wanted[0].strip()
    )


def foreign_c(markdown):
    """The blocks that are marked as C, or are unmarked and look like it, and are in no example."""
    blocks = [
        block
        for language, block in FENCE.findall(markdown)
        if language.lower() in ("c", "h", "cpp") or (not language and ");\n" in block)
    ]
    blocks += re.findall(r"^(?: {4}|\t).*\);$", FENCE.sub("", markdown), re.MULTILINE)
    return [b for b in blocks if not any(is_excerpt(b, read(file)) for file in EXAMPLES)]


def test_c_is_taken_from_the_examples():
    assert faults(lambda page: foreign_c(read(page))) == []


def test_c_that_differs_from_the_examples_is_noticed():
    first, second, *_ = next(
        block for language, block in FENCE.findall(read(DOC / "guide.md")) if language == "c"
    ).splitlines()
    assert not foreign_c(f"```c\n{first}\n{second}\n```")
    for changed in (
        f"```c\n{first}\n{second} \n```",
        f"```c\n{second}\n{first}\n```",
        "```\nmade_up();\n```",
        "Text.\n\n    made_up();\n",
    ):
        assert foreign_c(changed), changed


def links(page):
    """Each link within the project, as a file and an anchor."""
    for target in re.findall(r"\]\(([^)\s]+)\)", FENCE.sub("", read(page))):
        if "://" not in target:
            name, _, anchor = target.partition("#")
            yield (page.parent / name).resolve() if name else page, anchor


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", read(page)), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_resolve():
    def broken(page):
        for file, anchor in links(page):
            if not file.exists() or (anchor and anchor not in anchors(file)):
                yield f"{file.name}#{anchor}"

    assert faults(broken) == []


@pytest.mark.parametrize(
    "page, files", [("index.md", DOC.glob("*.md")), ("guide.md", EXAMPLES)], ids=["pages", "code"]
)
def test_nothing_is_left_out(page, files):
    assert set(files) - {file for file, _ in links(DOC / page)} <= {DOC / page}


def unknown_names(pattern, text, known):
    return sorted(set(re.findall(pattern, text)) - known)


def words(files):
    return {word for file in files for word in re.findall(r"\w+", read(file))}


def test_our_names_exist():
    code = (re.sub(r"/\*.*?\*/", "", read(header), flags=re.DOTALL) for header in HEADERS)
    known = set(re.findall(r"\w+", " ".join(code))) | {header.stem for header in HEADERS}
    known |= {name for name, file in PRIVATE_NAMES.items() if name in read(ROOT / file)}
    assert faults(lambda page: unknown_names(r"\b(?:roce|ROCE)_\w+", read(page), known)) == []


def test_rdma_cores_names_exist():
    known = words([Path("/usr/include/infiniband/verbs.h"), Path("/usr/include/rdma/rdma_cma.h")])
    table = read(DOC / "from-libibverbs.md")
    assert unknown_names(r"\b(?:ibv|IBV|rdma)_\w*", table, known) == []


def test_limits_are_those_of_the_headers():
    rows = re.findall(r"\| ([\d,]+) \| `(ROCE_\w+)` \|", read(DOC / "limits.md"))
    maxima = {name for name in words(HEADERS) if re.fullmatch(r"ROCE_\w*MAX\w*", name)}
    assert maxima - {name for _, name in rows} == set()
    source = "".join(f'#include "{header}"\n' for header in HEADERS) + "".join(
        f'_Static_assert({name} == {value.replace(",", "")}, "{name}");\n' for value, name in rows
    )
    flags = subprocess.check_output(["pkg-config", "--cflags", "libdpdk"], text=True).split()
    flags += [f"-I{folder}" for folder in {header.parent for header in HEADERS}]
    subprocess.run(["cc", "-fsyntax-only", "-xc", "-", *flags], input=source.encode(), check=True)


def test_doxygen_is_silent_and_every_public_symbol_is_documented(tmp_path):
    settings = read(DOC / "Doxyfile") + f'OUTPUT_DIRECTORY = "{tmp_path}"\nGENERATE_XML = YES\n'
    run = subprocess.run(
        ["doxygen", "-"], input=settings, cwd=ROOT, capture_output=True, text=True, timeout=120
    )
    assert (run.returncode, run.stderr) == (0, "")

    # Doxygen 1.9.4 does not warn of an enum's values, nor of anything in a file without @file.
    documented, bare = set(), set()
    for file in [*tmp_path.glob("xml/roce*_8h.xml"), *tmp_path.glob("xml/struct*.xml")]:
        for item in ElementTree.parse(file).iter():
            if item.tag in ("compounddef", "memberdef", "enumvalue"):
                name = item.findtext("name") or item.findtext("compoundname")
                parts = item.findall("briefdescription") + item.findall("detaileddescription")
                text = "".join(piece for part in parts for piece in part.itertext())
                (documented if text.strip() else bare).add(name)
    assert {name for name in bare if not name.startswith("@")} == set()  # "@" is anonymous
    for header in HEADERS:
        assert header.name in documented and header.name in read(DOC / "api.dox")
        assert set(re.findall(r"^struct (\w+);", read(header), re.MULTILINE)) <= documented
