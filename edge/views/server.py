"""The live page. It only reads the state folder, and runs in a process of its own."""

import dataclasses
import json
import socket
import threading
import time
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from kingpost.edge.state import clock, visit
from kingpost.edge.views import reports, sentences
from kingpost.edge.views.page import Page, html
from kingpost.hw.errors import InputError
from kingpost.hw.links.key import is_loopback

_PERIODS = {"1": "Day", "7": "Week", "31": "Month", "366": "Year"}
_USUAL, _KEPT_S = "7", 60.0
_SCRIPT = Path(__file__).with_name("templates") / "live.js"


class Live:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._drawing = threading.Lock()  # one at a time, so that visitors cannot starve the gateway
        self._drawn: dict[str, tuple[str, float, str, Page]] = {}

    def now(self) -> dict[str, str]:
        now = visit.current_status(self._folder)
        return {
            "state": now.state,
            "sentence": sentences.present(sentences.Headline.of_status(now)),
            "detail": now.detail,
            "stale": "" if now.running else "The monitor has stopped reporting.",
            "key": f"{now.event_id} {now.baseline_id} {now.state}",  # for redrawing
        }

    def page(self, days: str) -> str:
        with self._drawing:
            key, drawn = self.now()["key"], self._drawn.get(days)
            if not drawn or drawn[0] != key or time.monotonic() - drawn[1] > _KEPT_S:
                page = reports.of_gateway(self._folder, time.time() - 86400 * int(days))
                drawn = self._drawn[days] = key, time.monotonic(), clock.in_utc(time.time()), page
        now = self.now()
        page = dataclasses.replace(
            drawn[3], state=now["state"], sentence=now["sentence"], detail=now["detail"]
        )
        return html(page, made=drawn[2], periods=_PERIODS, chosen=days, stale=now["stale"], key=key)


def server(folder: Path, host: str, port: int) -> ThreadingHTTPServer:
    live = Live(folder)

    class Handler(BaseHTTPRequestHandler):
        timeout = 30

        def do_GET(self) -> None:
            url = urlsplit(self.path)
            days = parse_qs(url.query).get("days", [_USUAL])[0]
            try:
                if is_loopback(host) and not is_loopback(
                    urlsplit(f"//{self.headers['Host']}").hostname or ""
                ):
                    self._answer("Open it as localhost.", "text/plain", HTTPStatus.FORBIDDEN)  # DNS rebinding
                elif url.path == "/" and days in _PERIODS:
                    self._answer(live.page(days), "text/html")
                elif url.path == "/now.json":
                    self._answer(json.dumps(live.now()), "application/json")
                elif url.path == "/live.js":
                    self._answer(_SCRIPT.read_text(), "text/javascript")
                else:
                    self._answer("There is no such page.", "text/plain", HTTPStatus.NOT_FOUND)
            except InputError as error:
                self._answer(f"NOT LIVE. {error}", "text/plain", HTTPStatus.SERVICE_UNAVAILABLE)
            except ConnectionError:
                return

        def log_message(self, format: str, *args: object) -> None:
            """A page that polls would fill the log."""

        def _answer(self, text: str, kind: str, code: HTTPStatus = HTTPStatus.OK) -> None:
            data = text.encode(errors="replace")
            self.send_response(code)
            self.send_header("Content-Type", f"{kind}; charset=utf-8")
            self.send_header("Content-Length", str(len(data)))
            self.send_header("Cache-Control", "no-store")
            self.send_header("X-Content-Type-Options", "nosniff")
            self.end_headers()
            self.wfile.write(data)

    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

    try:
        return Server((host, port), Handler)
    except (OSError, OverflowError) as error:
        raise InputError(f"cannot listen on {host}:{port} ({getattr(error, 'strerror', error)})") from error
