"""Unpacks libgomp's testsuite from a gcc-N-source package, and turns its DejaGnu sources into cases."""

from __future__ import annotations

import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

LANGUAGE_DIRS = ("libgomp.c", "libgomp.c-c++-common", "libgomp.c++", "libgomp.fortran")
# What libulmt takes over. "lock" must not match "block" or "clock".
SUBJECTS = re.compile("task|barrier|critical|cancel|nested|active_level|(?<![bc])lock", re.IGNORECASE)
# DejaGnu's names for what x86-64 Linux without an accelerator has.
CAPABILITIES = frozenset({"*-*-linux*", "lto", "sse2_runtime", "sync_int_long", "tls_runtime"})
LANGUAGES = {"gcc": "c", "g++": "c++", "gfortran": "fortran"}


@dataclass
class Case:
    name: str
    source: Path
    compiler: str
    options: list[str] = field(default_factory=lambda: ["-O2"])
    additions: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    must_fail: bool = False


def unpack(sources: Path, cache: Path) -> Path:
    """Return the directory that holds libgomp's testsuite and the headers that it includes."""
    root = cache / "libgomp"
    if root.exists():
        return root
    archives = sorted(sources.glob("gcc-*.tar.xz"))
    if not archives:
        sys.exit(f"libgomp's tests are missing: install the package {sources.name}-source")
    staging = cache / "unpacking"
    shutil.rmtree(staging, ignore_errors=True)
    staging.mkdir(parents=True)
    members = ["*/libgomp/testsuite", "*/libgomp/libgomp_g.h"]
    subprocess.run(["tar", "xf", archives[0], "--strip-components=2", "--wildcards", *members], cwd=staging, check=True)
    # GCC's own build generates these two.
    (staging / "config.h").write_text("#define HAVE_PTHREAD_AFFINITY_NP 1\n")
    (staging / "gstdint.h").write_text("#include <stdint.h>\n")
    return staging.rename(root)


def compiler_for(source: Path) -> str | None:
    if re.fullmatch(r"\.[fF](90|95|03|08)?", source.suffix):
        return "gfortran"
    return {".c": "gcc", ".C": "g++"}.get(source.suffix)


def is_relevant(source: Path) -> bool:
    text = source.read_text(errors="replace")
    neighbours = [source.parent / name for name in re.findall(r'include\s*"([^"]+)"', text)]
    texts = [text, *(path.read_text(errors="replace") for path in neighbours if path.is_file())]
    return any(map(SUBJECTS.search, texts))


def selects_us(selector: str, case: Case) -> bool:
    named = set(re.split(r"[\s{}]+", selector))
    present = LANGUAGES[case.compiler] in named or not CAPABILITIES.isdisjoint(named)
    return not present if "!" in selector else present


def apply_directive(case: Case, directive: str, words: list[str]) -> None:
    if directive == "options":
        case.options = ["-O2", *words] if case.compiler == "gfortran" else words
    elif directive == "additional-options":
        case.additions += words
    elif directive == "additional-sources":
        case.additions += [str(case.source.with_name(word)) for word in words]
    elif directive == "set-target-env-var":
        case.env[words[0]] = " ".join(words[1:])
    elif directive == "shouldfail":
        case.must_fail = True


def read_directives(case: Case) -> bool:
    """Fill in the case from its source; return whether it is meant to run on this kind of machine."""
    for directive, body in re.findall(r"{\s*dg-([a-z-]+)\s+(.*)}", case.source.read_text(errors="replace")):
        conditional = re.fullmatch(r"(.*?){\s*target\s(.*)", body)
        arguments = conditional[1] if conditional else body
        words = arguments.replace('"', " ").split()
        if conditional and not selects_us(conditional[2], case):
            if directive == "do":
                return False
        elif (directive == "do" and words[0] != "run") or (
            directive == "require-effective-target" and not selects_us(arguments, case)
        ):
            return False
        else:
            apply_directive(case, directive, words)
    return True


def find_cases(root: Path) -> Iterator[Case]:
    suite = root / "testsuite"
    for directory in LANGUAGE_DIRS:
        for source in sorted((suite / directory).rglob("*")):
            compiler = compiler_for(source)
            if compiler and is_relevant(source):
                case = Case(str(source.relative_to(suite)), source, compiler)
                if read_directives(case):
                    yield case
