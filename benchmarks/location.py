"""The ranking of sensors on the simulated truss, with a triaxial sensor in each bay.

python benchmarks/location.py
"""

import statistics

import numpy as np
from study import SEEDS, Study, parser, spread

from kingpost import Recording, fit
from kingpost.edge.durations import HOUR_S
from kingpost.train.simulator import laboratory, seasons, truss

BAYS = tuple(range(1, truss.BAYS + 1))
POSITIONS_M = tuple(np.repeat(BAYS, 3) * truss.BAY_M)
LEVELS = ("moderate", "severe")
BASELINE_TESTS, CASE_TESTS, LABELLED_TESTS = 70, 27, 12
TAUGHT = (2, 6)  # of each bay's twelve, the bars that a classifier learns from: a chord and a diagonal
SUMMER_DAY, BASELINE_DAYS = 180, 5


def shaken(tests, seed, corrosion=None):
    return [
        Recording.from_blocks(
            list(laboratory.shaker_tests(tests * laboratory.TEST_S, seed, corrosion, bays=BAYS))
        )
    ]


def in_traffic(first_day, hours, seed, corrosion=None):
    change = seasons.Change(0, corrosion)
    return [
        Recording.from_blocks(
            list(seasons.outdoors(first_day, hours / 24, HOUR_S, laboratory.TEST_S, seed, change, BAYS))
        )
    ]


def cases(model, bars, recordings):
    """For each level and bar: whether it ends flagged; with its bay or a neighbour first; and whether a
    classifier's saliency most often points there."""

    def case(bar, level):
        def near(channel):
            return bool(
                abs(BAYS[model.manifest.channels.used.index(channel) // 3] - truss.BAR_BAYS[bar]) <= 1
            )

        found = model.score(recordings(truss.Corrosion(bar, level)))
        ranking = found.location.iloc[-1]
        salient = [channels[0] for channels in found.get("saliency", ()) if channels]
        return (
            bool(ranking),
            bool(ranking) and near(ranking[0]),
            bool(salient) and near(statistics.mode(salient)),
        )

    return {level: [case(bar, level) for bar in bars] for level in LEVELS}


def in_laboratory(model, bars, seed):
    return cases(model, bars, lambda c: shaken(CASE_TESTS, 1000 * seed + 1 + c.bar, c))


def healthy_only(seed):
    model = fit(
        shaken(BASELINE_TESTS, 1000 * seed), window_s=laboratory.TEST_S, positions_m=POSITIONS_M, seed=seed
    )
    return in_laboratory(model, range(len(truss.BARS)), seed)


def outdoors(seed):
    """Hourly windows under traffic and summer weather, where the load moves and so do the shapes."""
    baseline = in_traffic(SUMMER_DAY, 24 * BASELINE_DAYS, seed)
    model = fit(baseline, window_s=laboratory.TEST_S, positions_m=POSITIONS_M, seed=seed)
    bars = range(0, len(truss.BARS), 5)
    return cases(model, bars, lambda c: in_traffic(SUMMER_DAY + BASELINE_DAYS, CASE_TESTS, seed, c))


def classifier(study, method, seed):
    """It learns each bay as a state, from two of its bars, and is tested on others."""
    taught = [12 * (bay - 1) + offset for bay in BAYS for offset in TAUGHT]
    labelled = {"healthy": shaken(BASELINE_TESTS, 1000 * seed)}
    for bar in taught:
        found = shaken(LABELLED_TESTS, 1000 * seed + 500 + bar, truss.Corrosion(bar, "severe"))
        labelled.setdefault(f"bay {truss.BAR_BAYS[bar]}", []).extend(found)
    choices = {"order": 1.3}
    model, _ = study.classifier(
        f"{method} {seed}",
        labelled,
        choices,
        method=method,
        window_s=laboratory.TEST_S,
        positions_m=POSITIONS_M,
    )
    return in_laboratory(model, sorted(set(range(len(truss.BARS))) - set(taught)), seed)


def report(name, runs):
    print(f"{name}: {len(runs[0][LEVELS[0]])} bars, {len(runs)} seeds")
    for levels in (*([level] for level in LEVELS), LEVELS):
        shares = np.transpose([np.mean([run[level] for level in levels], axis=(0, 1)) for run in runs])
        kinds = ("flagged", "and placed", "by saliency")[: 2 + ("classifier" in name)]
        cells = (f"{kind} {spread(values)}" for kind, values in zip(kinds, shares, strict=False))
        print(f"  {' and '.join(levels):20} {'; '.join(cells)}", flush=True)


def main():
    study = Study(parser(__doc__).parse_args().keep, "location")
    for name, run, seeds in (
        ("Healthy-only", healthy_only, SEEDS),
        ("Healthy-only, under traffic", outdoors, SEEDS[:1]),
        ("The default classifier", lambda seed: classifier(study, "default", seed), SEEDS[:1]),
        ("The dual-stream classifier", lambda seed: classifier(study, "dual-stream", seed), SEEDS[:1]),
    ):
        report(name, [study.step(f"{name} {seed}", lambda r=run, s=seed: r(s)) for seed in seeds])


if __name__ == "__main__":
    main()
