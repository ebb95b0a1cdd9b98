"""Whether the timeline of `ulmt report` can be read."""

from __future__ import annotations

import itertools
import json
import math
import re
import unittest
from typing import Any
from xml.etree import ElementTree

from command import Command

Event = dict[str, Any]

# What each eye makes of linear RGB, by the model of Machado, Oliveira and Fernandes (2009).
EYES = {
    "normal": ((1, 0, 0), (0, 1, 0), (0, 0, 1)),
    "protanopia": ((0.152, 1.053, -0.205), (0.115, 0.786, 0.099), (-0.004, -0.048, 1.052)),
    "deuteranopia": ((0.367, 0.861, -0.228), (0.280, 0.673, 0.047), (-0.012, 0.043, 0.969)),
    "tritanopia": ((1.256, -0.077, -0.179), (-0.078, 0.931, 0.148), (0.005, 0.691, 0.304)),
}
TO_XYZ = ((0.434, 0.376, 0.190), (0.213, 0.715, 0.072), (0.018, 0.109, 0.873))  # white is (1, 1, 1)


def seen(colour: str, eye: str) -> tuple[float, float, float]:
    """In CIELAB, where a distance of 2 can just be seen."""
    values = [byte / 255 for byte in bytes.fromhex(colour[1:])]
    values = [value / 12.92 if value < 0.04 else ((value + 0.055) / 1.055) ** 2.4 for value in values]
    for matrix in EYES[eye], TO_XYZ:
        values = [min(max(sum(a * b for a, b in zip(row, values)), 0), 1) for row in matrix]
    x, y, z = (value ** (1 / 3) if value > 0.009 else 7.787 * value + 0.138 for value in values)
    return 116 * y - 16, 500 * (x - y), 200 * (y - z)


def task(number: int, begin: float, length: float, lane: int = 1, name: str = "f", priority: int = 0) -> Event:
    details = {"task": number, "priority": priority, "end": "finished"}
    return {"ph": "X", "tid": lane, "ts": begin, "dur": length, "name": name, "cat": "task", "args": details}


def dependence(first: Event, second: Event) -> list[Event]:
    return [
        {"ph": "s", "tid": first["tid"], "ts": first["ts"] + first["dur"], "args": first["args"]},
        {"ph": "f", "tid": second["tid"], "ts": second["ts"], "args": second["args"]},
    ]


def stages(count: int, width: int) -> list[Event]:
    """Each task depends on all of the stage before, whose last lane ends last."""
    rows = [[task(i * width + j, 100 * i, 50 + j, lane=j + 1) for j in range(width)] for i in range(count)]
    pairs = [pair for before, after in zip(rows, rows[1:]) for pair in itertools.product(before, after)]
    return [event for events in rows + [dependence(*pair) for pair in pairs] for event in events]


