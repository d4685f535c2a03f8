"""`run` on 16 channels at 100 Hz, through a pseudo-terminal: flat out beside the peers, then live."""

import contextlib
import json
import subprocess
import threading
import time

import antropy
import numpy as np
import serial
from MFDFA import MFDFA
from scipy.signal import lfilter, welch

from kingpost.edge.features import gl_derivative
from kingpost.hw.links.pseudo_terminal import PseudoTerminal
from kingpost.hw.rig.replay import ENCODERS
from kingpost.hw.wire.frame import Encoding, Frame
from timing import networks, structure
from timing.process import peak_mb, start
from timing.race import met, show
from timing.structure import RATE_HZ

CHANNELS, WINDOW_S, FLAT_OUT_S, LIVE_WINDOWS = 16, 60, 3600, 2
FRAME, STEP_G = 20, 2.0**-20  # as our firmware sends
FORMS = {"frames": ("serial", 115_200, ()), "text": ("text", 230_400, structure.GIVEN)}
PACKET_S = 0.004  # between a USB adapter's packets


def sent(form, seconds, replayed):
    steps = np.rint(structure.samples(CHANNELS, seconds, seed=2) / STEP_G).astype(np.int32)
    frames = (
        Frame(steps[i : i + FRAME], RATE_HZ, i, 0, Encoding.INT24, STEP_G, replayed=replayed)
        for i in range(0, len(steps), FRAME)
    )
    return list(map(ENCODERS[form], frames))


@contextlib.contextmanager
def sending(scratch, send):
    with contextlib.closing(PseudoTerminal(scratch / "port")) as wire:
        wire.plug()
        sender = threading.Thread(target=lambda: (wire.wait_for_reader(), send(wire)))
        sender.start()
        yield scratch / "port"
        sender.join()


def flat_out(parts):
    def send(wire):
        for first in range(0, len(parts), 16):
            wire.write(b"".join(parts[first : first + 16]))

    return send


def paced(parts, baud):
    def send(wire):
        began_s, size = time.monotonic(), round(baud / 10 * PACKET_S)
        for number, part in enumerate(parts):
            for packet, first in enumerate(range(0, len(part), size)):
                time.sleep(max(0, began_s + number * FRAME / RATE_HZ + packet * PACKET_S - time.monotonic()))
                wire.write(part[first : first + size])

    return send


def between_verdicts(scratch, form, send, windows, window_s=WINDOW_S):
    """Seconds of the clock and of the processor for each second of samples, and the peak memory."""
    (kind, _, given), model = FORMS[form], structure.model(scratch, CHANNELS, window_s)
    with sending(scratch, send) as port:
        source = ("--source", f"{kind}:{port}", *given, "--state", scratch / f"state-{time.time()}")
        process, marks = start("run", "--json", "--model", model, *source, stdout=subprocess.PIPE), []
        while len(marks) < windows:
            if json.loads(process.stdout.readline())["score"] is not None:
                marks.append((time.perf_counter(), sum(process.cpu_times()[:2])))
        megabytes = peak_mb(process)
        process.terminate()
        process.communicate()
    return *np.subtract(marks[-1], marks[0]) / ((windows - 1) * window_s), megabytes


def assembled_s(scratch):
    """For each second of samples: to read them with `readline`, and to do the rest."""
    network, inputs = networks.printed(CHANNELS)
    weights, scales = gl_derivative(np.eye(1, 65)[0], RATE_HZ), np.array([16, 32, 64, 128])

    def analyse(x):
        welch(x, RATE_HZ, nperseg=1000, noverlap=750)
        slots = x.reshape(-1, RATE_HZ)
        antropy.katz_fd(slots), antropy.petrosian_fd(slots), list(map(antropy.higuchi_fd, slots))
        for piece in lfilter(weights, 1, x).reshape(-1, 1000):
            MFDFA(piece, lag=scales, q=np.arange(-5, 6), order=1)
        for _ in range(x.shape[1] // 1000):
            network(inputs)

    with sending(scratch, flat_out(sent("text", WINDOW_S, False))) as link, serial.Serial(str(link)) as port:
        rows, began_s = [], time.thread_time()
        while len(rows) < WINDOW_S * RATE_HZ:
            if line := port.readline().strip():
                rows.append(list(map(float, line.split(b","))))
        reading_s = time.thread_time() - began_s
    analyse(x := np.array(rows).T.copy())
    began_s = time.thread_time()
    analyse(x)
    return reading_s / WINDOW_S, (time.thread_time() - began_s) / WINDOW_S


def run(scratch):
    reading_s, analysing_s = assembled_s(scratch)
    for form, window_s in (("frames", WINDOW_S), ("frames", 10), ("text", WINDOW_S)):
        send = flat_out(sent(form, FLAT_OUT_S, True))
        clock_s, _, _ = between_verdicts(scratch, form, send, FLAT_OUT_S // window_s - 1, window_s)
        target = (form, window_s) == ("frames", WINDOW_S)
        case = f"a minute of {form}, in windows of {window_s} s"
        show(case, 60 * clock_s, 60 * (reading_s + analysing_s), "the assembled peers", 20)
        show("", 60 * clock_s, 60 * analysing_s, "those, but for readline")
        show("", 60 * clock_s, 60, "real time", 2000 * target)
    for form, (_, baud, _) in FORMS.items():
        send = paced(sent(form, LIVE_WINDOWS * WINDOW_S + 5, False), baud)
        _, share, megabytes = between_verdicts(scratch, form, send, LIVE_WINDOWS)
        print(
            f"live {form} at {baud} baud: {share:.2%} of a core (1 % {met(share < 0.01)}), "
            f"{megabytes:.0f} MB at the peak (200 {met(megabytes < 200)})",
            flush=True,
        )
