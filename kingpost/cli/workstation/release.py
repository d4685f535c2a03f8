"""`flash`, `rollback` and `pull`."""

from pathlib import Path
from typing import TYPE_CHECKING

from kingpost.cli.options import Arguments, Commands, command
from kingpost.hw.errors import InputError

if TYPE_CHECKING:
    from kingpost.convert.release.remote import Remote


def register(commands: Commands) -> None:
    flash = command(
        commands, "flash", _flash, "install this checkout on gateways over ssh, as `make flash` does"
    )
    flash.add_argument("--model", help="(default: keep the gateway's); {host} stands for each host's name")
    flash.add_argument("--config", metavar="TOML", help="the site file; likewise")
    rollback = command(commands, "rollback", _rollback, "take gateways back to their release before")
    pull = command(commands, "pull", _pull, "fetch a gateway's baseline, or other recordings, over ssh")
    for parser in (flash, rollback, pull):
        parser.add_argument("hosts", nargs=1 if parser is pull else "+", metavar="HOST", help="[USER@]NAME")
        parser.add_argument("--ssh", default="ssh", metavar="COMMAND", help="such as 'ssh -p 2222'")
    for parser in (flash, rollback):
        parser.add_argument("--dry-run", action="store_true", help="check everything, and change nothing")
    pull.add_argument(
        "what",
        nargs="?",
        choices=["baseline", "alarms", "samples"],
        default="baseline",
        help="the baseline (the default), each alarm's evidence, or the latest samples",
    )
    pull.add_argument("-o", "--output", type=Path, required=True, metavar="DIR")


def _remotes(arguments: Arguments) -> "list[Remote]":
    from kingpost.convert.release.remote import Remote

    hosts = " ".join(arguments.hosts).replace(",", " ").split()
    if not hosts:
        raise InputError("give a HOST")
    return [Remote(host, arguments.ssh) for host in dict.fromkeys(hosts)]


def _flash(arguments: Arguments) -> None:
    from kingpost.convert.release.flash import flash

    flash(_remotes(arguments), arguments.model, arguments.config, arguments.dry_run)


def _rollback(arguments: Arguments) -> None:
    from kingpost.convert.release.flash import roll_back

    roll_back(_remotes(arguments), arguments.dry_run)


def _pull(arguments: Arguments) -> None:
    from kingpost.convert.release.pull import pull

    folder = arguments.output
    found = pull(_remotes(arguments)[0], arguments.what, folder)
    print(f"{folder}: {len(found)} recordings, {sum(path.stat().st_size for path in found) / 1e6:.1f} MB")
    if arguments.what == "baseline":
        print(f"Next: kingpost train {folder}/*.avro -o bridge.kpm")
    elif arguments.what == "alarms":
        print(f"Next: kingpost score {found[-1].parent}/model.kpm {found[-1].parent}/*.avro")
