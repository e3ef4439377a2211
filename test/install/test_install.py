# SPDX-License-Identifier: BSD-3-Clause
"""What a user gets from `meson install`, and from the project as a Meson subproject."""

import json
import os
import re
import shlex
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
APPS = ["roce-perf", "roce-run", "roce-testpmd"]


def run(*command, **arguments):
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, **arguments)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def assert_writes(example, **arguments):
    eal = ["--no-pci", "--no-huge", "--no-shconf", "--no-telemetry"]
    assert 'the second device now has "hello, RDMA"' in run(example, *eal, **arguments)


class Installation:
    """The build under test, installed into a folder that it was not configured for."""

    def __init__(self, build, options, folder):
        run("meson", "install", "-C", build, "--no-rebuild", "--destdir", folder)
        self.prefix = folder / options["prefix"].lstrip("/")
        self.bin, self.include, self.lib, self.man = (
            self.prefix / options[name] for name in ("bindir", "includedir", "libdir", "mandir")
        )
        self.headers = sorted(header.name for header in self.include.iterdir())
        for file in (self.lib / "pkgconfig").iterdir():
            file.write_text(file.read_text().replace("prefix=", f"prefix={folder}", 1))

    def flags(self, *arguments):
        environment = {**os.environ, "PKG_CONFIG_PATH": str(self.lib / "pkgconfig")}
        return shlex.split(run("pkg-config", *arguments, "libroce", env=environment))


@pytest.fixture(scope="module")
def options(build):
    return {
        option["name"]: option["value"]
        for option in json.loads(run("meson", "introspect", "--buildoptions", build))
    }


@pytest.fixture(scope="module", autouse=True)
def plain_build_only(options):
    if "address" in options["b_sanitize"]:
        pytest.skip("installing is tested on the plain build")


@pytest.fixture(scope="module")
def installed(build, options, tmp_path_factory):
    return Installation(build, options, tmp_path_factory.mktemp("installed"))


def test_every_public_header_is_installed(installed):
    public = [*ROOT.glob("lib/include/*.h"), *ROOT.glob("drivers/*/roce_*.h")]
    assert installed.headers == sorted(header.name for header in public)


@pytest.mark.parametrize("compiler", ["cc -xc -std=c11", "c++ -xc++ -std=c++11"])
def test_each_header_compiles_alone(installed, compiler):
    # DPDK's own headers are not free of warnings.
    flags = [re.sub(r"^-I(?=.*/dpdk$)", "-isystem", flag) for flag in installed.flags("--cflags")]
    command = [*compiler.split(), "-Wall", "-Wextra", "-Werror", "-fsyntax-only", *flags, "-"]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda name: run(*command, input=f"#include <{name}>\n"), installed.headers))


@pytest.fixture(scope="module")
def declared(installed, tmp_path_factory):
    """The functions that the installed headers declare, according to gcc."""
    listing = tmp_path_factory.mktemp("declared") / "prototypes"
    source = "".join(f"#include <{name}>\n" for name in installed.headers)
    flags = installed.flags("--cflags")
    run("gcc", "-xc", "-fsyntax-only", "-aux-info", listing, *flags, "-", input=source)
    return set(re.findall(r"\*/ extern [^(]*\b(roce_\w+) \(", listing.read_text()))


def test_the_library_exports_what_the_headers_declare(installed, declared):
    library = installed.lib / "libroce.so"
    assert "Library soname: [libroce.so.0]" in run("readelf", "--dynamic", library)
    exported = set(run("nm", "--dynamic", "--defined-only", "--just-symbols", library).split())
    assert "roce_post_send" in declared
    assert exported == {"ROCE_0", *(f"{name}@@ROCE_0" for name in declared)}


def test_the_archive_defines_only_names_of_its_own(installed):
    names = run("nm", "-g", "--defined-only", "--just-symbols", installed.lib / "libroce.a").split()
    assert "roce_post_send" in names
    assert [name for name in names if not name.startswith("roce_")] == []


