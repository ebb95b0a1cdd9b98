"""The `ulmt` command, as a user meets it."""

from __future__ import annotations

import itertools
import os
import random
import re
import shutil
import signal
import subprocess
import unittest
from pathlib import Path
from typing import Any

from sandbox import LIBRARY, PATIENCE, SHAPES, SOURCE, ULMT, Result, Sandbox

GCC = os.environ.get("TEST_GCC", "gcc")
SUBJECT = Path(__file__).with_name("subject.c")
SEED = 20261225
TROUBLE = 2
OUTPUT_FLAGS = ("--stats", "--trace", "--graph")


class Command(Sandbox):
    def ulmt(self, *words: object, **keywords: Any) -> Result:
        return self.execute(ULMT, *words, **keywords)

    def assert_refused(self, *words: object, saying: str, status: int = TROUBLE) -> None:
        result = self.ulmt(*words, status=status)
        self.assert_one_line(result.stderr, f"^ulmt: .*{saying}")
        self.assertEqual(result.stdout, "")

    def build(self, *flags: str) -> str:
        self.execute(GCC, "-fopenmp", SUBJECT, "-o", "subject", *flags)
        return "./subject"

    def build_library(self, name: str, source: str, *flags: str) -> None:
        self.execute(GCC, "-shared", "-fPIC", "-o", name, *flags, "-xc", "-", stdin=source)

    def assert_survives_damage(self, command: str, good: bytes, reach: int) -> None:
        """Change random bytes among the first `reach`: any verdict will do, but no crash."""
        print(f"seed {SEED}")
        generator = random.Random(SEED)
        for _ in range(60):
            damaged = bytearray(good)
            for _ in range(generator.randint(1, 6)):
                damaged[generator.randrange(reach)] = generator.choice(b"\0\xff-9e[{")
            result = self.ulmt(command, "./" + self.write("damaged", damaged), status=None)
            self.assertIn(result.returncode, (0, 1, TROUBLE), result.stderr)
            self.assertRegex(result.stderr, r"\A(ulmt: .*\n)?\Z")


class Help(Command):
    def test_options_page_is_current(self) -> None:
        page = (SOURCE / "docs/options.md").read_text()
        self.assertEqual(page, self.ulmt("options").stdout, "run: build/ulmt options > docs/options.md")

    def test_every_variable_is_in_the_help(self) -> None:
        variables = re.findall(r'"(ULMT_\w+)"', (SOURCE / "src/base/options.def").read_text())
        self.assertEqual(re.findall(r"^  --.* (ULMT_\w+)$", self.ulmt("--help").stdout, re.MULTILINE), variables)

    def test_each_subcommand_has_its_own(self) -> None:
        names = re.findall(r"^  (\w+)  +\w", self.ulmt("--help").stdout, re.MULTILINE)
        self.assertLessEqual({"run", "compare", "check", "report", "options"}, set(names))
        for name in set(names) - {"help"}:
            text = self.ulmt(name, "--help").stdout
            self.assertRegex(text, rf"\AUsage: ulmt {name}\b")
            self.assertEqual(self.ulmt("help", name).stdout, text)
            self.assertIn(f"ulmt {name}", (SOURCE / "man/ulmt.1").read_text())
        self.assertIn("--tick-us=", self.ulmt("run", "--stats", "-h").stdout)
        self.assertIn("--from=", self.ulmt("report", "absent.json", "--help").stdout)
        self.assertNotIn("--from=", self.ulmt("compare", "--runs=2", "--help").stdout)
        self.assertEqual(self.ulmt("run", "printf", "%s", "--help").stdout, "--help")

    def test_version(self) -> None:
        self.assertEqual(self.ulmt("--version").stdout, f"ulmt {LIBRARY.name.split('.so.')[1]}\n")

    def test_misuse(self) -> None:
        self.assert_refused(saying="expected a command")
        self.assert_refused("walk", saying="walk is not a command")
        for command in ("run", "compare", "check", "report"):
            self.assert_refused(command, saying="expected a")
            self.assert_refused(command, "--fast", "true", saying=f"--fast is not a flag.*`ulmt {command} --help`")


