"""Whole commands on simulated recordings at 100 Hz, start-up included, on two cores and on one."""

import functools
import os
import subprocess
import sys
import time

from timing import structure
from timing.process import start, timed
from timing.race import least_s, met
from timing.structure import GIVEN

CASES = ((1, 0.5), (3, 24), (16, 24), (64, 1))  # channels, hours
MONTH_DAYS = 30


def line(case, use, *remarks):
    print(f"{case:50}{use}", *remarks, sep="  ", flush=True)


def batch(scratch, two):
    for channels, hours in CASES:
        samples, case = structure.saved(scratch, channels, hours), f"{channels} channels, {hours:g} h"
        model, page = structure.model(scratch, channels), ("-o", scratch / "page.html")
        line(f"train, {case}", timed("train", samples, "-o", scratch / "new.kpm", *GIVEN, cores=two))
        both, one = (timed("score", model, samples, *GIVEN, cores=cores) for cores in (two, two[:1]))
        pace = 3600 * hours / both.seconds
        goal = f" (5,000x {met(pace >= 5000)})" * ((channels, hours) == (16, 24))
        line(f"score, {case}", both, f"{pace:,.0f}x real time{goal}; on one core {one.seconds:.2f} s")
        line(f"evaluate, {case}", timed("evaluate", model, "--healthy", samples, *GIVEN, cores=two))
        line(f"report, {case}", timed("report", model, samples, *page, *GIVEN, cores=two))
        line(f"report with no model, {case}", timed("report", samples, *page, *GIVEN, cores=two))
        line(f"inspect, {case}", timed("inspect", samples, *GIVEN, cores=two))


def month(scratch, two):
    days = [structure.saved(scratch, 3, 24, seed) for seed in range(10, 10 + MONTH_DAYS)]
    use = timed("train", *days, "-o", scratch / "month.kpm", *GIVEN, cores=two)
    line(
        "train, 3 channels, a month",
        use,
        f"(300 s and 2 GB {met(use.seconds < 300 and use.megabytes < 2000)})",
    )
    for day in days:
        day.unlink()


def beside_a_gateway(scratch):
    model, state = structure.model(scratch, 3), ("--state", scratch / "state")
    with start(
        "replay", structure.saved(scratch, 3, 0.5), "--pty", scratch / "port", "--speed", 1e9, *GIVEN
    ) as replay:
        began_s = time.perf_counter()
        source = ("--source", f"serial:{scratch}/port")
        with start("run", "--model", model, *source, *state, stdout=subprocess.PIPE) as gateway:
            gateway.stdout.readline()
            print(f"{'run, to its first verdict':50}{time.perf_counter() - began_s:7.2f} s")
            replay.wait()
            bare = functools.partial(subprocess.run, [sys.executable, "-c", ""], check=True)
            for arguments in (
                ("--help",),
                ("status", *state),
                ("events", *state),
                ("export", "verdicts", *state),
            ):
                own_s, bare_s = least_s([lambda a=arguments: start(*a).communicate(), bare])
                print(f"{arguments[0]:50}{own_s:7.2f} s (0.3 s {met(own_s <= 0.3)}); Python {bare_s:.2f} s")
            gateway.terminate()
    line("report --state", timed("report", *state, "-o", scratch / "page.html"))
    line("self-test", timed("self-test", "--model", model, *source, *state))
    line("simulate, an hour", timed("simulate", "-o", scratch / "simulated.avro", "--seconds", 3600))


def run(scratch):
    two = sorted(os.sched_getaffinity(0))[:2]
    beside_a_gateway(scratch)
    batch(scratch, two)
    month(scratch, two)
