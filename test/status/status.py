"""`ulmt status`, on programs that hang on purpose."""

from __future__ import annotations

import os
import pwd
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
import unittest
from pathlib import Path
from typing import Any

from run_preloaded import clean_environment
from sandbox import BUILD, LIBRARY, PATIENCE, ULMT, Result, Sandbox

PROGRAMS = BUILD / "test/status"
STUCK = PROGRAMS / "status_stuck"
TROUBLE = 2
TID = r" \(tid \d+\)"
LINE = r" \(stuck\.c:\d+\)"
LOCKS = (
    r"team 1: locks\._omp_fn\.0, 4 threads, 0 tasks queued",
    rf"thread 0{TID}: implicit task: waits at a barrier for threads 1-2\n +in locks\._omp_fn\.0",
    rf"thread 1{TID}: implicit task: holds a lock, and waits for the lock right_fork\n +in dine",
    rf"thread 2{TID}: implicit task: holds a lock, and waits for the lock left_fork\n +in dine",
    rf"thread 3{TID}: implicit task: waits at a barrier for threads 1-2\n",
)
SECTIONS = (
    rf"holds a lock, and waits in read\n +in read_for_ever{LINE} < hold_all{LINE} < sections\._omp_fn\.0{LINE}\n",
    r"thread 1.*waits for critical\(ledger\)\n +in want_one",
    r"thread 2.*waits for the unnamed critical section\n +in want_one",
    rf"thread 3.*waits in pthread_mutex_lock for table_mutex\n +in want_one{LINE} < sections\._omp_fn\.0{LINE}\n",
    r"thread 4.*waits for the lock far_away\+0x100000\n +in want_one",
)


def end(process: subprocess.Popen[str]) -> None:
    with process:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)


class Status(Sandbox):
    def start(self, *command: object, user: int | None = None, **variables: object) -> subprocess.Popen[str]:
        settings = {
            "LD_PRELOAD": str(variables.pop("library", LIBRARY)),
            "OMP_MAX_TASK_PRIORITY": "100",
            "ULMT_INSPECTABLE": "1",  # for machines with Yama
        } | {name: str(value) for name, value in variables.items()}
        process = subprocess.Popen(
            [str(word) for word in command],
            env=clean_environment() | settings,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
            user=user,
            group=user,
        )
        self.addCleanup(end, process)
        return process

    def status(self, pid: object, user: int | None = None, **variables: object) -> Result:
        if user is None:
            return self.execute(ULMT, "status", pid, status=None, **variables)
        command = [self.copy(ULMT), "status", str(pid)]
        return subprocess.run(command, capture_output=True, text=True, user=user, group=user, check=False)

    def copy(self, file: Path, name: str = "") -> Path:
        self.directory.chmod(0o755)
        return Path(shutil.copy(file, self.directory / (name or file.name)))

    def expect(self, pid: int, *patterns: str, status: int = 0, **keywords: Any) -> Result:
        """Ask until the program has got to where it hangs."""
        deadline = time.monotonic() + PATIENCE
        while True:
            result = self.status(pid, **keywords)
            self.assertIn(result.returncode, (0, TROUBLE), result.stderr)
            text = result.stderr if status else result.stdout
            missing = [pattern for pattern in patterns if not re.search(pattern, text)]
            if result.returncode == status and not missing:
                return result
            self.assertNotIn("has ended", result.stderr)
            self.assertLess(time.monotonic(), deadline, f"{missing}\n{result.stdout}{result.stderr}")

    def shows(self, name: str, *patterns: str, **variables: Any) -> str:
        result = self.expect(self.start(STUCK, name, **variables).pid, *patterns)
        self.assertEqual(result.stderr, "")
        return result.stdout


