#!/usr/bin/env python3
"""ULMT_SHUFFLE varies the order of ready tasks wherever they are queued, and a seed repeats it."""

import sys
import unittest

from sandbox import LIBRARY, Sandbox

PROGRAM = sys.argv.pop(1)


class Shuffle(Sandbox):
    def orders(self, seed):
        result = self.execute(PROGRAM, LD_PRELOAD=LIBRARY, OMP_MAX_TASK_PRIORITY=9, ULMT_SHUFFLE=seed)
        self.assertEqual(result.stderr, "")
        return result.stdout.split()

    def test_each_seed_gives_another_order_in_every_queue(self):
        runs = [self.orders(seed) for seed in ("", "1", "2", "3", "18446744073709551617", "monday")]
        self.assertEqual(len(runs[0]), 6)
        for line in zip(*runs):
            self.assertEqual(len(set(line)), len(runs), line)

    def test_any_task_can_be_first(self):
        runs = [self.orders(str(seed)) for seed in range(1, 100)]
        for line in list(zip(*runs))[:5]:
            self.assertEqual(len({order[0] for order in line}), 12, line)

    def test_a_seed_repeats_its_order(self):
        self.assertEqual(self.orders("7"), self.orders(" 7\n"))

    def test_off(self):
        self.assertEqual(self.orders("0"), self.orders(""))


unittest.main()
