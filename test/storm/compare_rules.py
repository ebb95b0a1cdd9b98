"""Check libulmt's reading of .eh_frame against readelf's, for every row of some system libraries."""

from __future__ import annotations

import re
import subprocess
import sys
from collections.abc import Iterator

UNKNOWN, BY_RSP, BY_RBP = 0, 1, 2
RBP_UNCHANGED, RBP_LOST = 0, 1


def output(*command: str, text: str = "") -> str:
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout


def rows(path: str) -> Iterator[tuple[str, dict[str, str]]]:
    """Yield each row's address and columns. Of several rows for one address, the last holds."""
    for entry in output("readelf", "--debug-dump=frames-interp,no-follow-links", path).split("\n\n"):
        lines = re.sub(r" \(\w+\)", "", entry).strip().splitlines()
        if len(lines) > 2 and " FDE " in lines[0]:
            names, end = lines[1].split(), int(lines[0].rpartition("..")[2], 16)
            table = {line.split()[0]: dict(zip(names, line.split())) for line in lines[2:]}
            yield from ((address, row) for address, row in table.items() if int(address, 16) < end)


def agrees(row: dict[str, str], base: int, top: int, rbp: int) -> bool:
    if row["CFA"] == "exp":  # readelf does not evaluate these; the storm passes through both kinds
        return True
    register, offset = row["CFA"][:3], row["CFA"][3:]
    if register not in ("rsp", "rbp") or row["ra"] != "c-8" or row.get("rsp", "u") != "u":
        return base == UNKNOWN
    saved = row.get("rbp", "u")
    expected_rbp = int(saved[1:]) if saved[0] == "c" else RBP_UNCHANGED if saved in "us" else RBP_LOST
    return (base, top, rbp) == (BY_RSP if register == "rsp" else BY_RBP, int(offset), expected_rbp)


def main(program: str, compiler: str) -> int:
    failures = 0
    for name in ("libc.so.6", "libstdc++.so.6"):
        path = output(compiler, f"-print-file-name={name}").strip()
        expected = list(rows(path))
        answers = output(program, name, text="\n".join(address for address, _ in expected)).splitlines()
        assert len(answers) == len(expected) > 10000
        refused = 0
        for (address, row), answer in zip(expected, answers):
            base, top, rbp = map(int, answer.split())
            if agrees(row, base, top, rbp):
                continue
            if base == UNKNOWN:  # always safe
                refused += 1
            else:
                failures += 1
                print(f"{name} at {address}: readelf has {row}, libulmt has {answer}")
        print(f"{name}: {len(expected)} rows, {refused} needlessly unknown")
        failures += refused > len(expected) // 1000
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