class Waits(Status):
    def test_locks_and_barrier(self) -> None:
        self.shows("locks", r"\Aprocess \d+ \(status_stuck\): 4 kernel threads, 1 team\n", *LOCKS)

    def test_no_warning_for_a_program_at_rest(self) -> None:
        self.shows("locks", *LOCKS, r"(?s)\A(?!.*Threads ran)")

    def test_spinning_threads(self) -> None:
        self.shows("locks", *LOCKS, OMP_WAIT_POLICY="active", GOMP_SPINCOUNT="infinite")
        self.shows("embrace", r"thread 1.*waits for the lock left_fork\n +in dine", OMP_WAIT_POLICY="active")

    def test_critical_sections_and_calls(self) -> None:
        self.shows("sections", *SECTIONS)

    def test_joins(self) -> None:
        self.shows(
            "joins",
            r"thread 0.*waits at a taskwait for 3 children\n +in join_in_one_way",
            r"thread 1.*waits at the end of a taskgroup for 1 child or its descendants\n",
            r"thread 2.*waits for a dependence\n",
            r"thread 3.*waits for the event of a detached task\n",
            r"\n  6 on no stack and in no queue: probably waits for omp_fulfill_event\n",
        )
        self.shows("orphan", "descendants of its children\n  1 on no stack")

    def test_tasks_with_unmet_dependences(self) -> None:
        self.shows("chain", r"6 children\n  5 not started: task chain\S+ waits for a dependence\n\Z")

    def test_barrier_that_all_have_reached(self) -> None:
        process = self.start(STUCK, "late_leaver")
        self.expect(process.pid, "thread 0.*waits at a barrier for thread 1")
        while ") S " not in Path(f"/proc/{process.pid}/task/{process.pid}/stat").read_text():
            os.sched_yield()  # it may not have counted itself yet
        process.send_signal(signal.SIGUSR1)
        self.expect(process.pid, "thread 0.*can go on, since all have reached", "thread 1.*waits in read")

    def test_wait_for_a_condition_releases_one_lock(self) -> None:
        self.shows(
            "conditions",
            "thread 0.*task: waits in pthread_cond_wait",
            "thread 1.*task: holds a lock, and waits in pthread_cond_wait",
        )

    def test_why_an_urgent_task_waits(self) -> None:
        self.shows(
            "bound",
            "computes; cannot be preempted, since it .*asked.* thread",
            r"\n  1 queued: task bound\S+, priority 5\n",
            ULMT_QUIET=1,
        )
        self.shows("wants_number", "waits in omp_get_thread_num for thread 0, which another task has", ULMT_QUIET=1)

    def test_lock_outside_any_region(self) -> None:
        self.shows("lock_in_no_team", r"tid \d+: waits for the lock left_fork\n +in dine")

    def test_id_of_a_thread(self) -> None:
        pid = self.start(STUCK, "locks").pid
        thread = re.findall(r"tid (\d+)", self.expect(pid, *LOCKS).stdout)[1]
        self.expect(int(thread), rf"\Aprocess {pid} ", *LOCKS)

    def test_tasks_on_one_stack(self) -> None:
        below = r" +below it, task descend\._omp_fn\.0: waits at a taskwait for 2 children\n"
        self.shows(
            "tree",
            "1 thread, 3 tasks queued",
            rf"task descend\._omp_fn\.0: waits in read\n.*\n{below}{below} +below it, implicit.*taskwait",
        )

    def test_ordered(self) -> None:
        self.shows("ordered", "thread 1.*waits for an earlier iteration", f"thread 2{TID}: idle")

    def test_suspended_tasks_are_grouped(self) -> None:
        text = self.shows(
            "readers",
            "waits at a barrier for 50 children",
            "0 tasks queued",
            r"\n  (48|49|50) suspended: task readers\._omp_fn\.1: waits in recv\n +in receive",
            r"in no team\n  tid [\d, ]+: libulmt's own\n\Z",
        )
        self.assertLess(len(text.splitlines()), 20, text)

    def test_preempted_task(self) -> None:
        urgent = rf"thread 1{TID}: task preempted\._omp_fn\.2, priority 7: waits in read"
        lesser = r"task preempted\._omp_fn\.1, priority 1"
        self.shows("preempted", urgent, f"spare for thread 1{TID}: {lesser}: computes")
        self.shows("preempted", urgent, f"1 suspended: {lesser}: was preempted.*\n +in compute_for_ever", NO_SPARES=1)

    def test_nested_team(self) -> None:
        for kind in ("micro", "threads"):
            self.shows(
                "nested",
                "thread 1: implicit task: has opened team 2",
                r"team 2: inner_region\._omp_fn\.0, 3 threads",
                r"(?s)team 2:.*: computes",
                r"(?s)team 2:(.*waits at a barrier for thread \d\n +in inner_region){2}",
                ULMT_NESTED=kind,
            )

    def test_two_teams_after_the_first_thread_has_ended(self) -> None:
        team = rf"thread 0{TID}: waits at the end of the region for thread 2\n.*idle.*\n.*waits in read\n"
        self.shows("two_teams", "6 kernel threads, 2 teams", f"team 1.*\n +{team}", f"team 2.*\n +{team}")

    def test_child_of_fork_has_only_its_own_teams(self) -> None:
        parent = self.start(STUCK, "forked")
        assert parent.stdout
        self.expect(int(parent.stdout.readline()), "3 kernel threads, 1 team", f"thread 0{TID}.*waits in read")

    def test_python_host(self) -> None:
        script = "import ctypes, sys; ctypes.CDLL(sys.argv[1]).hang(b'locks')"
        self.expect(self.start(sys.executable, "-c", script, PROGRAMS / "libstatus_stuck_module.so").pid, *LOCKS)

    def test_process_is_not_disturbed(self) -> None:
        process = self.start(STUCK, "serial")
        for _ in range(3):
            self.expect(process.pid, "0 teams", r"tid \d+: waits in epoll_wait\n +in serial.* < main", r"tid \d+: idle")
        self.assertIsNone(process.poll())

    def test_stopped_process_shows_where_it_computes(self) -> None:
        process = self.start(STUCK, "preempted")
        self.expect(process.pid, "spare for thread 1.*computes")
        process.send_signal(signal.SIGSTOP)
        self.expect(process.pid, r"spare for thread 1.*is stopped\n +in compute_for_ever")

    def test_running_process(self) -> None:
        process = self.start(STUCK, "busy")
        for _ in range(10):
            self.expect(process.pid, r"team 1: busy\._omp_fn\.0", "Threads ran meanwhile")
        self.assertIsNone(process.poll())

    def test_tasks_that_change_are_not_described(self) -> None:
        self.shows("churn", "busy with tasks or waits that are too short to be read")

    def test_damaged_lists(self) -> None:
        self.shows("damaged", "waits in pause")


