"""From one structure to another: zero-shot, fine-tuned on a tenth of its recordings, and from scratch.

python benchmarks/transfer.py z24:FOLDER truss
"""

import datasets
import numpy as np
from classes import default
from study import SEEDS, Study, parser, show, spread

from kingpost import fit
from kingpost.edge.model.confusion import Confusion
from kingpost.train.classify.pipeline import DAMAGED_LABEL

SHARE = 0.1


def tenth(labelled, seed):
    """Drawn at random from each state, as in the paper; the rest are the test."""
    rng = np.random.default_rng(seed)
    chosen = {
        label: rng.permutation(len(found)) < max(1, SHARE * len(found)) for label, found in labelled.items()
    }
    return (
        {
            label: [item for item, c in zip(labelled[label], chosen[label], strict=True) if c == side]
            for label in labelled
        }
        for side in (True, False)
    )


def unchanged(source, few, test, seed):
    model = fit(few["healthy"], transfer_from=source, window_s=datasets.WINDOW_S, seed=seed)
    damaged = [item for label, found in test.items() if label != "healthy" for item in found]
    return model.confusion({"healthy": test["healthy"], DAMAGED_LABEL: damaged})


def trials(study, source, labelled, seed):
    few, test = tenth(labelled, seed)
    yield "Zero-shot", study.confusion(f"zero-shot {seed}", lambda: unchanged(source, few, test, seed))
    for name, choices in (("Fine-tuned", {"source": source.contents}), ("From scratch", {})):
        model, _ = study.classifier(f"{name} {seed}", few, choices, seed=seed)
        yield name, study.confusion(f"{name} {seed}", lambda model=model: model.confusion(test))


def main():
    arguments = parser(__doc__, "source", "target").parse_args()
    study = Study(arguments.keep, arguments.source, arguments.target)
    labelled = datasets.load(arguments.target).whole()
    found: dict[str, list[Confusion]] = {}
    for seed in SEEDS:
        source, _ = default(Study(arguments.keep, arguments.source), datasets.load(arguments.source), seed)
        for name, result in trials(study, source, labelled, seed):
            show(f"{name}, seed {seed}", result)
            found.setdefault(name, []).append(result)
    print()
    for name, results in found.items():
        print(f"{name:13} {spread([result.accuracy for result in results])}")


if __name__ == "__main__":
    main()
