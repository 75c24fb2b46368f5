# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The ways to measure a case. Each plans its runs for drive, then reads their output."""

import math
import statistics
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import clients
import samples
from cases import BenchError, Case

# Each sample delays the program, so one timer, even at a prime period, falls into step with
# a loop. Several timers keep shifting each other's phase.
PERIODS = (200003, 233021, 271027, 313037, 367021)
# With large records the client is a still smaller share of the samples.
LARGE_EFFORT = 2
ROUNDS = 5
PROFILE_LINES = 60

Figures = dict[str, float | None]


@dataclass
class Measure:
    folder: Path
    effort: float

    def ios(self, case: Case, small_ios: int) -> int:
        """As many I/Os as take about as long as @small_ios of 4 KiB."""
        load = case.load
        ios = max(small_ios * self.effort * 8192 / (4096 + max(load.record, 4096)), 16)
        return max(int(ios) // load.threads, 4 * load.depth) * load.threads

    def step(self, how: str, case: Case, run: str, ios: int) -> str:
        return (f"use {clients.setting(case)}; "
                f"{how} {case}.{run} {clients.command(case, ios)}")

    def timing(self, case: Case, run: str) -> clients.Timing:
        return clients.timing(case, (self.folder / f"{case}.{run}").read_text())

    def plan(self, cases: list[Case]) -> list[str]:
        raise NotImplementedError

    def figures(self, case: Case) -> Figures:
        raise NotImplementedError


class Elapsed(Measure):
    """The median of interleaved rounds, after one that warms up."""

    def plan(self, cases: list[Case]) -> list[str]:
        loads = list(dict.fromkeys(case.load for case in cases))
        steps = []
        for load in loads:
            rivals = [case for case in cases if case.load == load]
            for turn in range(ROUNDS + 1):
                first = turn % len(rivals)
                steps += [self.step("plain", case, str(turn), self.ios(case, 1500))
                          for case in rivals[first:] + rivals[:first]]
        return steps

    def figures(self, case: Case) -> Figures:
        rounds = [self.timing(case, str(turn + 1)) for turn in range(ROUNDS)]
        medians = [each.median_ns for each in rounds if each.median_ns]
        rates = [each.iops for each in rounds]
        iops = statistics.median(rates)
        return {"median_us": statistics.median(medians) / 1e3 if medians else None,
                "iops": iops, "spread_percent": 50 * (max(rates) - min(rates)) / iops,
                "mb_per_second": iops * case.load.record / 1e6}


class Instructions(Measure):
    def long_run(self, case: Case) -> int:
        """The cheaper the client, the more I/Os it takes to catch it in the act."""
        small_ios = (6000 if case.client.startswith(("fio", "stock")) else
                     12000 if case.load.depth == 1 else 30000)
        return self.ios(case, small_ios * (LARGE_EFFORT if case.load.record > 16384 else 1))


class Counted(Instructions):
    """On real hardware, where the server is elsewhere: all that the CPUs retire.

    A long run less a short one leaves the I/Os without the set-up.
    """

    def plan(self, cases: list[Case]) -> list[str]:
        return [self.step("counted", case, run, ios) for case in cases
                for run, ios in (("short", case.load.depth * case.load.threads),
                                 ("long", self.long_run(case)))]

    def retired(self, case: Case, run: str) -> int:
        lines = (self.folder / f"{case}.{run}.perf").read_text().splitlines()
        counts = [int(cell) for line in lines if (cell := line.partition(",")[0]).isdigit()]
        if not counts:
            raise BenchError("this CPU offers no instruction counter; use M=time")
        return sum(counts)

    def figures(self, case: Case) -> Figures:
        extra = self.retired(case, "long") - self.retired(case, "short")
        ios = self.timing(case, "long").ios - self.timing(case, "short").ios
        return {"instructions": extra / ios}


class Sampled(Instructions):
    """In a guest whose nanosecond is one instruction."""

    def plan(self, cases: list[Case]) -> list[str]:
        return ["EVENTS=" + ",".join(f"cpu-clock/period={period}/" for period in PERIODS),
                "save_symbols",
                *(step for case in cases for step in self.runs(case))]

    def runs(self, case: Case) -> list[str]:
        ios, batch = self.long_run(case), case.load.depth * case.load.threads
        return [self.step("plain", case, "plain", max(ios // batch // 8, 4) * batch),
                self.step("sampled", case, "long", ios)]

    @cached_property
    def symbols(self) -> samples.Symbols:
        return samples.Symbols(self.folder / "kallsyms")

    @cached_property
    def _hits(self) -> dict[Case, Counter[samples.Place]]:
        return {}

    def hits(self, case: Case) -> Counter[samples.Place]:
        if case not in self._hits:
            self._hits[case] = samples.count(self.folder / f"{case}.long.perf", self.symbols)
        return self._hits[case]

    def whole_system(self, case: Case) -> float:
        """Instructions per I/O, from the run that no sample disturbed."""
        return 1e9 / self.timing(case, "plain").iops

    def worth(self, case: Case) -> float:
        """Instructions per I/O that a sample stands for."""
        return self.whole_system(case) / self.hits(case).total()

    def figures(self, case: Case) -> Figures:
        client = sum(hits for place, hits in self.hits(case).items() if place.owner == "client")
        return {"instructions": client * self.worth(case),
                "error_percent": 100 / math.sqrt(max(client, 1)),
                "whole_system": self.whole_system(case)}

    def profile(self, case: Case) -> list[tuple[str, list[tuple[str, float]]]]:
        """The client's instructions per I/O, summed in three ways, the largest first."""
        modules: Counter[str] = Counter()
        callers: Counter[str] = Counter()
        symbols: Counter[str] = Counter()
        for place, hits in self.hits(case).items():
            if place.owner == "client":
                modules[place.frame.module] += hits
                callers[place.via] += hits
                symbols[f"{place.frame.symbol} [{place.frame.module}]"] += hits
        worth = self.worth(case)
        return [(title, [(name, hits * worth) for name, hits in sums.most_common(PROFILE_LINES)])
                for title, sums in (("object", modules),
                                    ("client function, with the kernel code under it", callers),
                                    ("symbol", symbols))]
