"""A gateway with a site file, and a wire to send it samples on."""

import contextlib
import json
import os

from command import eventually, kingpost, objects, running_as

from kingpost import read
from kingpost.edge.state import status
from kingpost.hw.links.pseudo_terminal import PseudoTerminal
from kingpost.hw.wire.frame import Frame, encode

WINDOW = 6000  # of the truss's model


class Site:
    def __init__(self, folder, truss):
        self.folder, self.truss, self.state = folder, truss, folder / "state"
        self.file, self.port = folder / "site.toml", folder / "port"
        self.wire, self.running = PseudoTerminal(self.port), None
        self._sent = dict.fromkeys(("healthy", "corroded"), 0)
        self._index = 0

    def configure(self, tables="", model=True):
        keys = {"name": "truss", "source": f"serial:{self.port}", "state": str(self.state)}
        keys |= {"model": str(self.truss / "model.kpm")} if model else {}
        self.file.write_text(
            "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items()) + tables
        )

    @contextlib.contextmanager
    def up(self, tables="", model=True, env=None, **options):
        self.configure(tables, model)
        self.wire.plug()
        with (
            contextlib.closing(self.wire),
            running_as("--config", self.file, env=os.environ | (env or {}), **options) as self.running,
        ):
            eventually(lambda: self.running.process.poll() is not None or self._opened())
            self.wire.wait_for_reader()
            yield self.running

    def send(self, name="healthy", windows=1):
        """The next windows of a recording, which begins again at its end."""
        samples = read(self.truss / f"{name}.avro").to_array()
        for _ in range(windows * WINDOW // 200):
            first = self._sent[name] % len(samples)
            self.wire.write(encode(Frame(samples[first : first + 200], 200, self._index, 1, replayed=True)))
            self._sent[name], self._index = self._sent[name] + 200, self._index + 200

    def judged(self, name="healthy", windows=1):
        self.send(name, windows)
        return [self.running.until(lambda verdict: verdict["score"] is not None) for _ in range(windows)]

    def flag(self):
        assert self.judged("corroded", 9)[-1]["state"] == "damage"

    def do(self, command, *options):
        return kingpost(command, "--state", self.state, "--name", "tester", "--reason", "a test", *options)

    def status(self):
        return objects("status", "--state", self.state)[0]

    def until(self, condition):
        return eventually(lambda: condition(now := status.read(self.state)) and now)

    def events(self, *options):
        return objects("events", "--state", self.state, *options)

    def kinds(self, *options):
        return [event["kind"] for event in self.events(*options)]

    def _opened(self):
        with contextlib.suppress(OSError):
            links = os.scandir(f"/proc/{self.running.process.pid}/fd")
            return any(os.path.realpath(link) == os.path.realpath(self.port) for link in links)
