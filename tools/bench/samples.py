# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Says whose instruction each of perf's samples hit."""

import bisect
import re
import subprocess
from collections import Counter
from functools import cache
from pathlib import Path
from typing import NamedTuple

from cases import BenchError

MIN_SAMPLES = 100
MODULE_OWNERS = {
    "rdma_rxe": "rxe",
    "nvmet": "target", "nvmet_rdma": "target", "null_blk": "target",
    "krio": "client", "nvme_rdma": "client", "nvme_core": "client", "nvme_fabrics": "client",
}
CLIENT_TASK = re.compile(r"krio|fio|iou-")


class Frame(NamedTuple):
    symbol: str
    module: str


class Place(NamedTuple):
    owner: str
    frame: Frame    # where the sample fell
    via: str        # the frame or task that decided the owner


class Symbols:
    """The guest kernel's symbols, from a copy of its /proc/kallsyms."""

    def __init__(self, kallsyms: Path) -> None:
        rows = (line.split() for line in kallsyms.read_text().splitlines())
        table = sorted((int(row[0], 16), Frame(row[2], row[3][1:-1] if row[3:] else "kernel"))
                       for row in rows if row[1] in "tTwW" and not row[2].startswith("__pfx_"))
        self.starts = [start for start, _ in table]
        self.frames = [frame for _, frame in table]

    def frame(self, address: int) -> Frame:
        return self.frames[bisect.bisect(self.starts, address) - 1]


def user_frame(line: str) -> Frame:
    symbol, _, path = line.split(maxsplit=1)[1].rpartition(" (")
    return Frame(symbol, "user " + path.rstrip(")").rpartition("/")[2])


def place(task: str, stack: list[Frame]) -> Place:
    """The innermost frame of rxe, the target or the client decides; else the task does."""
    for frame in stack:
        owner = "rxe" if "librxe" in frame.module else MODULE_OWNERS.get(frame.module)
        if owner:
            return Place(owner, stack[0], frame.symbol)
    return Place("client" if CLIENT_TASK.match(task) else "other", stack[0], f"task {task}")


def script(data: Path, *options: str) -> str:
    return subprocess.run(["perf", "script", "-f", "-i", data, "--no-inline", *options],
                          check=True, capture_output=True, text=True).stdout


def steady(places: list[Place]) -> list[Place]:
    """Leaves out the set-up and the end, and with them a twentieth of the I/O on each side."""
    busy = [i for i, each in enumerate(places) if each.owner == "rxe"]
    if len(busy) < MIN_SAMPLES:
        raise BenchError("the run was too short to sample; raise --effort")
    margin = len(busy) // 20
    return places[busy[margin]:busy[-margin]]


def count(data: Path, symbols: Symbols) -> Counter[Place]:
    """Only kernel stacks are recorded, so a sample in user space has just its address."""
    @cache
    def locate(leaf: str, stack: str) -> Place:
        task, *addresses = stack.strip().split("\n")
        frames = [symbols.frame(int(address, 16)) for address in addresses]
        return place(task.strip(), frames or [user_frame(leaf)])

    leaves = script(data, "-G", "-F", "ip,sym,dso").splitlines()
    stacks = script(data, "-F", "comm,ip").strip().split("\n\n")
    return Counter(steady([locate(*sample) for sample in zip(leaves, stacks, strict=True)]))
