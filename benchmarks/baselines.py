"""The dual-stream paper's six baselines. It only names them, so docs/studies.md says how each is built.

python benchmarks/baselines.py z24:FOLDER
"""

import functools

import datasets
import numpy as np
import pywt
from scipy.signal import csd
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from study import Study, parser, show

from kingpost.edge.features import multifractal_features
from kingpost.edge.features.streams import StreamSpec, streams
from kingpost.edge.model.confusion import Confusion

HELD_OUT, EPOCHS, PATIENCE = 6, 60, 8  # one recording in six
PACKET_LEVELS = 5


def cut(recordings, overlap):
    """Windows x channels x samples, each channel at unit RMS."""
    found = []
    for item in recordings:
        x = np.nan_to_num(item.to_array())
        size = round(datasets.WINDOW_S * item.rate_hz)
        found.append(np.lib.stride_tricks.sliding_window_view(x, size, axis=0)[:: size // (1 + overlap)])
    x = np.concatenate(found)
    x -= x.mean(axis=-1, keepdims=True)
    return x / (x.std(axis=-1, keepdims=True) + 1e-20)


def parts(data):
    """(windows, states) to learn from, held out, and to test on."""

    def part(labelled, chosen, overlap):
        found = [cut(chosen(recordings), overlap) for recordings in labelled.values()]
        return np.concatenate(found), np.repeat(np.arange(len(found)), [len(x) for x in found])

    return (
        part(data.training, lambda found: found[: -max(1, len(found) // HELD_OUT)], True),
        part(data.training, lambda found: found[-max(1, len(found) // HELD_OUT) :], False),
        part(data.test, list, False),
    )


def log_spectra(x):
    return np.log(csd(x, x, nperseg=x.shape[-1] // 4)[1].real[..., 1:] + 1e-12)


def packet_energies(x):
    packets = pywt.WaveletPacket(x, "db4", maxlevel=PACKET_LEVELS, axis=-1).get_level(PACKET_LEVELS, "freq")
    return np.log(np.stack([(packet.data**2).mean(axis=-1) for packet in packets], axis=-1) + 1e-12)


def responses(x):
    """The force is not measured, so the response is that of each channel to the one before."""
    before, size = np.roll(x, 1, axis=1), x.shape[-1] // 4
    ratio = csd(before, x, nperseg=size)[1] / (csd(before, before, nperseg=size)[1] + 1e-12) + 1e-12
    return np.concatenate([np.log(np.abs(ratio)), np.cos(np.angle(ratio)), np.sin(np.angle(ratio))], axis=-1)


def multifractal(x):
    spec = StreamSpec(1.3, 0, 0, 0, tuple(range(x.shape[1])))
    return np.concatenate([streams(spec, x), np.nan_to_num(multifractal_features(x))], axis=-1)


def measured(measure, three):
    """Standardised by the windows to learn from."""
    found = [np.concatenate([measure(x[i : i + 200]) for i in range(0, len(x), 200)]) for x, _ in three]
    mean, deviation = found[0].mean(axis=0), found[0].std(axis=0) + 1e-6
    return [((x - mean) / deviation, states) for x, (_, states) in zip(found, three, strict=True)]


def flat(x):
    return x.reshape(len(x), -1)


def pca_novelty(three):
    """A novelty detector for each state; a window goes to the one that it surprises least."""
    (x, states), _, (test, _) = measured(log_spectra, three)
    models = [
        PCA(min(20, (states == s).sum() - 1), random_state=0).fit(flat(x[states == s]))
        for s in np.unique(states)
    ]
    return np.argmax([model.score_samples(flat(test)) for model in models], axis=0)


def svm(measure, three):
    (x, states), (held_x, held_states), (test, _) = measured(measure, three)
    split = PredefinedSplit([-1] * len(x) + [0] * len(held_x))
    model = make_pipeline(StandardScaler(), SVC(class_weight="balanced"))
    search = GridSearchCV(model, {"svc__C": [0.3, 3, 30]}, cv=split)
    return search.fit(flat(np.r_[x, held_x]), np.r_[states, held_states]).predict(flat(test))


def network(measure, body, three):
    import keras

    keras.utils.set_random_seed(0)
    (x, states), held_out, (test, _) = measured(measure, three) if measure else three
    given = keras.Input(x.shape[1:])
    h = keras.layers.Dropout(0.3)(body(keras, given))
    model = keras.Model(given, keras.layers.Dense(int(states.max()) + 1)(h))
    model.compile("adam", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    stop = keras.callbacks.EarlyStopping(patience=PATIENCE, restore_best_weights=True)
    model.fit(x, states, 32, EPOCHS, 0, [stop], validation_data=held_out)
    return model.predict(test, verbose=0).argmax(axis=1)


def dense(keras, x):
    return keras.layers.Dense(64, "relu")(keras.layers.Dense(128, "relu")(keras.layers.Flatten()(x)))


def convolutional(keras, x):
    h = keras.layers.Permute((2, 1))(x)
    for filters, kernel, stride in ((32, 16, 4), (48, 8, 3), (64, 4, 2)):
        h = keras.layers.Conv1D(filters, kernel, stride, "same")(h)
        h = keras.layers.ReLU()(keras.layers.BatchNormalization(momentum=0.9)(h))
    return keras.layers.GlobalAveragePooling1D()(h)


def graph(keras, h):
    """Two graph convolutions over the chain of sensors, with each one's log spectrum at its node."""
    linked = (np.abs(np.subtract.outer(*[np.arange(h.shape[1])] * 2)) == 1).astype(np.float32)
    linked /= np.maximum(linked.sum(axis=0), 1)
    for units in (64, 32):
        neighbours = keras.ops.einsum("bnf,nm->bmf", h, linked)
        h = keras.layers.Dense(units, "relu")(keras.ops.concatenate([h, neighbours], -1))
    return keras.layers.Flatten()(h)


BASELINES = {
    "PCA novelty": pca_novelty,
    "Wavelet packets + SVM": functools.partial(svm, packet_energies),
    "Frequency response + ANN": functools.partial(network, responses, dense),
    "Raw 1D-CNN": functools.partial(network, None, convolutional),
    "Multifractal + SVM": functools.partial(svm, multifractal),
    "Graph network": functools.partial(network, log_spectra, graph),
}


def main():
    arguments = parser(__doc__, "data").parse_args()
    study, data = Study(arguments.keep, arguments.data), datasets.load(arguments.data)
    three, labels = parts(data), np.array(list(data.training))
    for name, baseline in BASELINES.items():
        found = study.confusion(
            name, lambda run=baseline: Confusion.of(labels[three[2][1]].tolist(), labels[run(three)].tolist())
        )
        show(name, found)


if __name__ == "__main__":
    main()
