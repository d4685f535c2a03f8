"""Reports and the live page, in a real browser."""

import base64
import contextlib
import shutil
import signal
import time
import urllib.error
import urllib.request
from pathlib import Path

import numpy as np
import pytest
from command import background, kingpost, refusal, require
from playwright.sync_api import expect, sync_playwright

from kingpost.edge.model import bundle
from kingpost.edge.state.clock import Stamp
from kingpost.edge.state.store import Row, Store
from kingpost.edge.views import sentences
from kingpost.edge.views.period import period
from kingpost.hw.recordings import open_recording

WIDTHS = (360, 1280)
MARKUP = "<img src=x onerror=alert(1)>$a^$"
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    require(program := shutil.which("chromium"), "Chromium")
    quiet = [
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-quic",
        "--disable-sync",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=quiet)


@contextlib.contextmanager
def opened(browser, url, width=WIDTHS[0]):
    """It must fit the screen, draw every picture, run no user's markup, and ask nobody else."""
    page, surprises = browser.new_page(viewport={"width": width, "height": 800}), []
    page.on("dialog", lambda dialog: (surprises.append(dialog.message), dialog.dismiss()))
    page.on("pageerror", surprises.append)
    page.on("request", lambda asked: asked.url.startswith((url, "data:")) or surprises.append(asked.url))
    page.goto(url)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate("[...document.images].every(image => image.naturalWidth && image.alt)")
    yield page
    page.close()
    assert surprises == []


def read(browser, tmp_path, *arguments):
    """The opening sentence, all the text, and the text within the pictures."""
    kingpost("report", *arguments, "-o", tmp_path / "report.html")
    for width in WIDTHS:
        with opened(browser, (tmp_path / "report.html").as_uri(), width) as page:
            sources = page.evaluate("[...document.images].map(image => image.src.split(',')[1])")
            found = (
                page.inner_text("h1"),
                page.inner_text("body"),
                b"".join(map(base64.b64decode, sources)).decode(),
            )
            assert page.pdf().count(b"/Type /Page\n") in range(1, 5)
    return found


@pytest.fixture(scope="module")
def marked(truss, made_once):
    """Recordings whose last channel is named in markup, and their model."""

    def marked(folder):
        for name in ("healthy", "corroded"):
            samples = open_recording(truss / f"{name}.avro").to_array()
            table = np.column_stack([np.arange(len(samples)) / 200, samples])
            np.savetxt(
                folder / f"{name}.csv",
                table,
                "%.6f",
                ",",
                header=f"t [s],=1+1 [g],橋 [g],{MARKUP} [g]",
                comments="",
            )
        kingpost("train", folder / "healthy.csv", "-o", folder / "model.kpm", "--positions", "1,2,4")

    return made_once(marked)


def test_a_recording_names_its_dead_channel(browser, tmp_path, rng):
    np.save(tmp_path / "a.npy", rng.normal(size=(30_000, 3)) * [1, 0, 1])
    sentence, text, _ = read(browser, tmp_path, tmp_path / "a.npy", "--rate", 100, "--unit", "mg")
    assert "5 min of vibration. Check the sensor or cable of ch1 " in sentence
    assert text.count("no fault found") == 2


def test_a_recording_of_three_samples(browser, tmp_path, data):
    assert "too short" in read(browser, tmp_path, data / "formats/lvm/multi_time_column.lvm")[0]


@pytest.mark.parametrize("files", [["healthy.csv"], ["model.kpm"], ["model.kpm", "corroded.csv"]])
def test_names_stay_text(browser, tmp_path, marked, files):
    _, text, drawn = read(browser, tmp_path, *(marked / name for name in files))
    assert MARKUP in text or "alert(1)&gt;$a^$" in drawn
    assert "<img" not in drawn


def test_a_models_sheet_holds_what_training_promised(browser, tmp_path, truss):
    text = " ".join(read(browser, tmp_path, truss / "model.kpm")[1].split())
    for line in (truss / "summary.txt").read_text().splitlines()[:-1]:
        assert " ".join(line.split()) in text


def test_an_older_model_says_what_it_lacks(browser, tmp_path):
    assert "train it again" in read(browser, tmp_path, Path(__file__).parent / "released/bundle-1.kpm")[1]


def test_scored_recordings(browser, tmp_path, truss):
    assert (
        "as it did when it was healthy"
        in read(browser, tmp_path, truss / "model.kpm", truss / "healthy.avro")[0]
    )
    files = (truss / name for name in ("model.kpm", "healthy.avro", "corroded.avro"))
    sentence, _, drawn = read(browser, tmp_path, *files)
    assert sentence.startswith("Have the structure inspected")
    assert "min into the recordings" in sentence
    assert all(label in drawn for label in ("threshold", "latest windows", "Higuchi", "Asymmetry"))