class Names(Status):
    def test_frames_that_need_rbp(self) -> None:
        self.expect(self.start(PROGRAMS / "status_stuck_unoptimised", "sections").pid, *SECTIONS)
        self.expect(
            self.start(PROGRAMS / "status_stuck_unoptimised", "bare_call").pid,
            rf"waits in system call 34\n +in pause_without_libc{LINE} < bare_call\._omp_fn\.0{LINE}\n",
        )

    def test_tail_call_is_not_put_down_to_the_task_below(self) -> None:
        text = self.shows("tail_calls", r"task tail_calls\S+: waits in \w*pause\n", r"task: waits in \w*pause\n")
        self.assertNotRegex(text, r"in (tail_calls|hang) ")

    def test_cpp(self) -> None:
        self.expect(
            self.start(PROGRAMS / "status_stuck_cpp").pid,
            r"task bank::transfer\._omp_fn\.0: holds a lock, and waits for the lock bank::vault",
            "below it, implicit task: waits for that task, which is undeferred",
            r"in std::lock_guard\S+ \S+ < bank::audit \(stuck\.cpp:15\) < main\._omp_fn\.0 \(stuck\.cpp:33\)\n",
        )

    def test_fortran(self) -> None:
        process = self.start(PROGRAMS / "status_stuck_fortran")
        self.expect(process.pid, r"waits for the lock solver::grid_lock\n +in solver::sweep\._omp_fn\.0")

    def test_stripped_files_and_no_debuginfod(self) -> None:
        program, library = self.copy(STUCK, "app"), self.copy(LIBRARY)
        self.execute("strip", program, library)
        with socket.create_server(("127.0.0.1", 0)) as server:
            self.expect(
                self.start(program, "sections", library=library).pid,
                r"team 1: app\+0x\w+,",
                r"waits for critical\(app\+0x\w+\)\n +in app\+0x\w+ < app\+0x\w+\n",
                "waits in pthread_mutex_lock",
                DEBUGINFOD_URLS=f"http://127.0.0.1:{server.getsockname()[1]}",
                DEBUGINFOD_CACHE_PATH=self.directory / "cache",
                DEBUGINFOD_TIMEOUT=1,
            )
            server.setblocking(False)
            self.assertRaises(BlockingIOError, server.accept)
        self.assertFalse((self.directory / "cache").exists())

    def test_deleted_files(self) -> None:
        program, library = self.copy(STUCK), self.copy(LIBRARY)
        process = self.start(program, "locks", library=library)
        self.expect(process.pid, *LOCKS)
        program.unlink()
        library.unlink()
        self.expect(process.pid, *LOCKS)

    def test_names_stay_text(self) -> None:
        program = self.copy(STUCK, "a\x1b[2Jb")
        self.execute("objcopy", "--redefine-sym", "dine=d\x1b[2J\ne", program)
        text = self.expect(self.start(program, "locks").pid, r"\(a\?\[2Jb\)", r"in d\?\[2J\?e ").stdout
        self.assertNotIn("\x1b", text)


