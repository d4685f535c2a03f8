"""Who may listen to `forward`, and where it runs."""

import contextlib
import socket
import ssl
import stat
import sys
from pathlib import Path

import pytest
from command import background, eventually, kingpost, refusal
from daq import Daq
from devices import Bridge, circle_v, free_port, gather, ni_options, null_modem

from kingpost.hw.errors import InputError
from kingpost.hw.links import key
from kingpost.hw.links.hub import MOST_LISTENERS
from kingpost.hw.sources.address import Address, make_source

# What Windows lacks. Libraries that choose their own way by platform are loaded first.
WITHOUT_POSIX = """
import sys, serial, subprocess, zoneinfo, grpc, nidaqmx._grpc_interpreter
sys.modules.update(dict.fromkeys(["fcntl", "termios", "tty", "pty", "grp", "pwd", "resource"]))
sys.platform = "win32"
from kingpost.cli.main import main
sys.exit(main(sys.argv[1:]))
"""


@pytest.fixture
def sensor(tmp_path):
    with contextlib.closing(Bridge("witmotion", tmp_path)) as bridge:
        bridge.plug()
        yield ("--source", bridge.address.name, "--rate", 200)


def listening(port):
    with socket.socket() as probe:
        return not probe.connect_ex(("127.0.0.1", port))


def test_only_a_holder_of_the_key_gets_samples(sensor, tmp_path):
    for name in "ab":
        kingpost("key", "-o", tmp_path / name)
    assert stat.S_IMODE((tmp_path / "a").stat().st_mode) == 0o600
    assert "exists" in refusal("key", "-o", tmp_path / "a")
    port = free_port()
    name = f"tcp:127.0.0.1:{port}"
    with background("forward", *sensor, "--listen", port, "--key", tmp_path / "a"):
        eventually(lambda: listening(port))
        with pytest.raises(InputError, match="did not prove"):
            make_source(Address(name, key=tmp_path / "b")).open()
        anonymous = ssl.create_default_context(cafile=tmp_path / "a")
        with (
            anonymous.wrap_socket(
                socket.create_connection(("127.0.0.1", port)), server_hostname=key.NAME
            ) as peer,
            pytest.raises(OSError, match=r"(?i)certificate required|reset"),
        ):
            peer.recv(1)
        with (
            contextlib.closing(make_source(Address(name))) as plain,
            contextlib.closing(make_source(Address(name, key=tmp_path / "a"))) as holder,
        ):
            plain.open()
            holder.open()
            assert gather(holder, 1)
            assert plain.read() == []


def test_idle_connections_do_not_lock_the_gateway_out(sensor, tmp_path):
    key.create(tmp_path / "a")
    address = Address(f"tcp:127.0.0.1:{(port := free_port())}", key=tmp_path / "a")
    with (
        background("forward", *sensor, "--listen", port, "--key", address.key),
        contextlib.ExitStack() as idle,
    ):
        eventually(lambda: listening(port))
        for _ in range(2 * MOST_LISTENERS):
            idle.enter_context(socket.create_connection(("127.0.0.1", port)))
        with contextlib.closing(make_source(address)) as source:
            source.open()
            assert gather(source, 0.1)


def test_a_wrong_rate_is_forwarded_as_a_fault(sensor):
    with (
        background("forward", *sensor, "--rate", 100, "--listen", port := free_port()),
        contextlib.closing(make_source(Address(f"tcp:127.0.0.1:{port}"))) as source,
    ):
        eventually(lambda: listening(port))
        source.open()
        assert "wrong or unsteady" in gather(source, 0.1)[0].rate_fault


def test_with_no_host_it_listens_on_the_loopback_alone(sensor):
    port = free_port()
    with background("forward", *sensor, "--listen", port):
        eventually(lambda: listening(port))
        table = Path("/proc/net/tcp").read_text().splitlines()
        bound = [row.split()[1] for row in table if f":{port:04X} 00000000:0000 0A" in row]
    assert bound == [f"0100007F:{port:04X}"]


@pytest.mark.parametrize("place", ["0.0.0.0:7411", "[::]:7411", "daq.invalid:7411"])
def test_beyond_the_loopback_a_key_is_needed(place):
    with pytest.raises(InputError, match="give --key"):
        key.endpoint(place, None)


def test_a_file_that_is_no_key_and_a_line_too_slow_are_named(sensor, tmp_path):
    (tmp_path / "notes").write_text("secret")
    assert "is not a key" in refusal("forward", *sensor, "--listen", free_port(), "--key", tmp_path / "notes")
    with null_modem(tmp_path / "a", tmp_path / "b"):
        assert "--baud is 9600" in refusal("forward", *sensor, "--port", tmp_path / "a", "--baud", 9600)


def test_the_way_from_the_daq_imports_nothing_that_windows_lacks():
    port = free_port()
    with contextlib.closing(Daq(circle_v)) as daq:
        given = ("forward", *ni_options(daq), "--rate", 200, "--listen", port)
        with (
            background("-c", WITHOUT_POSIX, *given, program=sys.executable) as process,
            contextlib.closing(make_source(Address(f"tcp:127.0.0.1:{port}"))) as source,
        ):
            eventually(lambda: process.poll() is not None or listening(port))
            source.open()
            assert gather(source, 0.5)[0].accel_g[0, 2] == pytest.approx(1, abs=0.002)