class Picture(Command):
    def trace(self, name: str, events: list[Event], **heading: object) -> str:
        document = {"otherData": {"format": "ulmt-trace", "version": 1} | heading, "traceEvents": events}
        return self.write(name, json.dumps(document).encode())

    def draw(self, events: list[Event], *flags: str) -> str:
        return self.ulmt("report", *flags, self.trace("trace.json", events)).stdout

    def legend(self, events: list[Event], *flags: str) -> list[tuple[str, str]]:
        return re.findall(r'height="12" fill="(#\w+)"/><text[^>]*>([^<]*)', self.draw(events, *flags))

    def heights(self, picture: str) -> list[set[int]]:
        """Those that each colour's bins reach, from the last colour of the legend."""
        paths = re.findall(r'class="bins".* d="M\d+ (\d+)(.*)"', picture)
        return [{int(base) - int(y) for y in re.findall(r"V(\d+)", steps)} - {0} for base, steps in paths]

    def test_arrows_are_few(self) -> None:
        self.assertEqual(self.draw(stages(3, 3)).count("marker-end"), 18)
        picture = self.draw(stages(14, 4))
        self.assertEqual(picture.count("marker-end"), 13)
        self.assertIn("(13 of 208)", picture)
        starts = re.findall(r'd="M[\d.]+ (\d+)[^"]*" [^>]*marker-end', picture)
        last_lane = max(map(int, re.findall(r' y="(\d+)"[^>]*><title', picture)))
        self.assertGreater(min(map(int, starts)), last_lane)
        picture = self.draw(stages(200, 2))
        self.assertNotIn("marker-end", picture)
        self.assertIn("796 dependences not drawn", picture)
        self.assertEqual(self.draw(stages(200, 2), "--from=1000", "--to=1290").count("marker-end"), 8)

    def test_thin_slices_show_how_busy_a_thread_is(self) -> None:
        events = [task(i, i, length, lane) for lane, length in ((1, 1), (2, 0.25)) for i in range(5440)]
        self.assertEqual(self.heights(self.draw(events)), [{28}, {7}])

    def test_one_urgent_task_among_thousands_shows(self) -> None:
        events = [task(i, i, 0.01 if i == 999 else 1, priority=int(i == 999)) for i in range(3000)]
        self.assertEqual(self.heights(self.draw(events))[1], {3})

    def test_marks_of_preemptions_stay_apart(self) -> None:
        events = [task(i, i, 1) for i in range(3000)]
        for event in events:
            event["args"]["end"] = "preempted"
        self.assertIn(self.draw(events).count("l-4 -8h8z"), range(10, 80))

    def test_64_threads_fit_a_screen(self) -> None:
        picture = ElementTree.fromstring(self.draw([task(i, 0, 1, lane=i) for i in range(64)]))
        self.assertLess(int(picture.attrib["height"]), 1000)

    def test_colours_are_apart_for_every_eye(self) -> None:
        implicit = [task(99, 0, 1) | {"cat": "implicit"}]
        constructs = self.legend(implicit + [task(i, i, 1 / i, name=f"f{i}") for i in range(1, 21)])
        priorities = self.legend(implicit + [task(i, i, 1, priority=i) for i in range(1, 21)])
        self.assertRegex(constructs[-2][1], "^f6 and 14 more")
        self.assertRegex(priorities[0][1], "^priority 17 to 20: f, 4.00 us in 4 slices")
        for eye, legend in itertools.product(EYES, (constructs, priorities)):
            for one, other in itertools.combinations(["#ffffff"] + [colour for colour, _ in legend], 2):
                self.assertGreater(math.dist(seen(one, eye), seen(other, eye)), 15, (eye, one, other))
        lightness = [seen(colour, "normal")[0] for colour, _ in priorities[:-1]]
        self.assertEqual(lightness, sorted(lightness))

    def test_zooming_keeps_the_colours(self) -> None:
        for first in task(1, 0, 50, name="g", priority=3), task(1, 0, 50, name="g"):
            events = [first, task(2, 60, 10)]
            self.assertEqual(self.legend(events, "--from=55"), self.legend(events)[1:])

    def test_legend_tells_constructs_apart(self) -> None:
        names = ["_ZN3app3runEid._omp_fn.0", 70 * "é" + "._omp_fn.1"]
        legend = self.legend([task(i, 9 * i, 9 - i, name=name) for i, name in enumerate(names)])
        self.assertEqual([text.split(",")[0] for _, text in legend], ["app::run._omp_fn.0", "&#8230;" + names[1][-63:]])

    def test_lanes_by_name(self) -> None:
        names = ["thread 2", "thread 10", "nested thread", "spare"]
        events = [{"ph": "M", "tid": i, "ts": 0, "args": {"name": names[at]}} for i, at in enumerate((3, 1, 2, 0))]
        self.assertEqual(re.findall('font-size="11">([^<]*)', self.draw([*events, task(1, 0, 1)])), names)

    def test_run_that_a_signal_ended_is_drawn_to_its_end(self) -> None:
        def title(*flags: str, **heading: object) -> str:
            trace = self.trace("trace.json", [task(1, 0, 30)], elapsed_ns=500_000_000, **heading)
            return re.findall("</tspan>, (.*)</text>", self.ulmt("report", *flags, trace).stdout)[0]

        self.assertEqual(title(), "30.0 us")
        self.assertEqual(title(signal="SIGTERM"), "500 ms, ended by SIGTERM")
        self.assertEqual(title("--to=1000", signal="<b>"), "1.00 ms, ended by &#60;b&#62;")
        self.assertRegex(title(signal="SIGINT", truncated=True), "^30.0 us, ended by SIGINT; recording stopped")
        ranks = [self.trace(name, [task(1, 0, 1)], signal="SIGINT") for name in ("r0", "r1")]
        self.assertIn("r1, ended by SIGINT<", self.ulmt("report", *ranks).stdout)

    def test_ranks_have_lanes_of_their_own(self) -> None:
        names = [self.trace(f"r{rank}", [task(rank, 0, 5, lane=2), task(rank, 0, 5)]) for rank in (10, 9)]
        picture = ElementTree.fromstring(self.ulmt("report", *names).stdout)
        rows = [(int(bar.attrib["y"]), "bar") for bar in picture.findall("{*}rect[{*}title]")]
        rows += [(int(text.attrib["y"]), text.text) for text in picture.findall("{*}text") if text.text in names]
        self.assertEqual([what for _, what in sorted(set(rows))], ["r9", "bar", "bar", "r10", "bar", "bar"])


if __name__ == "__main__":
    unittest.main()
