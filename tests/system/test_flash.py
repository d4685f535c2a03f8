"""One gateway's life on a real systemd. Each test goes on from the one before."""

import json
import re
import shutil
import subprocess

import numpy as np
import pytest
from command import attempt, eventually, kingpost, objects, refusal
from machine import HOST, ROOT, Machine, call

from kingpost import read

SITE = 'name = "truss"\nsource = "serial:/run/sensor/port"\n[metrics]\n'


@pytest.fixture(scope="module")
def pi(tmp_path_factory):
    machine = Machine(tmp_path_factory.mktemp("pi"))
    (machine.folder / "site.toml").write_text(SITE)
    machine.boot()
    yield machine
    machine.cut_power()
    shutil.rmtree(machine.root)


def flash(pi, *arguments, **options):
    return call(*pi.make("flash", *arguments, **options))


def failure(pi, *arguments, **options):
    program, *rest = pi.make(*arguments, **options)
    done = attempt(*rest, program=program)
    assert done.returncode, done.stdout
    return done.stderr


def changed(folder, path, old, new):
    """A checkout with one change."""
    shutil.copytree(
        ROOT, folder / "checkout", symlinks=True, ignore=shutil.ignore_patterns(".*", "build", "__pycache__")
    )
    text = (ROOT / path).read_text()
    assert old in text
    (folder / "checkout" / path).write_text(text.replace(old, new))
    return folder / "checkout"


def watching(pi):
    return pi.until(lambda now: now["score"] is not None)


def test_a_dry_run_changes_nothing(pi):
    assert "give CONFIG" in failure(pi, "flash")
    assert "Dry run" in flash(pi, f"CONFIG={pi.folder}/site.toml", "DRY_RUN=1")
    assert not (pi.root / "opt/kingpost").exists()


def test_a_list_of_hosts_stops_at_the_first_failure(pi):
    said = failure(pi, "flash", f"HOST=unreachable {HOST}")
    assert "unreachable: no ssh connection" in said
    assert f"Not touched: {HOST}" in said


def test_the_first_flash_needs_no_sensor_no_model_and_no_network(pi):
    assert "is running; unknown: no data" in flash(pi, f"CONFIG={pi.folder}/site.toml")
    assert (pi.unit("ActiveState"), pi.unit("User"), pi.unit("UnitFileState")) == (
        "active",
        "kingpost",
        "enabled",
    )
    assert "no earlier release" in failure(pi, "rollback")


def test_flashing_again_does_not_even_restart_it(pi):
    before = pi.unit("InvocationID")
    assert "already runs" in flash(pi)
    assert pi.unit("InvocationID") == before


def test_the_units_are_valid_and_the_service_is_hardened(pi):
    pi.run("systemd-analyze verify --recursive-errors=no kingpost.service kingpost-trial.service")
    exposure = re.search(r"level for kingpost.service: ([\d.]+)", pi.run("systemd-analyze security kingpost"))
    print("exposure", exposure[1])
    assert float(exposure[1]) <= 2.5
    assert pi.attempt("sudo -u pi cat /etc/kingpost/site.toml").returncode
    assert pi.run("sudo -u pi kingpost status").startswith("unknown")
    assert "sudo" in pi.attempt("sudo -u pi kingpost events").stderr


def test_commissioning(pi, truss):
    pull = ("pull", HOST, "--ssh", pi.ssh, "-o", pi.folder / "baseline")
    assert "no baseline yet" in refusal(*pull)
    pi.replay(truss / "baseline.avro", speed=150, loop=False)
    pi.until(lambda now: now["state"] == "learning")
    pi.until(lambda now: "no data" in now["reason"])
    kingpost(*pull)
    recordings = sorted((pi.folder / "baseline").glob("*.avro"))
    assert sum(objects("inspect", path)[0]["samples"] for path in recordings) == 180_000
    kingpost("train", *recordings, "-o", pi.folder / "model.kpm")
    pi.replay(truss / "healthy.avro")
    flash(pi, f"MODEL={pi.folder}/model.kpm")
    assert watching(pi)["state"] == "normal"


