"""The dual-stream paper's four variants, at the compact size, with its search for the fractional order.

python benchmarks/ablations.py z24:FOLDER
"""

import datasets
from study import Study, parser, show

from kingpost.train.classify.order import NOISE_DB


def main():
    arguments = parser(__doc__, "data").parse_args()
    study, data = Study(arguments.keep, arguments.data), datasets.load(arguments.data)

    def variant(name, method="dual-stream", **choices):
        model, notes = study.classifier(name, data.training, choices, method=method)
        show(name, study.confusion(name, lambda: model.confusion(data.test)))
        print(
            f"{len(model.contents.classifier_tflite) / 1000:.0f} kB; trained in {notes['seconds']:.0f} s",
            flush=True,
        )
        return model.manifest.classifier.streams.order, notes["trials"]

    order, trials = variant("D, both streams")
    print(f"\nOrder {order:g} was chosen. Held-out loss, accuracy, and accuracy with noise at {NOISE_DB} dB:")
    for trial in trials:
        print(
            f"{trial['order']:4.1f} {trial['loss']:6.2f}", *(f"{share:7.1%}" for share in trial["accuracies"])
        )
    variant("A, temporal stream on the raw signal", order=0, streams=("temporal",))
    variant("B, temporal stream on the GL signal", order=order, streams=("temporal",))
    variant("C, spatial stream", order=order, streams=("spatial",))
    variant("The default's spectral stream alone", "default", streams=("spectral",))


if __name__ == "__main__":
    main()
