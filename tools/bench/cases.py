# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""What can be measured: clients, workloads, and the suites that combine them."""

import itertools
import re
from dataclasses import dataclass

PEERS = ("fio", "fio-pread", "fio-node", "ib_read_lat", "ib_read_bw")
PATHS = ("kernel", "app", "bypass", "pread", "bounce", "stock-rdma", "stock-tcp")
MEM_PATHS = ("mem-kernel", "mem-app", "mem-bypass")
CLIENTS = PEERS + PATHS + MEM_PATHS
MEASURES = ("instructions", "profile", "time")

FORM = "CLIENTS[:OPS[:RECORDS[:DEPTHS[:THREADS[:WAITS]]]]]"
DEFAULTS = ("", "read", "4k", "1", "1", "sleep")

# A suite's measure, then its cases. Ratios are against the first client of each.
SUITES = {
    "headline": ("instructions", "fio,kernel,app:read:4k:1,32"),
    "paths": ("instructions", "fio,stock-rdma,bypass,app,bounce:read:4k:1,32"),
    "pread": ("instructions", "fio-pread,fio-node,pread:read,write:4k"),
    "sizes": ("instructions", "fio,app:read,write:512,4m:8"),
    "large": ("instructions", "fio,app:read,write:128k,1m:1,8"),
    "depths": ("instructions", "fio,kernel,app:read:4k:8,128"),
    "threads": ("instructions", "kernel,app:read:4k:32:1,8"),
    "elapsed": ("time", "fio,stock-rdma,bypass,kernel,app:read:4k:1,32:1:sleep,poll"),
    "elapsed-more": ("time", "fio,stock-tcp,bounce,app:read,write:4k,1m:8:1,2",
                     "fio-pread,fio-node,pread"),
    "mem": ("time", "ib_read_lat,mem-bypass,mem-kernel,mem-app:read:2,4k:1:1:poll",
            "ib_read_bw,mem-bypass,mem-kernel,mem-app:read:64k:32:1:poll"),
}


class BenchError(Exception):
    """A message for the user."""


@dataclass(frozen=True)
class Workload:
    op: str
    record: int
    depth: int
    threads: int
    wait: str

    def __str__(self) -> str:
        record = next(f"{self.record >> shift}{unit}"
                      for shift, unit in ((20, "m"), (10, "k"), (0, ""))
                      if self.record % (1 << shift) == 0)
        return f"{self.op}:{record}:{self.depth}:{self.threads}:{self.wait}"


@dataclass(frozen=True)
class Case:
    measure: str
    client: str
    load: Workload

    def __str__(self) -> str:
        return f"{self.client}:{self.load}"


def choice(text: str, choices: tuple[str, ...]) -> str:
    if text not in choices:
        raise BenchError(f"'{text}' is not one of {', '.join(choices)}")
    return text


def number(text: str) -> int:
    found = re.fullmatch(r"([1-9][0-9]{0,9})(?:([km])(?:ib)?)?", text)
    if not found:
        raise BenchError(f"'{text}' is not a number like 32, 4k or 1m")
    return int(found[1]) << {None: 0, "k": 10, "m": 20}[found[2]]


def obstacle(case: Case) -> str | None:
    """Says why the figure would not be what its label claims."""
    load = case.load
    if case.measure != "time" and load.wait == "poll":
        return "a poller's instructions count its waiting; use M=time"
    if case.measure != "time" and case.client.startswith(("ib_", "stock-tcp")):
        return "its instructions cannot be told from its server's; use M=time"
    if case.client in ("fio-pread", "fio-node") and (load.depth, load.wait) != (1, "sleep"):
        return "it sleeps, at depth 1"
    if case.client.startswith("ib_") and (load.op, load.threads, load.wait) != ("read", 1, "poll"):
        return "it reads and polls, on one thread"
    if case.client == "ib_read_lat" and load.depth != 1:
        return "its depth is 1"
    return None


def expand(spec: str, measure: str) -> list[list[Case]]:
    """Returns one group of cases for each workload."""
    given = spec.split(":")
    if len(given) > len(DEFAULTS):
        raise BenchError(f"'{spec}' is not {FORM}")
    clients, *fields = ((text or default).split(",")
                        for text, default in itertools.zip_longest(given, DEFAULTS))
    loads = [Workload(choice(op, ("read", "write")), number(record), number(depth),
                      number(threads), choice(wait, ("sleep", "poll")))
             for op, record, depth, threads, wait in itertools.product(*fields)]
    groups = [[Case(measure, choice(client, CLIENTS), load) for client in clients]
              for load in loads]
    for case in itertools.chain(*groups):
        if reason := obstacle(case):
            raise BenchError(f"cannot measure {case}: {reason}")
    return groups


def select(words: list[str], measure: str | None) -> list[list[Case]]:
    """Each word names a suite or spells cases out. No word means every suite."""
    groups = []
    for word in map(str.lower, words or SUITES):
        if word not in SUITES and re.split("[:,]", word)[0] not in CLIENTS:
            raise BenchError(f"'{word}' is neither a suite ({', '.join(SUITES)}) "
                             f"nor a client ({', '.join(CLIENTS)})")
        usual, *specs = SUITES.get(word, ("instructions", word))
        for spec in specs:
            groups += expand(spec, measure or usual)
    return groups
