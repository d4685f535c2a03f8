"""Seeded faults through a pseudo-terminal and the gateway's source, audited against what was sent."""

import contextlib
import threading
from collections import Counter

import numpy as np

from kingpost import Recording
from kingpost.cli.replay import FAULTS
from kingpost.edge.windows import Window, Windower
from kingpost.hw.links.pseudo_terminal import PseudoTerminal
from kingpost.hw.rig.faults import Faults
from kingpost.hw.rig.replay import play, script
from kingpost.hw.sources.address import Address, make_source
from kingpost.hw.sources.sequencer import Sequencer
from kingpost.hw.wire.frame import FrameDecoder

WRONG = ("corrupted", "unrecorded", "miscounted", "phantom restart", "spanning windows")


def seeded(samples, rate_hz, every_s, seed):
    recording = Recording.from_array(samples, rate_hz, "g")
    return list(script(recording, "frames", Faults(FAULTS, every_s, seed)))


def through_a_port(steps, link):
    with (
        contextlib.closing(PseudoTerminal(link)) as wire,
        contextlib.closing(make_source(Address(f"serial:{link}"))) as source,
    ):
        sender = threading.Thread(
            target=lambda: (wire.open(), play(steps, wire, 1e9, lambda _: None)), daemon=True
        )
        sender.start()
        source.open()
        blocks = []
        while sender.is_alive():
            blocks += source.read()
    return blocks


def through_the_decoder(steps):
    decoder, sequencer, blocks = FrameDecoder(), Sequencer(), []
    for step in steps:
        decoder = decoder if step.plugged else FrameDecoder()
        blocks += sequencer.place(decoder.feed(step.data), 0)
    return blocks


def audit(samples, steps, blocks, window):
    """Counts of the faults, and of what went wrong. A block is known by its samples, not its counter."""
    counts = Counter(step.fault for step in steps if step.fault)
    sent = {step.frame.accel_g.tobytes(): step.frame.counter for step in steps}
    resets = np.array([step.frame.counter for step in steps if step.fault == "reset"])
    windower = Windower(window, blocks[0].rate_hz, list(range(samples.shape[1])))
    size, end = len(steps[0].frame.values), None
    for block in blocks:
        start = sent.get(block.accel_g[:size].tobytes())  # a block may join several frames
        if start is None or not np.array_equal(block.accel_g, samples[start : start + len(block.accel_g)]):
            counts["corrupted"] += 1
            continue
        if end is not None:
            reset = ((end <= resets) & (resets < start)).any()
            counts["gaps"] += start > end
            counts["unrecorded"] += start > end and not block.lost
            counts["miscounted"] += not reset and block.lost != start - end
            counts["phantom restart"] += block.restarted and not reset
        end = start + len(block.accel_g)
        for item in windower.feed(block):
            if isinstance(item, Window):
                last = start + round(item.end_s * block.rate_hz) - block.index
                counts["windows"] += 1
                counts["spanning windows"] += not np.array_equal(
                    item.accel_g.T, samples[last - window : last]
                )
    # A fault costs the frames that it strikes, and no more.
    counts["frames lost"] = len(sent) - sum(-(-len(block.accel_g) // size) for block in blocks)
    return counts
