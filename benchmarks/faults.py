"""Each sensor fault, injected into each channel of healthy recordings."""

from functools import partial

from common import recording, share, verdicts

from kingpost.train.simulator.faults import FAULTS, with_fault


def fault_table(trials, rate_hz):
    """Each trial is a model and the healthy records that were held out from it."""

    def judged(change):
        return [
            verdict
            for detector, healthy in trials
            for verdict in verdicts(detector, [recording(change(x), rate_hz) for x in healthy])
        ]

    names = trials[0][0].manifest.channels.used
    clean = judged(lambda x: x)
    print(f"{'no fault':10} a channel is named in {sum(map(_names_a_fault, clean))} of {len(clean)} windows")
    for fault in FAULTS:
        runs = [judged(partial(with_fault, fault=fault, channel=channel)) for channel in range(len(names))]
        named = [
            sum(_names_a_fault(v, name) for v in run) / len(run)
            for name, run in zip(names, runs, strict=True)
        ]
        every = [verdict for run in runs for verdict in run]
        print(
            f"{fault:10} named in {' '.join(f'{part:4.0%}' for part in named)} of windows, by channel; "
            f"{share(every, 'damage'):.0%} damage, {share(every, 'normal'):.0%} normal",
            flush=True,
        )


def _names_a_fault(verdict, channel=""):
    parts = (part.rpartition(":")[0] for part in verdict.reason.split("; "))
    return any(channel in part and ("set aside" in part or "still in use" in part) for part in parts)
