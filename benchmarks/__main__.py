"""Print the named groups of measurements, or run them all and rewrite results.csv."""

import argparse
import os
import platform
import re
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pandas as pd
import psutil

from benchmarks import library, processes, release
from benchmarks.inputs import FASHION
from hubknn.shipped import BENCHMARK_RESULTS

GROUPS = {
    "small-suite": library.small_suite,
    "medium-suite": library.medium_suite,
    "letter": library.letter,
    "fashion-mnist": library.images,
    "growth": library.growth,
    "release": release.beside_release,
    "predict": library.prediction,
    "bound": library.bound,
    "first-fit": processes.first_fit,
    "interrupt": processes.interrupt,
    "notebooks": processes.notebooks,
}


def hardware() -> str:
    """Describe this Linux machine."""
    names = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text("utf-8"))
    memory = psutil.virtual_memory().total / 2**30
    return f"{[*names, platform.machine()][0]}, {os.cpu_count()} cores, {memory:.0f} GiB"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("groups", nargs="*", help=", ".join(GROUPS))
    chosen = parser.parse_args().groups
    if unknown := set(chosen) - set(GROUPS):
        parser.error(f"unknown group {min(unknown)}; choose from {', '.join(GROUPS)}")
    if {"fashion-mnist", "interrupt", "release"} & set(chosen or GROUPS) and not FASHION.is_dir():
        parser.error(f"{FASHION} is missing: install Debian's package dataset-fashion-mnist")
    machine, tables = hardware(), []
    for group in chosen or GROUPS:
        # A process of its own keeps one group's freed memory out of the next one's peak.
        with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
            rows = pool.submit(library.when_warm, GROUPS[group]).result()
        tables.append(pd.DataFrame([{"group": group} | row for row in rows]))
        print(
            tables[-1].to_string(index=False, na_rep="", float_format="{:.4g}".format), flush=True
        )
    if not chosen:
        results = pd.concat(tables).astype({"rows": "Int64"}).assign(hardware=machine)
        results.to_csv(BENCHMARK_RESULTS, index=False, float_format="%.4g")


if __name__ == "__main__":
    main()
