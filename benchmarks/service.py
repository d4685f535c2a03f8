"""The gateway as a service. See docs/results.md.

python benchmarks/service.py month|restart|fleet
"""

import contextlib
import os
import socket
import sys
import tempfile
import threading
import time
from collections import Counter
from multiprocessing import Process
from pathlib import Path

import numpy as np

from kingpost import read
from kingpost.edge.outputs.mqtt import Publisher
from kingpost.edge.service.config import Mqtt
from kingpost.edge.state.status import Status
from kingpost.hw.links.pseudo_terminal import PseudoTerminal
from kingpost.hw.wire.frame import Frame, encode

sys.path += [str(Path(__file__).parents[1] / part) for part in ("tests", "tests/system")]
from brokers import Mosquitto
from command import background, eventually, kingpost, objects, running_as
from devices import free_port

DAYS, CAP_MB, RATE_HZ, GATEWAYS = 30, 200, 200, 1000


def site(scratch, broker):
    """With every output on."""
    kingpost("simulate", "-o", scratch / "baseline.avro", "--seconds", 3600)
    kingpost("train", scratch / "baseline.avro", "-o", scratch / "model.kpm")
    (scratch / "site.toml").write_text(
        f'name = "truss"\nsource = "serial:{scratch}/port"\nmodel = "model.kpm"\nstate = "state"\n'
        f'[storage]\ncap_mb = {CAP_MB}\n[gpio]\nalarm = 17\nalive = 27\n[mqtt]\nbroker = "{broker.url}"\n'
        f"[metrics]\nport = {free_port()}\n"
    )
    return "--config", scratch / "site.toml"


def month(scratch, broker):
    """Four simulated hours, over and over."""
    config = site(scratch, broker)
    kingpost("simulate", "-o", scratch / "later.avro", "--seconds", 4 * 3600, "--seed", 1)
    samples, counts = read(scratch / "later.avro").to_array(), Counter()
    (wire := PseudoTerminal(scratch / "port")).plug()

    def send():
        wire.wait_for_reader()
        for index in range(0, DAYS * 86400 * RATE_HZ, RATE_HZ):
            part = samples[index % len(samples) :][:RATE_HZ]
            wire.write(encode(Frame(part, RATE_HZ, index, 1, replayed=True)))

    with (
        contextlib.closing(wire),
        running_as(*config, env=os.environ | {"GPIOZERO_PIN_FACTORY": "mock"}) as running,
    ):
        threading.Thread(target=send, daemon=True).start()
        began_s, most_mb = time.monotonic(), 0
        for day in range(1, DAYS + 1):
            for hour in range(24):
                until_s = 86400 * (day - 1) + 3600 * (hour + 1)
                counts.update(
                    verdict["state"] for verdict in running.up_to(lambda v, s=until_s: v["end_s"] >= s)
                )
                most_mb = max(most_mb, _disk_mb(scratch / "state"))
            if day in (1, 2, 5, 10, 20, DAYS):
                memory = _megabytes(f"/proc/{running.process.pid}/status")
                print(
                    f"day {day}: {memory['VmRSS']:.1f} MB (peak {memory['VmHWM']:.1f}); "
                    f"disk at most {most_mb:.1f} of {CAP_MB} MB; {time.monotonic() - began_s:.0f} s",
                    flush=True,
                )
        store = scratch / "state" / "store.sqlite"
        print(dict(counts), f"store {store.stat().st_size / 1e6:.0f} MB")
    for command in (("status",), ("events",), ("export", "features")):
        print(f"{command[0]}: {_timed(kingpost, *command, '--state', scratch / 'state'):.2f} s")


def restart(scratch, broker):
    """From the start of the process until it tells systemd that it is ready, with a full memory."""
    config = site(scratch, broker)
    kingpost("simulate", "-o", scratch / "later.avro", "--seconds", 7500, "--seed", 1)
    with (
        background("replay", scratch / "later.avro", "--pty", scratch / "port", "--speed", 2000),
        running_as(*config) as running,
    ):
        running.until(lambda verdict: verdict["end_s"] == 7500)
    times_s = []
    for attempt in range(9):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
            systemd.bind(place := f"{scratch}/notify{attempt}")
            with background(
                "run", *config, env=os.environ | {"NOTIFY_SOCKET": place, "GPIOZERO_PIN_FACTORY": "mock"}
            ):
                times_s.append(_timed(list, iter(lambda systemd=systemd: systemd.recv(4096), b"READY=1")))
    print(f"ready in {np.median(times_s):.2f} s; at worst {max(times_s):.2f} s")


def fleet(scratch, broker):
    """Each simulated gateway is the real publisher, with a connection of its own."""

    def gateways(numbers):
        publishers = [Publisher(Mqtt(broker.url), f"bridge-{number}", scratch) for number in numbers]
        while True:
            for number, publisher in zip(numbers, publishers, strict=True):
                publisher.status(Status("normal" if number else "damage", "", "", False, 0.1).stamped())
            time.sleep(3)

    def counted():
        found = objects("fleet", "--broker", broker.url)
        return dict(Counter(now["state"] + ", silent" * (not now["running"]) for now in found))

    # Several processes, since paho's select() takes no more than 1,024 descriptors.
    hosts = [Process(target=gateways, args=[range(i, GATEWAYS, 4)], daemon=True) for i in range(4)]
    for host in hosts:
        host.start()
    eventually(lambda: sum(counted().values()) == GATEWAYS)
    times_s = [_timed(kingpost, "fleet", "--broker", broker.url) for _ in range(5)]
    print(f"{counted()} in {np.median(times_s):.2f} s")
    hosts[0].kill()
    hosts[0].join()
    print(f"with a quarter killed: {counted()}")


def _timed(work, *arguments):
    began_s = time.monotonic()
    work(*arguments)
    return time.monotonic() - began_s


def _megabytes(path):
    lines = (line.split() for line in Path(path).read_text().splitlines())
    return {words[0].rstrip(":"): int(words[1]) * 1.024e-3 for words in lines if words[-1] == "kB"}


def _disk_mb(folder):
    sizes = {}
    for path in folder.rglob("*"):
        with contextlib.suppress(FileNotFoundError):
            sizes[path.stat().st_ino] = 512 * path.stat().st_blocks
    return sum(sizes.values()) / 1e6


if __name__ == "__main__":
    parts = {part.__name__: part for part in (month, restart, fleet)}
    if len(sys.argv) != 2 or sys.argv[1] not in parts:
        raise SystemExit(__doc__)
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.closing(Mosquitto(Path(folder))) as running_broker,
    ):
        parts[sys.argv[1]](Path(folder), running_broker)