def test_cxx_links_with_every_function(installed, declared, tmp_path):
    source = "".join(f"#include <{name}>\n" for name in installed.headers)
    source += "".join(f"auto use_{name} = {name};\n" for name in declared) + "int main() {}\n"
    flags = installed.flags("--cflags", "--libs")
    run("c++", "-xc++", "-", "-o", tmp_path / "program", *flags, input=source)


@pytest.mark.parametrize("static", [False, True])
def test_an_example_builds_with_pkg_config(installed, tmp_path, static):
    flags = installed.flags("--cflags", "--libs", *["--static"] * static)
    run("cc", shutil.copy(ROOT / "examples" / "write.c", tmp_path), *flags, cwd=tmp_path)
    needed = run("readelf", "--dynamic", tmp_path / "a.out")
    assert ("libroce.so.0" in needed, "librte_" in needed) == (not static, not static)
    assert_writes(tmp_path / "a.out", env={**os.environ, "LD_LIBRARY_PATH": str(installed.lib)})


def test_the_apps_run(installed, build, tmp_path):
    result = run(installed.bin / "roce-perf", "--cores", "1", "--ms", "1", "--json", cwd=tmp_path)
    assert json.loads(result)["operations"] > 0
    assert "roce0" in run(installed.bin / "roce-run", "ibv_devices", cwd=tmp_path)
    assert "traffic" in run(installed.bin / "roce-testpmd", "-c", "help", cwd=tmp_path)
    for file in [*installed.bin.iterdir(), *installed.lib.rglob("*.so")]:
        assert not re.search("RPATH|RUNPATH", run("readelf", "--dynamic", file)), file


@pytest.mark.parametrize("app", APPS)
def test_a_man_page_has_every_option_of_the_help(installed, app):
    page = installed.man / "man1" / f"{app}.1"
    environment = {**os.environ, "LC_ALL": "C.UTF-8", "MANWIDTH": "80", "MANROFFSEQ": "t"}
    command = ["man", "--warnings", "--no-hyphenation", "--local-file", page]
    shown = subprocess.run(command, capture_output=True, text=True, env=environment, check=True)
    assert shown.stderr == ""
    assert f'"{app} - ' in run("lexgrog", page)
    offered, described = (
        set(re.findall(r"--(?!no-)[a-z][a-z0-9-]+", text))
        for text in (run(installed.bin / app, "--help"), shown.stdout)
    )
    assert offered and offered - described <= {"--help", "--version"}


def test_a_subproject_builds_the_library_and_nothing_else(tmp_path):
    origin, user = tmp_path / "origin", tmp_path / "user"
    shutil.copytree(ROOT, origin, ignore=shutil.ignore_patterns(".*", "build", "__pycache__"))
    git = ["git", "-C", origin, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    run(*git, "init", "--initial-branch=main")
    run(*git, "add", ".")
    run(*git, "commit", "--no-gpg-sign", "--message=The working tree")

    # The two files that the manual gives.
    manual = (ROOT / "doc" / "install.md").read_text()
    wrap, project = (
        re.search(f"```{kind}\n(.*?)```", manual, re.S)[1] for kind in ("ini", "meson")
    )
    (user / "subprojects").mkdir(parents=True)
    (user / "subprojects" / "roce-pmd.wrap").write_text(wrap.replace("GIT_URL", origin.as_uri()))
    (user / "meson.build").write_text(project)
    shutil.copy(ROOT / "examples" / "write.c", user)

    quick = ["-Ddebug=false", "-Doptimization=0"]
    run("meson", "setup", "build", "--force-fallback-for=libroce", *quick, cwd=user)
    targets = json.loads(run("meson", "introspect", "--targets", user / "build"))
    programs = [target["name"] for target in targets if "library" not in target["type"]]
    assert programs == ["write"]
    run("ninja", "-C", user / "build")
    assert_writes(user / "build" / "write")