class Run(Command):
    def environment(self, *flags: str, **variables: object) -> dict[str, str]:
        lines = self.ulmt("run", *flags, "env", **variables).stdout.splitlines()
        return {name: value for name, _, value in (line.partition("=") for line in lines)}

    def test_gives_preemption(self) -> None:
        self.ulmt("run", "--stats", "stats.json", "--", SHAPES, "preemption", 0)
        self.assertGreater(self.read_json("stats.json")["preemptions"], 0)

    def test_flags_set_variables(self) -> None:
        seen = self.environment("--tick-us=50", "--tied", "strict", "--quiet", "--gang=0", "--stats")
        settings = {name[5:]: value for name, value in seen.items() if name.startswith("ULMT_")}
        self.assertEqual(settings, {"TICK_US": "50", "TIED": "strict", "QUIET": "1", "GANG": "0", "STATS": "1"})

    def test_flags_take_what_variables_take(self) -> None:
        flags = ("--preempt=0", "--tied= Strict ", "--stats=True", "--trace=off", "--graph=off", "--tick-us=")
        summary = self.ulmt("run", *flags, SHAPES, "wavefront", 3, ULMT_TICK_US="bad").stderr
        self.assertRegex(summary, "^libulmt: tasks 9,")
        self.assertEqual(os.listdir(self.directory), [])
        self.ulmt("run", *flags, "--stats=stats.json", SHAPES, "wavefront", 3)
        self.assertEqual(self.read_json("stats.json")["source"], "off")

    def test_case_does_not_follow_the_programs_locale(self) -> None:
        """In Turkish, I is not the capital of i."""
        if self.execute("sh", "-c", "localedef -i tr_TR -f ISO-8859-9 ./tr_TR", status=None).returncode:
            self.skipTest("the system has no sources of locales")
        source = '#include <locale.h>\nint main(void) { setlocale(LC_ALL, ""); _Pragma("omp task") setlocale(0, 0); }'
        self.execute(GCC, "-fopenmp", "-o", "app", "-xc", "-", stdin=source)
        result = self.ulmt("run", "--tied=STRICT", "--stats", "./app", LC_ALL="tr_TR", LOCPATH=self.directory)
        self.assertRegex(result.stderr, r"\Alibulmt: tasks ")

    def test_bad_values(self) -> None:
        self.assert_refused("run", "--trust=1", "true", saying="--trust=1 .* file names separated by commas, or all")
        self.assert_refused("run", "--tied=loose", "true", saying="--tied=loose .* relaxed or strict")
        self.assert_refused("run", "--tied", "--", "true", saying="--tied needs a value")

    def test_flags_destroy_no_file(self) -> None:
        source = self.write("app.c", b"int main;")
        for command, flag in itertools.product(("run", "compare"), OUTPUT_FLAGS):
            for words in ([f"{flag}={source}"], [flag, source]):
                self.assert_refused(command, *words, SHAPES, "tree", 5, saying=f"{flag}=app.c is not an earlier")
        self.assertEqual(self.read(source), b"int main;")

    def test_program_after_an_outputs_flag_is_run(self) -> None:
        script = b'#!/bin/sh\necho wrapped; exec "$@"\n'
        (self.directory / self.write("wrapper", script)).chmod(0o755)
        for flag, saying in zip(OUTPUT_FLAGS, ("tasks 14", "timeline is in", "graph is in")):
            result = self.ulmt("run", flag, "./wrapper", SHAPES, "tree", 5)
            self.assertEqual((result.stdout, self.read("wrapper")), ("wrapped\n5\n", script))
            self.assertIn(saying, result.stderr)
            for program in ("./wrapper", "env"):
                self.assert_refused("run", flag, program, "--", SHAPES, "tree", 5, saying=f"{program} is a program")

    def test_mistyped_program_after_an_outputs_flag(self) -> None:
        for command, status in ("run", 127), ("compare", TROUBLE):
            saying = "cannot run 13: .*typo is no program, so it was taken as the file for --stats"
            self.assert_refused(command, "--stats", "./typo", 13, saying=saying, status=status)
            self.assert_refused(command, "--stats", "out", "--", "./typo", saying="typo: [^;]*$", status=status)

    def test_program_out_of_reach(self) -> None:
        program = self.build("-static")
        result = self.ulmt("run", program)
        self.assert_one_line(result.stderr, "subject is linked statically")
        self.assertEqual(result.stdout, "the subject has run\n")
        self.assertEqual(self.ulmt("run", "--quiet", program).stderr, "")
        self.assertEqual(self.ulmt("run", program, ULMT_QUIET="yes").stderr, "")
        self.build_library("libomp.so.5", "int stub;", "-Wl,-soname,libomp.so.5")
        program = self.build("-Wl,--no-as-needed,-rpath,$ORIGIN", "./libomp.so.5")
        self.assert_one_line(self.ulmt("run", "--stats=out", program).stderr, "subject links LLVM's libomp")

    def test_earlier_output_is_no_program(self) -> None:
        """Some file systems mark every file executable."""
        (self.directory / self.write("out", b"")).chmod(0o755)
        for size, tasks in (5, 14), (4, 8):
            self.ulmt("run", "--stats", "./out", SHAPES, "tree", size)
            self.assertEqual(self.read_json("out")["tasks"], tasks)

    def test_yes_or_no_as_a_word_of_its_own(self) -> None:
        seen = self.environment("--stats", "true", "--quiet", "off", "--gang", "1", "--trace", "--graph", "no")
        settings = {name[5:]: value for name, value in seen.items() if name.startswith("ULMT_")}
        self.assertEqual(settings, {"STATS": "true", "QUIET": "off", "GANG": "1", "TRACE": "1", "GRAPH": "no"})
        self.ulmt("run", "--quiet", "false", status=1)

    def test_one_file_for_two_outputs(self) -> None:
        for first, second in itertools.combinations(OUTPUT_FLAGS, 2):
            words = (f"{first}=out", f"{second}={self.directory}/./out", SHAPES, "tree", 5)
            self.assert_refused("run", *words, saying=f"{first}=out and {second}=.* name the same file")
        self.assertEqual(os.listdir(self.directory), [])
        self.ulmt("run", "--stats=/dev/null", "--trace=/dev/null", SHAPES, "tree", 5)

    def test_runs_again_over_its_files(self) -> None:
        flags = [f"{flag}={self.write(flag[2:], b'')}" for flag in OUTPUT_FLAGS]
        for size, tasks in (5, 14), (4, 8):
            self.assertEqual(self.ulmt("run", *flags, SHAPES, "tree", size).stderr, "")
            self.assertEqual((self.read_json("stats")["tasks"], self.read("graph").count(b"->")), (tasks, tasks))

    def test_keeps_the_users_settings(self) -> None:
        self.assertEqual(self.environment()["OMP_MAX_TASK_PRIORITY"], "65535")
        seen = self.environment(OMP_MAX_TASK_PRIORITY=3, LD_PRELOAD=f"{LIBRARY} libm.so.6")
        self.assertEqual(seen["OMP_MAX_TASK_PRIORITY"], "3")
        self.assertRegex(seen["LD_PRELOAD"], r"^[^:]*/libulmt\.so\.1:libm\.so\.6$")

    def test_exit_status(self) -> None:
        self.ulmt("run", "--", "sh", "-c", "exit 42", status=42)
        self.assert_refused("run", "./absent", saying="cannot run ./absent", status=127)
        self.assert_refused("run", "./" + self.write("text", b""), saying="Permission denied", status=126)

    def test_signals(self) -> None:
        with subprocess.Popen([ULMT, "run", "cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as child:
            assert child.stdin and child.stdout
            child.stdin.write(b"running\n")
            self.assertEqual(child.stdout.readline(), b"running\n")
            child.terminate()
            self.assertEqual(child.wait(PATIENCE), -signal.SIGTERM)

    def test_moved_installation(self) -> None:
        binaries = self.directory / "a prefix/bin"
        binaries.mkdir(parents=True)
        command = shutil.copy(ULMT, binaries)
        self.assert_one_line(self.execute(command, "run", "true", status=TROUBLE).stderr, "cannot find libulmt.so.1")
        libraries = binaries / os.environ["TEST_LIBDIR_FROM_BINDIR"]
        libraries.mkdir(parents=True)
        shutil.copy(LIBRARY, libraries / "libulmt.so.1")
        self.assertIn("tasks 14", self.execute(command, "run", "--stats", SHAPES, "tree", 5).stderr)


class Compare(Command):
    def test_agreement(self) -> None:
        output = self.ulmt("compare", "--runs=2", "--", SHAPES, "tree", 5).stdout
        self.assertRegex(output, r"(?s)active: 14 tasks.*\nlibgomp .*\nlibulmt .*Speed-up.* 2 runs.*The output agrees")

    def test_only_one_side_has_the_library(self) -> None:
        script = "echo same; grep -q libulmt /proc/$$/maps && echo with || echo without"
        output = self.ulmt("compare", "sh", "-c", script, status=1, LD_PRELOAD=LIBRARY).stdout
        self.assertRegex(output, r'(?s)no statistics.*differs .* line 2, column 5\n  < "without\\n"\n  > "with\\n"\n$')

    def test_no_speed_up_without_libulmt(self) -> None:
        source = "#include <omp.h>\nint main(void) { return omp_get_max_threads() < 1; }"
        self.execute(GCC, "-fopenmp", "-o", "no_region", "-xc", "-", stdin=source)
        self.write("versions", b"GOMP_99.0 { GOMP_*; };")
        self.build_library("libfuture.so", "void GOMP_from_the_future(void) {}", "-Wl,--version-script=versions")
        standing_down = self.build("-DFUTURE", "./libfuture.so")
        for program, saying in (
            ("true", "no statistics"),
            ("./no_region", "no (stat|par)"),
            (standing_down, "stood down"),
        ):
            output = self.ulmt("compare", "--runs=1", program).stdout
            self.assertRegex(output, f"(?s){saying}.*say nothing about libulmt")
            self.assertNotIn("Speed-up", output)

    def test_no_speed_up_for_a_run_that_failed(self) -> None:
        script = '"$0" tree 5; test -z "$LD_PRELOAD"'
        output = self.ulmt("compare", "--runs=1", "sh", "-c", script, SHAPES, status=1).stdout
        self.assertIn("libulmt was active", output)
        self.assertNotIn("Speed-up", output)

    def test_endings(self) -> None:
        output = self.ulmt("compare", "sh", "-c", 'test -z "$LD_PRELOAD" || kill $$', status=1).stdout
        self.assertIn("< exit status 0\n  > killed by signal 15", output)
        self.assertIn("--tied=strict", output)
        self.assertNotIn("ulmt check", output)

    def test_no_run_reaches_its_end(self) -> None:
        for ending in "kill -KILL $$", "sh -c 'kill -KILL $$'; exit", "./absent":
            output = self.ulmt("compare", "--runs=1", "sh", "-c", f'"$0" tree 5; {ending}', SHAPES, status=1).stdout
            self.assertIn("No run reached its end", output)
            self.assertNotRegex(output, "agree|Speed-up|--tied")

    def test_every_run_fails_alike(self) -> None:
        for status in 3, 255:
            output = self.ulmt("compare", "--runs=1", "sh", "-c", f'"$0" tree 5; exit {status}', SHAPES).stdout
            self.assertIn(f"The output agrees, but every run failed with exit status {status}.", output)
            self.assertNotIn("Speed-up", output)

    def test_difference_can_be_seen(self) -> None:
        row = "x" * 60
        for left, right, saying in (
            (b"a\n", b"a", 'column 2\n  < "a\\n"\n  > "a"\n'),
            (b"a", b"a ", 'column 2\n  < "a"\n  > "a "\n'),
            (b"\0\xc8", b"\0\x1b", 'column 2\n  < "\\000\\310"\n  > "\\000\\033"\n'),
            (b"\t", b"\\t", 'column 1\n  < "\\t"\n  > "\\\\t"\n'),
            (b"", b"\n", 'column 1\n  < (end of output)\n  > "\\n"\n'),
            (b"x" * 300 + b"0", b"x" * 999, f'column 301\n  < ..."{row}0"\n  > ..."{row}{row}"...\n'),
        ):
            self.write("out", left)
            self.write("out.ulmt", right)
            output = self.ulmt("compare", "--runs=1", "sh", "-c", "cat out${LD_PRELOAD:+.ulmt}", status=1).stdout
            self.assertIn(f"line 1, {saying}", output)

    def test_terminal_shows_which_run_is_awaited(self) -> None:
        screen, terminal = os.openpty()
        self.addCleanup(os.close, screen)
        self.addCleanup(os.close, terminal)
        script = 'test -n "$LD_PRELOAD" || kill $PPID'  # as an impatient user would
        command = f'exec "$0" compare sh -c "$1" >{os.ttyname(terminal)}'
        self.execute("sh", "-c", command, ULMT, script, status=-signal.SIGTERM)
        os.write(terminal, b"END")
        shown = b""
        while not shown.endswith(b"END"):
            shown += os.read(screen, 4096)
        self.assertRegex(shown, rb"(?s)^running on libulmt.*\r +\r.*\nrunning on libgomp, with no --timeout... END$")

    def test_one_task(self) -> None:
        self.assertIn("active: 1 task, 0 preemptions.", self.ulmt("compare", "--runs=1", self.build()).stdout)

    def test_unsteady_program(self) -> None:
        self.assertIn("differ among themselves", self.ulmt("compare", "sh", "-c", "echo $$", status=1).stdout)

    def test_timeout(self) -> None:
        output = self.ulmt("compare", "--runs=1", "--timeout=0.05", "sleep", 1000, status=1).stdout
        self.assertRegex(output, "No run ended in time.\n.*`ulmt status PID`")
        self.assertNotRegex(output, "Speed-up|ulmt check")

    def test_every_run_gets_the_input(self) -> None:
        text = "line\n" * 100_000
        self.write("input", text.encode())
        self.assertRegex(self.ulmt("compare", "cmp", "-", "input", stdin=text).stdout, r"statuses agree\.")
        self.assertRegex(self.execute("sh", "-c", '"$0" compare cmp - input <input', ULMT).stdout, r"statuses agree\.")


class Ignoring(Command):
    def compare(self, script: str, *flags: str, status: int = 0) -> str:
        return self.ulmt("compare", "--runs=2", *flags, "sh", "-c", script, status=status).stdout

    def test_lines_that_match(self) -> None:
        script = r'echo "took $$ s"; echo 42; printf "pid $$\r\n"; test -z "$LD_PRELOAD" || echo "took 0 s"'
        self.assertIn("--ignore=REGEX", self.compare(script, status=1))
        self.compare(script, "--ignore=^took", status=1)
        for flags in ["--ignore", "^took .* s$", "--ignore=^pid [0-9]+$"], ["--ignore=took|pid"]:
            self.assertIn("left out 2 of 3 lines.\nThe output agrees", self.compare(script, *flags))

    def test_other_lines_and_the_ending_still_count(self) -> None:
        output = self.compare('echo "took $$"; echo "sum ${LD_PRELOAD:+1}0"', "--ignore=took", status=1)
        self.assertIn('line 2, column 5\n  < "sum 0\\n"\n  > "sum 10\\n"\n', output)
        self.assertIn("the ending", self.compare('test -z "$LD_PRELOAD"', "--ignore=.*", status=1))

    def test_nothing_is_left(self) -> None:
        self.assertIn("1 of 1 line.\nThere is no output to compare;", self.compare("echo $$", "--ignore=."))

    def test_bad_patterns(self) -> None:
        self.assert_refused("compare", "--ignore=(", "true", saying="not a regular expression")
        self.assert_refused("compare", "--ignore=", "true", saying="would match every line")


class Libomp(Command):
    def test_third_side(self) -> None:
        program = self.build()
        script = '"$0"; ldd "$0" | grep -o "/.*libgomp.so.1" | xargs realpath | xargs basename >>runtimes'
        result = self.ulmt("compare", "--libomp", "--runs=2", "sh", "-c", script, program)
        self.assertRegex(result.stdout, r"(?s)\nlibomp +\d.*x against libgomp and .*x against libomp.*agrees")
        runtimes = re.findall(r"libg?omp", self.read("runtimes").decode())
        self.assertEqual(runtimes, ["libomp", "libgomp"] + 2 * ["libgomp", "libgomp", "libomp"])
        self.assertEqual(result.stderr, "")

    def test_its_output_counts_and_its_link_is_removed(self) -> None:
        program = self.build()
        script = '"$0"; echo "$LD_LIBRARY_PATH" | grep -o "[^:]*ulmt-libomp[^:]*" | tee -a places'
        output = self.ulmt("compare", "--libomp", "--runs=1", "sh", "-c", script, program, status=1).stdout
        self.assertIn("(< libgomp, > libomp)", output)
        self.ulmt("compare", "--libomp", "sh", "-c", script + "; kill $PPID", program, status=-signal.SIGTERM)
        places = set(self.read("places").decode().split())
        self.assertEqual([Path(place).exists() for place in places], [False, False])

    def test_absence(self) -> None:
        for name in "libomp.so.5", "libomp.so":  # the loader stops at these
            self.write(name, b"")
        result = self.ulmt("compare", "--libomp", SHAPES, "tree", 5, status=TROUBLE, LD_LIBRARY_PATH=self.directory)
        self.assert_one_line(result.stderr, "libomp is not found: install it")
        self.assert_refused("compare", "--libomp=absent.so", "true", saying="cannot load libomp: .*absent.so")
        self.assert_refused("compare", "--libomp", "lib/libomp.so.5", "--", "true", saying="cannot load libomp: lib/")
        self.build_library("other.so", "int other;")
        self.assert_refused("compare", "--libomp=other.so", "true", saying="other.so is not LLVM's libomp")

    def test_program_that_keeps_its_libgomp(self) -> None:
        home = Path(self.execute(GCC, "-print-file-name=libgomp.so.1").stdout.strip()).parent
        program = self.build(f"-Wl,--disable-new-dtags,-rpath,{home}")
        self.assert_refused("compare", "--libomp", program, saying="not seen to run on libomp")
        self.assert_refused(
            "compare", "--libomp", "sh", "-c", "echo no way >&2; exit 3", saying=r"status 3\): it said: no way"
        )


class Loader(Command):
    """Asking whether a program uses MPI costs two starts of the loader."""

    def starts(self, *command: object) -> int:
        self.write("starts", b"")
        self.execute(*command, LD_PRELOAD=self.directory / "count.so")
        return len(self.read("starts"))

    def test_is_started_only_when_needed(self) -> None:
        if not ULMT.with_name("libulmt-mpi.so").exists():
            self.skipTest("libulmt-mpi.so was not built")
        self.build_library("count.so", Path(__file__).with_name("count_spawns.c").read_text(), "-ldl")
        self.assertEqual(self.starts(ULMT, "run", "true"), 2)
        self.assertEqual(self.starts(ULMT, "compare", "--runs=3", "true"), 2)
        shutil.copy(LIBRARY, self.directory / "libulmt.so.1")
        self.assertEqual(self.starts(shutil.copy(ULMT, self.directory), "run", "true"), 0)


class Check(Command):
    def assert_obstacle(self, program: str, saying: str) -> None:
        self.assertRegex(self.ulmt("check", program, status=1).stdout, f"cannot take over: .*{saying}")

    def test_plain_program_is_not_run(self) -> None:
        output = self.ulmt("check", self.build()).stdout
        self.assertRegex(output, r"(?s)GCC's libgomp, from /.*can take over.*nothing found.*signal, timer.*kmod")
        self.assertNotIn("the subject has run", output)

    def test_shared_library(self) -> None:
        self.assertIn("can take over", self.ulmt("check", SHAPES.with_name("libobserve_plugin.so")).stdout)

    def test_no_openmp(self) -> None:
        self.assert_obstacle("true", "uses no OpenMP")

    def test_static(self) -> None:
        self.assert_obstacle(self.build("-static"), "linked statically")
        self.assert_obstacle(self.build("-l:libgomp.a"), "runtime is linked into it")

    def test_setuid(self) -> None:
        (self.directory / self.build()).chmod(0o4700)
        self.assert_obstacle("./subject", "setuid")

    def test_libomp(self) -> None:
        self.build_library("by_clang.so", "void __kmpc_barrier(void); void f(void) { __kmpc_barrier(); }", "-lm")
        self.assert_obstacle(self.build("-Wl,--no-as-needed,--allow-shlib-undefined", "./by_clang.so"), "by clang")
        self.build_library("renamed.so", "void __kmpc_fork_call(void) {}")
        self.assert_obstacle(self.build("-Wl,--no-as-needed", "./renamed.so"), "renamed.so is LLVM's libomp")

    def test_unknown_entry_point(self) -> None:
        self.write("versions", b"GOMP_99.0 { GOMP_*; };")
        self.build_library("libfuture.so", "void GOMP_from_the_future(void) {}", "-Wl,--version-script=versions")
        self.assert_obstacle(self.build("-DFUTURE", "-L.", "-lfuture"), "GOMP_from_the_future@GOMP_99.0")
        self.assertIn("libfuture.so is not found", self.ulmt("check", "./subject", status=1).stdout)

    def test_missing_library_may_use_openmp(self) -> None:
        self.build_library("libwhole.so", SUBJECT.read_text(), "-fopenmp")
        self.execute(GCC, "-o", "app", "-L.", "-lwhole")
        self.assertIn("unknown, until libwhole.so is found", self.ulmt("check", "./app", status=1).stdout)
        self.assertIn("can take over", self.ulmt("check", "./app", LD_LIBRARY_PATH=self.directory).stdout)

    def test_one_program_at_a_time(self) -> None:
        self.assert_refused("check", SHAPES, "true", saying="expected one program.*true follows")

    def test_audit_library_is_not_run(self) -> None:
        self.assert_refused("check", self.build("-Wl,--audit=./audit.so"), saying="audit library")

    def test_what_binds_tasks(self) -> None:
        self.assertIn("omp_get_thread_num", self.ulmt("check", self.build("-DTHREAD_NUMBER")).stdout)
        program = self.build("-DTHREAD_LOCAL")
        self.assertRegex(self.ulmt("check", program).stdout, "thread-local storage.*ULMT_TRUST=subject")
        for names in ("subject", "ALL", " subject , other"):
            self.assertIn("nothing found", self.ulmt("check", f"--trust={names}", program).stdout)
        self.assertIn("ULMT_TIED=strict", self.ulmt("check", program, ULMT_TIED="strict").stdout)

    def test_allocator_in_the_program(self) -> None:
        self.write(
            "heap.c", b"void *__libc_malloc(unsigned long); void *malloc(unsigned long n) { return __libc_malloc(n); }"
        )
        self.assertIn("subject defines an allocator", self.ulmt("check", "--trust=all", self.build("heap.c")).stdout)

    def test_hosts_that_check_stacks(self) -> None:
        for source, saying in (
            ("long R_CStackLimit;", "libhost.so is R, which checks"),
            ("void GC_init(void) {}", "Boehm"),
            ("const unsigned long Py_Version = 0x030e00f0;", "this version of Python"),
            ("const unsigned long Py_Version = 0x030d00f0;", "nothing found"),
        ):
            self.build_library("libhost.so", source)
            self.assertIn(saying, self.ulmt("check", self.build("-Wl,--no-as-needed", "./libhost.so")).stdout)

    def test_libraries_with_thread_locals(self) -> None:
        source = "__thread int mine; int f(void) { return mine; }"
        self.build_library("libseen.so", source)
        self.build_library("libunseen.so", source, "-ftls-model=initial-exec")
        self.build_library("libhidden.so", source, "-ftls-model=initial-exec")
        self.build_library("libmpi.so", source, "-Wl,--no-as-needed", "./libhidden.so")
        program = self.build("-Wl,--no-as-needed", "./libseen.so", "./libunseen.so", "./libmpi.so")
        output = self.ulmt("check", program).stdout
        self.assertRegex(output, r"(?s)libseen.so .* once it touches.*libunseen.so .* no task is preempted")
        self.assertNotRegex(output, "libmpi|libhidden")

    def test_wrapper_script(self) -> None:
        (self.directory / self.write("app", f"#!/bin/sh\nexec {SHAPES} tree 5\n".encode())).chmod(0o755)
        self.assert_refused("check", "./app", saying="script: check the program that .*`ulmt run --stats -- ./app`")
        self.assertRegex(self.ulmt("run", "--stats", "--", "./app").stderr, r"\b14\b")
        (self.directory / ".libs").mkdir()
        shutil.copy(SHAPES, self.directory / ".libs/app")
        self.assert_refused("check", "./app", saying="check ./.libs/app, which it starts")

    def test_bad_files(self) -> None:
        whole = (self.directory / self.build()).read_bytes()
        os.mkfifo(self.directory / "pipe")
        self.assert_refused("check", "./absent", saying="No such file")
        self.assert_refused("check", "./pipe", saying="not a regular file")
        self.assert_refused("check", self.write("empty", b""), saying="is empty")
        self.assert_refused("check", self.write("prose", b"Dear reader"), saying="not an ELF")
        self.assert_refused("check", self.write("a.sh", b"#!/bin/sh\n"), saying="is a script")
        self.assert_refused("check", self.build("-c"), saying="neither a program nor")
        for length in (4, 40, 100, 1000, len(whole) // 2, len(whole) - 1):
            self.assert_refused("check", self.write("part", whole[:length]), saying="truncated")
        self.assert_survives_damage("check", whole, 2000)


if __name__ == "__main__":
    unittest.main()