def test_damage_reaches_the_journal_and_its_evidence_the_workstation(pi, truss):
    compiled = pi.run("find /var/cache/kingpost -name '*.nbc' | wc -l")
    pi.replay(truss / "corroded.avro")
    pi.until(lambda now: now["state"] == "damage")
    assert pi.run("find /var/cache/kingpost -name '*.nbc' | wc -l") == compiled != "0"
    pi.replay(truss / "healthy.avro")
    pi.run("kingpost test-alarm --name tester --seconds 2")
    critical = pi.run("journalctl --unit kingpost --priority crit --output cat")
    assert [line.split()[0] for line in critical.splitlines()] == ["damage", "test"]
    kingpost("pull", HOST, "alarms", "--ssh", pi.ssh, "-o", pi.folder / "alarms")
    folder = pi.folder / "alarms" / "0001"
    found = objects("score", folder / "model.kpm", *sorted(folder.glob("*.avro")))
    assert found[-1]["state"] == "damage"


def test_an_upgrade_and_a_rollback_keep_the_flag_the_model_and_the_site_file(pi, tmp_path):
    before = watching(pi)
    flash(pi, checkout=changed(tmp_path, "pyproject.toml", 'version = "0.', 'version = "9.'))
    after = watching(pi)
    assert after["release"].startswith("9.")
    assert (after["state"], after["name"], after["baseline_id"]) == ("damage", "truss", before["baseline_id"])
    call(*pi.make("rollback"))
    after = watching(pi)
    assert (after["state"], after["release"]) == ("damage", before["release"])


def test_another_baseline_cannot_clear_the_flag_unasked(pi):
    assert "a damage flag is up" in failure(pi, "flash", f"MODEL={ROOT}/tests/released/bundle-1.kpm")


def test_a_release_that_cannot_load_is_never_switched_to(pi, tmp_path):
    before = pi.unit("InvocationID")
    checkout = changed(tmp_path, "edge/service/gateway.py", "import time\n", "import tiem\n")
    assert "fails its self-test" in failure(pi, "flash", checkout=checkout)
    assert pi.unit("InvocationID") == before


def test_a_release_that_crashes_on_its_first_window_is_rolled_back(pi, tmp_path):
    before = watching(pi)
    checkout = changed(tmp_path, "edge/service/watcher.py", "self._keep(verdict.samples)", "self._kep()")
    said = failure(pi, "flash", checkout=checkout)
    assert "_kep" in said
    assert f"Rolled back to {before['release']}" in said
    after = watching(pi)
    assert (after["state"], after["release"]) == ("damage", before["release"])


def test_a_broken_model_is_refused_and_a_wrong_one_is_rolled_back(pi, truss, tmp_path):
    pi.run("kingpost reset --name tester --reason inspected")
    before = watching(pi)
    (tmp_path / "torn.kpm").write_bytes((pi.folder / "model.kpm").read_bytes()[:5000])
    assert "is damaged" in failure(pi, "flash", f"MODEL={tmp_path}/torn.kpm")
    np.save(tmp_path / "two.npy", read(truss / "healthy.avro").to_array()[:8000, :2])
    kingpost(
        "train",
        tmp_path / "two.npy",
        "-o",
        tmp_path / "other.kpm",
        "--window",
        2,
        "--rate",
        200,
        "--unit",
        "g",
    )
    said = failure(pi, "flash", f"MODEL={tmp_path}/other.kpm")
    assert "it is blind" in said
    assert "Rolled back" in said
    after = watching(pi)
    assert (after["state"], after["baseline_id"]) == ("normal", before["baseline_id"])


def test_a_site_file_that_loses_an_output_is_rolled_back(pi, tmp_path):
    (tmp_path / "site.toml").write_text(SITE + '[mqtt]\nbroker = "mqtt://127.0.0.1"\n')
    assert "mqtt: cannot reach the broker" in failure(pi, "flash", f"CONFIG={tmp_path}/site.toml")
    assert watching(pi)["faults"] == {}