def test_the_headline_owns_up_to_dead_sensors_and_to_a_short_record(browser, tmp_path, truss):
    np.save(tmp_path / "a.npy", open_recording(truss / "healthy.avro").to_array()[:12_000] * [1, 0, 1])
    sentence = read(browser, tmp_path, truss / "model.kpm", tmp_path / "a.npy", "--rate", 200, "--unit", "g")[
        0
    ]
    assert sentence.startswith("This is too short")
    assert "Some sensors are faulty" in sentence


def test_a_gateways_alarm_and_its_period_after_a_reset(browser, tmp_path, bridge):
    with bridge.up():
        bridge.judged(windows=3)
        bridge.flag()
        kingpost("reset", "--state", bridge.state, "--name", "=cmd()", "--reason", MARKUP)
    sentence, text, drawn = read(browser, tmp_path, "--state", bridge.state, "--alarm")
    assert sentence.startswith("Have the structure inspected")
    assert MARKUP in text
    assert "latest windows" in drawn
    sentence = read(browser, tmp_path, "--state", bridge.state)[0]
    assert "not being watched" in sentence
    assert "has been cleared" in sentence
    assert "No verdict" in read(browser, tmp_path, "--state", bridge.state, "--until", "2020-01-01")[1]
    assert "keeps evidence of 1" in refusal(
        "report", "--state", bridge.state, "--alarm", 7, "-o", tmp_path / "r.html"
    )


def test_time_with_no_record_does_not_count_as_watched(truss):
    manifest = bundle.load(truss / "model.kpm").manifest
    times_s = [*range(30, 3001, 30), *range(9030, 12_001, 30)]
    rows = [Row("m", "normal", "", 0, None, None, b"", b"", stamp=Stamp(time_s, "", 0)) for time_s in times_s]
    found = period(rows, manifest, "m", dated=True)
    assert found.shares("normal").round(6).tolist() == [1] * 75 + [0] * 150 + [1] * 75
    assert sentences.of_period(found, sentences.Headline("normal")).endswith(
        "not watched for 50% of this period."
    )


def test_a_thinned_period_is_still_whole_and_shows_a_brief_flag(truss, tmp_path):
    store, manifest = Store(tmp_path), bundle.load(truss / "model.kpm").manifest
    with store.writing():
        store.add_windows(
            [
                Row(
                    "m",
                    "damage" if i == 5003 else "normal",
                    "",
                    0,
                    None,
                    None,
                    b"",
                    b"",
                    None,
                    i == 5003,
                    Stamp(30 * i, "", 0),
                )
                for i in range(20_000)
            ]
        )
    found = period(store.windows(about=1000), manifest, "m", dated=True)
    assert (found.windows, found.flagged.stamp.time_s) == (20_000, 30 * 5003)
    assert len(found.time_s) < 1000
    assert found.share("normal", "damage") == pytest.approx(1)


def test_a_slip_in_the_output_costs_no_recording(truss):
    assert ".html" in refusal("report", truss / "model.kpm", "-o", truss / "healthy.avro")


@contextlib.contextmanager
def serving(state):
    with background("serve", "--state", state, "--port", 0) as process:
        url = process.stdout.readline().split()[-1]
        assert url.startswith("http://127.0.0.1:")
        yield process, url


def test_the_live_page_follows_the_gateway_and_is_unmistakable_when_stale(browser, bridge):
    with bridge.up() as running, serving(bridge.state) as (server, url):
        bridge.judged(windows=3)
        with opened(browser, url) as page:
            banner = page.locator("#stale")
            bridge.flag()
            expect(page.locator("h1")).to_contain_text("Have the structure inspected")
            expect(page.locator("main")).to_contain_text("mode ")  # drawn anew, with the event
            expect(banner).to_be_hidden()
            server.send_signal(signal.SIGSTOP)
            try:
                expect(banner).to_contain_text("No answer from the gateway")
                expect(banner).to_be_visible()
            finally:
                server.send_signal(signal.SIGCONT)
            expect(banner).to_be_hidden()
            running.process.kill()
            expect(banner).to_contain_text("stopped reporting")
            expect(banner).to_be_visible()
            expect(page.locator("h1")).to_contain_text("Have the structure inspected")


def test_it_only_reads_and_only_for_its_own_host(browser, bridge):
    with bridge.up(model=False) as running:
        bridge.send()
        running.take(1)
    before = {path: path.stat().st_mtime_ns for path in bridge.state.rglob("*") if path.is_file()}
    time.sleep(0.01)
    with serving(bridge.state) as (_, url):
        with opened(browser, url, WIDTHS[1]) as page:
            expect(page.locator("#stale")).to_be_visible()
        for request, code in (
            (urllib.request.Request(url, b"x"), 501),
            (urllib.request.Request(f"{url}store.sqlite"), 404),
            (urllib.request.Request(f"{url}?days=99999"), 404),
            (urllib.request.Request(url, headers={"Host": "elsewhere.invalid"}), 403),
        ):
            with pytest.raises(urllib.error.HTTPError, match=str(code)):
                urllib.request.urlopen(request)
    assert {path: path.stat().st_mtime_ns for path in before} == before