class Refusals(Status):
    def refuses(self, pid: Any, saying: str, **keywords: Any) -> None:
        result = self.expect(pid, saying, status=TROUBLE, **keywords)
        self.assert_one_line(result.stderr, "^ulmt: ")
        self.assertEqual(result.stdout, "")

    def nobody(self) -> int:
        if os.geteuid() != 0:
            self.skipTest("only root can be another user")
        return pwd.getpwnam("nobody").pw_uid

    def test_bad_ids(self) -> None:
        for word in ("app", "", "12x", "0", "1.5", "12 13", "99999999999999999999"):
            self.refuses(word, "is not a process ID")
        self.refuses(2**31 - 1, "there is no process 2147483647")
        for words in ((), ("12", "13")):
            self.assert_one_line(self.execute(ULMT, "status", *words, status=TROUBLE).stderr, "expected a process ID")

    def test_ended_process(self) -> None:
        self.refuses(self.start("true").pid, "has ended")

    def test_without_libulmt(self) -> None:
        self.refuses(f" {self.start(STUCK, 'locks', library='').pid}\n", "has not loaded libulmt")

    def test_wrapper(self) -> None:
        for library in "", LIBRARY:
            wrapper = self.start("timeout", PATIENCE, STUCK, "locks", library=library)
            self.refuses(wrapper.pid, r"\(timeout\).*did you mean its child \d+ \(status_stuck\)")

    def test_not_started(self) -> None:
        self.refuses(self.start(STUCK, "unstarted").pid, "libulmt has not started")

    def test_stood_down(self) -> None:
        libraries = f"{LIBRARY} {BUILD}/test/abi/process/libabi_future_plugin.so"
        self.refuses(self.start(STUCK, "locks", library=libraries, ULMT_QUIET=1).pid, "libulmt has stood down")

    def test_other_builds(self) -> None:
        ours = LIBRARY.read_bytes()
        # The root's version fills 32 bytes. The library has the same text elsewhere, for tools.
        (layout,) = (found.end() for found in re.finditer(rb"libulmt [\d.]+\0{8,}", ours) if len(found[0]) == 32)
        for name, contents in {
            "libulmt-layout.so": ours[:layout] + bytes([ours[layout] + 8]) + ours[layout + 1 :],
            "libulmt-rootless.so": (PROGRAMS / "libstatus_stuck_module.so").read_bytes(),
        }.items():
            library = self.directory / self.write(name, contents)
            process = self.start(STUCK, "locks", library=library, ASAN_OPTIONS="verify_asan_link_order=0")
            self.refuses(process.pid, "has another build of libulmt")

    def test_only_the_owner_may_look(self) -> None:
        nobody = self.nobody()
        ours = self.start(STUCK, "locks")
        self.expect(ours.pid, *LOCKS)
        self.refuses(ours.pid, "belongs to another user", user=nobody)
        theirs = self.start(self.copy(STUCK), "locks", library=self.copy(LIBRARY), user=nobody)
        self.expect(theirs.pid, *LOCKS, user=nobody)

    def test_not_dumpable(self) -> None:
        nobody = self.nobody()
        process = self.start(self.copy(STUCK), "not_dumpable", library=self.copy(LIBRARY), user=nobody)
        self.refuses(process.pid, "is not dumpable.*sudo", user=nobody)

    def test_protection_is_lowered_only_on_request(self) -> None:
        self.assertEqual(self.start(STUCK, "watch_consent", ULMT_INSPECTABLE="").wait(PATIENCE), 0)
        self.assertEqual(self.start(STUCK, "watch_consent").wait(PATIENCE), 42)


if __name__ == "__main__":
    unittest.main()