@pytest.mark.parametrize("step", ["Sending", "Unpacking", "Self-test", "Switching", "the switch"])
def test_a_power_cut_at_each_step_leaves_a_working_gateway(pi, tmp_path, step):
    before = watching(pi)["release"]
    (tmp_path / "site.toml").write_text(f"# {step}\n{SITE}")
    checkout = changed(tmp_path, "README.md", "kingpost", "Kingpost") if step == "Unpacking" else ROOT
    command, link = (
        pi.make("flash", f"CONFIG={tmp_path}/site.toml", checkout=checkout),
        pi.root / "opt/kingpost/current",
    )
    current = link.readlink()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as flashing:
        if step == "the switch":
            eventually(lambda: link.readlink() != current)
        else:
            next(line for line in flashing.stdout if line.startswith(step))
        pi.cut_power()
    assert flashing.returncode
    pi.boot()
    eventually(lambda: not (pi.root / "opt/kingpost/trial.json").exists())
    after = watching(pi)
    assert after["state"] == "normal"
    assert after["release"] == before or step == "Switching"  # there, the trial may run after the boot


def test_a_dropped_connection_does_not_stop_the_trial_and_nothing_piles_up(pi, tmp_path):
    before = watching(pi)["release"]
    (tmp_path / "site.toml").write_text(f"# again\n{SITE}")
    with subprocess.Popen(pi.make("flash", f"CONFIG={tmp_path}/site.toml")) as flashing:
        eventually((pi.root / "opt/kingpost/trial.json").exists)
        pi.attempt("kill $(grep -l '^sshd: p[i]\\|^sshd-session: p[i]' /proc/*/cmdline | cut -d/ -f3)")
    assert flashing.returncode
    eventually(lambda: not (pi.root / "opt/kingpost/trial.json").exists())
    assert watching(pi)["release"] != before
    eventually(lambda: len(list((pi.root / "opt/kingpost/releases").iterdir())) == 2)
    assert len(list((pi.root / "opt/kingpost/code").iterdir())) == 2


def test_the_watchdog_restarts_a_hung_process(pi):
    before = pi.unit("MainPID")
    pi.run(f"kill -STOP {before}")
    assert "has not reported" in pi.until(lambda now: now["state"] == "unknown")["reason"]
    watching(pi)
    assert pi.unit("MainPID") != before
    assert "Watchdog timeout" in pi.run("journalctl --unit kingpost")


def test_a_torn_kernel_cache_leaves_it_monitoring(pi):
    pi.run(
        """systemctl stop kingpost
        find /var/cache/kingpost -name 'fractal*.nbi' -exec truncate --size 0 {} +
        find /var/cache/kingpost -name 'modes*.nbc' -exec truncate --size 300 {} +
        systemctl start kingpost"""
    )
    assert watching(pi)["state"] == "normal"


def test_flashing_mends_code_that_the_card_has_damaged(pi):
    pi.run(
        """cd /opt/kingpost
        for file in code/*/serial/__init__.py current/release.json; do rm $file; echo junk > $file; done"""
    )
    assert "Unpacking the libraries" in flash(pi)
    assert watching(pi)["state"] == "normal"


def test_a_flag_shows_after_a_boot_before_the_gateway_runs(pi, truss):
    pi.replay(truss / "corroded.avro")
    pi.until(lambda now: now["state"] == "damage")
    pi.run("systemctl disable kingpost")
    pi.cut_power()
    pi.boot()
    assert (pi.status()["state"], pi.status()["running"]) == ("damage", False)
    assert "is running; damage" in flash(pi)
    kinds = [event["kind"] for event in pi.events()]
    assert kinds.count("damage") >= 2 > kinds.count("reset") == 1
    assert json.loads(pi.run("kingpost check --seconds 3 --json"))
