"""Compare the export table with what libgomp exports (or each copy given), and with what libulmt does."""

import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

Symbol = tuple[str, str]
TABLE = Path(os.environ["TEST_SOURCE_DIR"]) / "src/base/exports.def"
SYSTEM_LIBRARIES = ("libc.so.6", "libpthread.so.0", "libdl.so.2", "ld-linux-x86-64.so.2", "libstdc++.so.6")
OWN_PREFIXES = ("ulmt_", "__asan_default_options", "__gmon_start__", "__odr_asan")
LIBUNWIND_WRAPPERS = {"_Ux86_64_setcontext"}  # by name, since libunwind need not be installed


def installed(library: str) -> str:
    return subprocess.check_output(["gcc", f"-print-file-name={library}"], text=True).strip()


def exports(library: str) -> set[Symbol]:
    command = ["nm", "--dynamic", "--defined-only", "--with-symbol-versions", library]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return set(re.findall(r"^\w+ [^A] ([^@\s]+)@*(\S*)$", lines, re.MULTILINE))


def entries(table: str, classes: str) -> set[Symbol]:
    return set(re.findall(rf'^(?:{classes})\((\w+), "(.+)"\)$', table, re.MULTILINE))


def complaints(heading: str, symbols: set[Symbol]) -> list[str]:
    return [f"{heading}: {name}@{version}" for name, version in sorted(symbols)]


def unclassified(table: str, libgomp: str) -> list[str]:
    families = tuple(re.findall(r'^HARMLESS_FAMILY\("(.+)"\)$', table, re.MULTILINE))
    found = exports(libgomp)
    assert ("GOMP_task", "GOMP_2.0") in found, f"{libgomp} is not libgomp"
    unknown = found - entries(table, "OWNED|WRAPPED|HARMLESS|SUPERSEDED")
    return complaints(f"not classified, in {libgomp}", {s for s in unknown if not s[0].startswith(families)})


def misexported(table: str) -> list[str]:
    """Besides the table's, libulmt may export only its API, and wrappers of the C and C++ runtimes and libunwind."""
    ours, wanted = exports(os.environ["TEST_LIBRARY"]), entries(table, "OWNED|WRAPPED")
    wrappable = {name for library in SYSTEM_LIBRARIES for name, _ in exports(installed(library))} | LIBUNWIND_WRAPPERS
    extra = {s for s in ours - wanted if not s[0].startswith(OWN_PREFIXES) and s[0] not in wrappable}
    return complaints("not exported", wanted - ours) + complaints("exported by mistake", extra)


def ambiguous() -> list[str]:
    """A wrapper without a version cannot tell which of several functions of one name its caller means."""
    command = ["nm", "--dynamic", "--defined-only", "--with-symbol-versions", installed("libc.so.6")]
    functions = set(re.findall(r"^(\w+) [^A] ([^@\s]+)", subprocess.check_output(command, text=True), re.MULTILINE))
    counts = Counter(name for _, name in functions)
    unversioned = {s for s in exports(os.environ["TEST_LIBRARY"]) if not s[1] and counts[s[0]] > 1}
    return complaints("libc has several, so it belongs in versions.map", unversioned)


def main(copies: list[str]) -> None:
    table = TABLE.read_text()
    faults = misexported(table) + ambiguous() + [fault for libgomp in copies for fault in unclassified(table, libgomp)]
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main(sys.argv[1:] or [installed("libgomp.so")])
