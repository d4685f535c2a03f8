"""What `train` says of a new classifier."""

from kingpost.train.classify.order import NOISE_DB
from kingpost.train.classify.pipeline import TrainedClassifier


def describe(trained: TrainedClassifier) -> list[str]:
    spec, held_out = trained.bundle.manifest.classifier, trained.held_out
    assert spec
    lines = [
        f"Classifier   {', '.join(spec.labels)}; GL order {spec.streams.order:g}; "
        f"{len(trained.bundle.classifier_tflite) / 1000:.0f} kB; "
        f"quantizing kept {trained.agreement:.1%} of its labels"
    ]
    if trained.trials:
        noisy = "".join(f"{f'at {db} dB':>10}" for db in NOISE_DB)
        lines.append(f"Order search short trainings, on held-out windows\n  order   loss  accuracy{noisy}")
        lines += [
            f"  {trial.order:5.1f} {trial.loss:6.2f}"
            + "".join(f"{share:10.1%}" for share in trial.accuracies)
            for trial in trained.trials
        ]
    if spec.known is None:
        return [
            *lines,
            f"Zero-shot    {held_out.accuracy:.0%} of held-out healthy windows are labelled healthy. "
            "It has seen no damage of this structure, so its labels can raise only `watch`",
        ]
    return [
        *lines,
        f"States       {held_out.accuracy:.1%} right of {held_out.windows} held-out windows. "
        "They also chose when to stop, so `evaluate --labels` is the stricter test",
        *held_out.table(),
    ]
