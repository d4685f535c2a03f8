"""Tasks on NI's gRPC Device Server."""

import hashlib
import socket
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import grpc
import nidaqmx

from kingpost.hw.errors import NI_KEY, InputError
from kingpost.hw.links import key

_PROMPT_S, _SLOW_S = 2.0, 10.0
_SLOW_CALLS = ("CreateAIVoltageChan", "CfgSampClkTiming", "GetTimingAttributeDouble", "StartTask")


class _Deadlines(grpc.UnaryUnaryClientInterceptor):  # type: ignore[misc]
    """`nidaqmx` sets none, so a link that went silent would hold its caller for ever."""

    def intercept_unary_unary(self, call: Callable[..., Any], details: Any, request: Any) -> Any:
        slow = details.method.endswith(_SLOW_CALLS)  # these wait for the hardware
        return call(details._replace(timeout=_SLOW_S if slow else _PROMPT_S), request)


class Server:
    """A task outlives a lost link and keeps the device. So ours has a fixed name, by which it is ended."""

    def __init__(self, place: str, key_file: Path | None, device: str) -> None:
        key.endpoint(place, key_file, NI_KEY)
        if key_file:
            key.context(key_file, server=False)  # names the fault in a bad file
        self._place, self._device, self._pem = place, device, key_file.read_bytes() if key_file else None
        user = f"{socket.gethostname()} {place} {device.lower()}"
        self._task_name = f"kingpost-{hashlib.sha256(user.encode()).hexdigest()[:12]}"
        self._channel: grpc.Channel | None = None
        self._claim: socket.socket | None = None

    def new_task(self) -> nidaqmx.Task:
        self._claim_name()
        channel = grpc.intercept_channel(self._connect(), _Deadlines())
        options = nidaqmx.GrpcSessionOptions(channel, self._task_name)
        nidaqmx.Task(self._task_name, grpc_options=options).close()  # the old one, if it is still there
        return nidaqmx.Task(self._task_name, grpc_options=options)

    def disconnect(self) -> None:
        if self._channel is not None:
            self._channel.close()
        self._channel = None

    def close(self) -> None:
        self.disconnect()
        if self._claim is not None:
            self._claim.close()
        self._claim = None

    def _claim_name(self) -> None:
        """Or a second kingpost on this machine would end the first one's task."""
        if self._claim is None and sys.platform == "linux":
            claim = socket.socket(socket.AF_UNIX)
            try:
                claim.bind(f"\0{self._task_name}")
            except OSError as error:
                claim.close()
                raise InputError(f"{self._device} is in use by another kingpost on this machine") from error
            self._claim = claim

    def _connect(self) -> grpc.Channel:
        """A new channel each time, since an old one waits ever longer between attempts."""
        options: list[tuple[str, Any]] = [
            ("grpc.use_local_subchannel_pool", 1),
            ("grpc.enable_http_proxy", 0),
        ]
        if pem := self._pem:
            options.append(("grpc.ssl_target_name_override", key.NAME))
            self._channel = grpc.secure_channel(
                self._place, grpc.ssl_channel_credentials(pem, pem, pem), options
            )
        else:
            self._channel = grpc.insecure_channel(self._place, options)
        return self._channel
