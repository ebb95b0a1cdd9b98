"""Packaged programs, as their distributors built them. Each driver in bench/real fixes its program's input."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from machine import downloads
from model import Case, Section
from terms import case, within

SOLVERS = downloads() / "real-solvers/lib"  # made by bench/real/install.sh
HEADLINES = ("ssids", "paru", "lightgbm", "tesseract", "lightgbm-pair", "fftw-pair")


class Program(NamedTuple):
    name: str
    title: str
    driver: str
    needs: tuple[str, ...] = ()  # programs on the PATH, or files


LIGHTGBM = Program("lightgbm", "LightGBM, training", "lightgbm_train.py")
PROGRAMS = [
    Program("ssids", "SPRAL SSIDS, sparse LDLᵀ", "ssids_solve.py", (f"{SOLVERS}/libspral.so",)),
    Program("paru", "ParU, sparse LU", "paru_solve.py", (f"{SOLVERS}/libparu.so.1",)),
    Program("fftw", "FFTW, 3D transforms", "fftw_cube.py", ("fftw-wisdom",)),  # which brings the library
    LIGHTGBM,
    Program("tesseract", "Tesseract, 20 lines of text", "tesseract_page.py", ("tesseract", "text2image")),
    Program("magick", "GraphicsMagick, one picture", "magick_photo.py", ("gm",)),
    Program("gromacs", "GROMACS, a box of water", "gromacs_water.py", ("gmx",)),
]


def real(program: Program, suffix: str = "", remark: str = "", processes: int = 1, seconds: float = 0.5) -> Case:
    name, command = program.name + suffix, f"bench/real/{program.driver} {processes} {seconds}"
    return replace(case(name, program.title + remark, command, "ms", within(3), name in HEADLINES), needs=program.needs)


def pair(program: Program) -> Case:
    """Fewer and longer runs: the kernel takes a while to settle who runs where."""
    return replace(real(program, "-pair", ", two processes", processes=2, seconds=1), run_share=0.6)


def crowded(program: Program) -> Case:
    return replace(real(program, "-crowded", ", four threads on each core"), run_share=0.6, threads_per_core=4)


ALONE, IN_PAIRS = [*map(real, PROGRAMS)], [*map(pair, PROGRAMS)]
SECTIONS = [
    Section("Real programs, alone", [*ALONE, crowded(LIGHTGBM)]),
    Section("Real programs, two at once on the same cores", IN_PAIRS),
]
