"""Each file reader, from opening to the last block in g, beside its library's bare read."""

import contextlib
import functools

import fastavro
import h5py
import hdf5storage
import lvm_read
import numpy as np
import obspy
import pyarrow.csv
import pymseed
import pyuff
from nptdms import ChannelObject, TdmsFile, TdmsWriter
from scipy.io import loadmat, savemat

from kingpost.hw.recordings import Given, open_recording, writer_for
from kingpost.hw.samples import Block
from timing.race import race

RATE_HZ = 200
SHAPES = ((20_000, 3), (3_000_000, 4), (200_000, 64))
BEYOND = {"a.tdms", "4096.mseed"}  # these also get a file too large to be held
SLOW = (".lvm", ".uff", ".aaa")  # their libraries are, so they get a tenth of the large shapes


def avro(path, x):
    """A second in each record, as a gateway writes."""
    blocks = [Block(x[i : i + RATE_HZ].astype("f"), RATE_HZ, i) for i in range(0, len(x), RATE_HZ)]
    with contextlib.closing(writer_for(path)(path, blocks[0], None)) as writer:
        for block in blocks:
            writer.write(block)

    def bare():
        with path.open("rb") as file:
            return [np.frombuffer(record["accel_g"], "<f4") for record in fastavro.reader(file)]

    return {"fastavro": bare}


def csv(path, x):
    names = ["time [s]", *(f"c{c}" for c in range(x.shape[1]))]
    pyarrow.csv.write_csv(pyarrow.table([np.arange(len(x)) / RATE_HZ, *x.round(6).T], names), path)
    return {"pyarrow": lambda: pyarrow.csv.read_csv(path)}


def npy(path, x):
    np.save(path, x)
    return {"np.load": lambda: np.load(path)}


def tdms(path, x):
    with TdmsWriter(path) as writer:
        for part in np.array_split(x, len(x) // 10_000):
            writer.write_segment([ChannelObject("g", f"c{c}", v.copy()) for c, v in enumerate(part.T)])
    return {"npTDMS": lambda: TdmsFile.read(path)}


def lvm(path, x):
    width = x.shape[1]
    lines = ["LabVIEW Measurement", "***End_of_Header***", "", f"Channels\t{width}" + "\t" * (width - 1)]
    lines += ["Delta_X" + f"\t{1 / RATE_HZ}" * width]
    header = "\t\n".join([*lines, "\t".join(["X_Value", *(f"c{c}" for c in range(width)), "Comment"])])
    np.savetxt(
        path, np.column_stack([np.arange(len(x)) / RATE_HZ, x]), "%.6f", "\t", header=header, comments=""
    )
    return {"lvm_read": lambda: lvm_read.read(str(path), False, False)}


def matlab(path, x, compressed=False):
    savemat(path, {"x": x}, do_compression=compressed)
    return {"loadmat": lambda: loadmat(path)}


def matlab_hdf5(path, x):
    hdf5storage.savemat(str(path), {"x": x}, store_python_metadata=False)

    def bare():
        with h5py.File(path) as file:
            return file["x"][:]

    return {"h5py": bare}


def uff(path, x):
    common = {"func_type": 1, "rsp_dir": 3, "ref_node": 1, "ref_dir": 1, "abscissa_spacing": 1, "binary": 0}
    common |= {"abscissa_spec_data_type": 17, "ordinate_spec_data_type": 12, "orddenom_spec_data_type": 0}
    times_s = np.arange(len(x)) / RATE_HZ
    sets = [pyuff.prepare_58(rsp_node=c + 1, data=v, x=times_s, **common) for c, v in enumerate(x.T)]
    pyuff.UFF(str(path)).write_sets(sets, "overwrite")
    return {"pyuff": lambda: pyuff.UFF(str(path)).read_sets()}


def mseed(path, x, record_bytes):
    headers = ({"station": f"S{c}", "channel": "HNZ", "sampling_rate": RATE_HZ} for c in range(x.shape[1]))
    traces = [obspy.Trace(np.int32(1e5 * v), header) for v, header in zip(x.T, headers, strict=True)]
    obspy.Stream(traces).write(path, "MSEED", reclen=record_bytes)
    return {
        "pymseed": lambda: pymseed.MS3TraceList(path, unpack_data=True),
        "ObsPy": lambda: obspy.read(path),
    }


def aaa(path, x):
    np.savetxt(path, x.ravel(), "%.6e", header=f"a record\n{x.size}\n{1 / RATE_HZ}", comments="")
    return {"np.loadtxt": lambda: np.loadtxt(path, skiprows=3)}


FILES = {
    "a.avro": avro,
    "a.csv": csv,
    "a.npy": npy,
    "a.tdms": tdms,
    "a.lvm": lvm,
    "v6.mat": matlab,
    "v7.mat": functools.partial(matlab, compressed=True),
    "v7.3.mat": matlab_hdf5,
    "a.uff": uff,
    "512.mseed": functools.partial(mseed, record_bytes=512),
    "4096.mseed": functools.partial(mseed, record_bytes=4096),
    "a.aaa": aaa,
}


def read(path):
    path.touch()  # so that nothing held from the last turn is used
    given = Given(RATE_HZ, counts_per_g=(1e5,)) if path.suffix == ".mseed" else Given(RATE_HZ, "g")
    return sum(len(block.accel_g) for block in open_recording(path, given).blocks())


def run(scratch):
    for name, write in FILES.items():
        for rows, width in SHAPES + ((9_000_000, 4),) * (name in BEYOND):
            path = scratch / name
            size = rows // 10 if path.suffix in SLOW and (rows, width) != SHAPES[0] else rows
            peers = write(path, np.random.default_rng(0).normal(0, 0.1, (size, width)))
            case = f"{name} ({size}, {width}), {path.stat().st_size / 1e6:.1f} MB"
            race(case, functools.partial(read, path), peers, 1 / 1.3)
            path.unlink()
