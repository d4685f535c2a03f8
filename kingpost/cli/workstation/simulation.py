"""`simulate` and `demo`."""

from pathlib import Path

from kingpost.cli.options import Arguments, Commands, command, counting, not_negative, positive, whole
from kingpost.interface.errors import require


def register(commands: Commands) -> None:
    parser = command(commands, "simulate", _simulate, "write a recording of the simulated nine-bay truss")
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="REC", help="a new .avro or .csv file"
    )
    length = parser.add_mutually_exclusive_group(required=True)
    length.add_argument("--seconds", type=positive, help="of shaker tests in the laboratory")
    length.add_argument(
        "--days", type=positive, help="out of doors, 30 s every hour, with weather and traffic"
    )
    parser.add_argument(
        "--first-day", type=not_negative, default=0, metavar="DAY", help="0 is 1 January (default)"
    )
    parser.add_argument(
        "--sensors",
        type=counting,
        nargs="+",
        metavar="BAY",
        help="a triaxial one in each, 1 to 9 (default: 4)",
    )
    parser.add_argument("--corrode", type=whole, metavar="BAR", help="0 to 161")
    parser.add_argument("--level", choices=["incipient", "moderate", "severe"], default="severe")
    parser.add_argument("--fault", metavar="KIND:CHANNEL", help="a sensor fault, such as spikes:2")
    parser.add_argument(
        "--after", type=not_negative, default=0, metavar="SECONDS", help="when corrosion and fault begin"
    )
    parser.add_argument("--seed", type=whole, default=0)

    parser = command(commands, "demo", _demo, "simulate, train, and watch the gateway flag corrosion")
    parser.add_argument("folder", type=Path, metavar="DIR")


def _simulate(arguments: Arguments) -> None:
    require("scipy")
    from kingpost.train.simulator.recording import simulate
    from kingpost.train.simulator.truss import Corrosion

    simulate(
        arguments.output,
        seconds=arguments.seconds,
        days=arguments.days,
        first_day=arguments.first_day,
        bays=arguments.sensors,
        corrosion=None if arguments.corrode is None else Corrosion(arguments.corrode, arguments.level),
        fault=arguments.fault,
        after_s=arguments.after,
        seed=arguments.seed,
    )
    print(f"Wrote {arguments.output} (simulated)")


def _demo(arguments: Arguments) -> None:
    require("tensorflow")
    from kingpost.train.demo import demo

    demo(arguments.folder)
