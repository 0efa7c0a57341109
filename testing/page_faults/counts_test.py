#!/usr/bin/env python3
"""The bytes of faults mode, and the states of CPU time, against what a C program knows."""
import math
import mmap
import unittest

from faults_case import DENY, MIB, PERIOD, TELLS_FAULTS, FaultsCase, needs_perf
from support import PROFRT, profrt, report


@needs_perf
class WithPerfEvents(FaultsCase):
    def test_copies_match_the_growth_of_private_memory(self):
        truths = self.record("workers")
        whole = report("p")
        self.assert_within(whole["copied"], truths["copied"], 0.1)
        self.assertEqual(whole["functions"][0]["name"], "Dirties")
        functions = self.functions()
        self.assert_within(functions["Touches"]["new"], truths["touched"], 0.1)
        self.assertEqual((functions["Dirties"]["new"], functions["Touches"]["copied"]), (0, 0))
        role, = whole["roles"]
        self.assertEqual(role["workers"], 2)
        self.assert_within(role["copied_each"], truths["copied"] / 2, 0.1)
        coverage = whole["coverage"]
        self.assertAlmostEqual(coverage["sampled_faults"] / coverage["real_faults"], 1, delta=0.05)
        self.assertEqual(coverage["losses"], [])

    def test_a_huge_page_that_is_split_counts_once(self):
        truths = self.record("workers", "huge")
        self.assert_within(report("p")["copied"], truths["copied"], 0.1)

    def test_a_fault_that_never_ended_makes_no_later_one_huge(self):
        truths = self.record("split")
        self.assert_by_chance(self.functions()["Dirties"]["copied"], truths["copied"])

    def test_huge_pages_count_at_their_size(self):
        truths = self.record("huge")
        if truths["huge"] < 0.9 * truths["touched"]:
            self.skipTest("the kernel gave few huge pages")
        self.assert_within(self.functions()["Touches"]["new"], truths["touched"], 0.25)

    def test_no_loop_keeps_in_step_with_the_period(self):
        for faults in (PERIOD, 2 * PERIOD, 128, 4):
            with self.subTest(faults):
                self.record("loop", str(faults))
                functions = self.functions()
                few, many = functions["Few"]["new"], functions["Many"]["new"]
                share, samples = faults // 4 / faults, (few + many) / mmap.PAGESIZE / PERIOD
                self.assertAlmostEqual(few / (few + many), share,
                                       delta=5 * math.sqrt(share * (1 - share) / samples))

    def test_brief_children_and_threads_have_their_fair_chance(self):
        truths = self.record("brief")
        functions = self.functions()
        self.assert_by_chance(functions["Dirties"]["copied"], truths["copied"])
        self.assert_by_chance(functions["Touches"]["new"], truths["touched"])

    def test_follows_threads_through_an_exec(self):
        self.record("exec")
        for name in ("Few", "Many"):
            self.assert_within(self.functions()[name]["new"], 64 * MIB, 0.1)

    def test_our_own_faults_are_not_sampled(self):
        truths = self.record("quiet", PROFRT_FAULT_PERIOD="2")
        functions = self.functions()
        self.assert_within(functions["Touches"]["new"], truths["touched"], 0.1)
        # Its first call may fault in its own code and the clock's.
        self.assertLess(functions["Computes"]["total"], 16 * mmap.PAGESIZE)
        self.assertEqual([name for name, row in functions.items()
                          if row["self"] and row["module"].startswith("libprofrt")], [])

    def test_the_first_fault_after_a_quiet_stretch_is_sampled_and_the_rest_are_fair(self):
        truths = self.record("rests")
        functions = self.functions()
        self.assertEqual(functions["Few"]["new"], truths["lone"])
        self.assert_within(functions["Touches"]["new"], truths["touched"], 0.1)

    def test_huge_pages_after_a_quiet_stretch_count_at_their_size(self):
        truths = self.record("rests", "huge")
        if truths["huge"] < 0.9 * truths["touched"]:
            self.skipTest("the kernel gave few huge pages")
        self.assert_within(self.functions()["Touches"]["new"], truths["touched"], 0.25)

    def test_a_thread_that_is_refused_a_rest_keeps_its_events(self):
        self.record("crowded")
        self.assertGreater(self.functions()["Touches"]["new"], 0)

    def test_says_that_faults_within_a_system_call_have_no_samples(self):
        self.record("reads")
        self.assertIn("faults have no samples: those in a system call", profrt("report", "p"))

    def test_a_pause_is_left_out_of_the_samples_and_the_count(self):
        self.record("phases", PROFRT)
        functions = self.functions()
        self.assertEqual(functions["Touches"]["total"], 0)
        for name in ("Few", "Many"):
            self.assert_within(functions[name]["new"], 64 * MIB, 0.1)
        coverage = report("p")["coverage"]
        self.assertAlmostEqual(coverage["sampled_faults"] / coverage["real_faults"], 1, delta=0.05)


class WithoutPerfEvents(FaultsCase):
    def test_the_estimate_finds_the_function_and_says_what_it_is(self):
        truths = self.record("workers", under=DENY)
        first = report("p")["functions"][0]
        self.assertEqual(first["name"], "Dirties")
        self.assert_within(first["self"], truths["copied"], 0.2)
        self.assertNotIn("copied", first)
        for span in ([], ["--from", "1ms"]):
            self.assertRegex(profrt("report", "p", *span),
                             "is an estimate: .*cannot tell copies from first touches")


class CpuStates(FaultsCase):
    def test_time_in_the_kernel_is_split_by_function(self):
        self.record("kernel", mode="cpu")
        for name, state in [("Computes", ""), ("Calls", "syscall"),
                            ("Touches", "fault" if TELLS_FAULTS else "")]:
            with self.subTest(name):
                sampled = ["-f", f"^{name}$", "-l", "imputed="]
                # In a virtual machine, filling the TLB for a new page is the program's own time.
                self.assertGreater(report("p", *sampled, "-l", f"state={state}")["total"],
                                   0.6 * report("p", *sampled)["total"])
        self.assertEqual(self.functions()["Computes"]["fault"], 0)
        role, = report("p")["roles"]
        self.assertEqual(role["user"] + role["syscall"] + role["fault"], role["value"])
        text = profrt("report", "p")
        if TELLS_FAULTS:
            self.assertRegex(text, r"cpu +user +syscall +fault +role\n.*% +dirtier\n")
            self.assertRegex(text, r"(?s)syscall +fault +function\n.*% +Touches\n")
            self.assertRegex(text, r"dirtier spends \S+% in page faults; PROFRT_MODE=faults")
        else:
            self.assertRegex(text, r"cpu +user or fault +syscall +role\n")


if __name__ == "__main__":
    unittest.main()
