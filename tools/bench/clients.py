# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""How to start each client, as a line for drive, and how to read what it prints."""

import json
from dataclasses import dataclass

from cases import BenchError, Case, Workload


@dataclass(frozen=True)
class Timing:
    ios: int
    iops: float
    median_ns: float | None


def setting(case: Case) -> str:
    """The connection or server that drive's `use` must have ready."""
    if case.client in ("fio", "fio-pread"):
        return "stock_poll" if case.load.wait == "poll" else "stock"
    if case.client.startswith(("stock-", "ib_")) or case.client.endswith("bypass"):
        return "nothing"
    return "memory" if case.client.startswith("mem-") else "krio"


def fio(client: str, load: Workload, ios: int) -> str:
    engine = "psync"
    if client == "fio":
        engine = (f"io_uring --fixedbufs --registerfiles --iodepth={load.depth} "
                  f"--iodepth_batch_submit={load.depth} "
                  f"--iodepth_batch_complete_max={load.depth} --hipri={int(load.wait == 'poll')}")
    return (f'fio --name=bench --filename="$DEVICE" --size="$SIZE" --direct=1 --rw=rand{load.op} '
            f"--bs={load.record} --io_size={ios // load.threads * load.record} "
            f"--numjobs={load.threads} --thread --group_reporting --norandommap --invalidate=0 "
            f"--scramble_buffers=0 --lat_percentiles=1 --clat_percentiles=0 "
            f"--disable_bw=1 --disk_util=0 --eta=never --allow_file_create=0 "
            f"--output-format=json --ioengine={engine}"
            + (" --readonly" if load.op == "read" else ""))


def krio(client: str, load: Workload, ios: int) -> str:
    target = "$MEMORY" if client == "mem-bypass" else "$WHERE"
    return (f'krio run {load.op} rand "{target}" --path {client.removeprefix("mem-")} '
            f"-n {ios * load.record} -r {load.record} -q {load.depth} -th {load.threads} "
            f"--wait {load.wait} --wrap --warmup 0 --rounds 1 --json"
            + (" --engine io_uring" if client.startswith("stock-") else "")
            # perftest reads the same bytes again and again, so its server's caches are warm.
            + (f" --size {load.record * load.threads}" if client.startswith("mem-") else "")
            + (" --force" if load.op == "write" else ""))


def command(case: Case, ios: int) -> str:
    load = case.load
    if case.client.startswith("fio"):
        return fio(case.client, load, ios)
    if case.client == "ib_read_lat":
        return f"perftest ib_read_lat -s {load.record} -n {ios}"
    if case.client == "ib_read_bw":
        return f"perftest ib_read_bw -s {load.record} -n {ios} -t {load.depth}"
    return krio(case.client, load, ios)


def perftest_row(text: str) -> list[float]:
    lines = text.splitlines()
    header = next(i for i, line in enumerate(lines) if "#bytes" in line)
    row = next(line.split() for line in lines[header + 1:] if line.strip()[:1].isdigit())
    return [float(cell) for cell in row]


def parse(case: Case, text: str) -> Timing:
    if case.client == "ib_read_lat":
        row = perftest_row(text)
        return Timing(int(row[1]), 1e6 / row[5], row[4] * 1e3)
    if case.client == "ib_read_bw":
        row = perftest_row(text)
        return Timing(int(row[1]), row[4] * 1e6, None)
    report = json.loads(text[text.index("{"):])
    if case.client.startswith("fio"):
        job = report["jobs"][0][case.load.op]
        return Timing(job["total_ios"], job["iops"], job["lat_ns"]["percentile"]["50.000000"])
    result = report["results"][0]
    return Timing(result["ios"], result["iops"], result["latency_ns"]["p50"])


def timing(case: Case, text: str) -> Timing:
    try:
        return parse(case, text)
    except (ValueError, LookupError, StopIteration) as error:
        raise BenchError(f"cannot read what {case} printed:\n{text}") from error
