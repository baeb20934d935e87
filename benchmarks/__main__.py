"""The benchmark's command line."""

import argparse
import sys
from inspect import getdoc
from pathlib import Path

from benchmarks.libraries import LIBRARIES
from benchmarks.run import Run
from benchmarks.suites import NEED_DATA, SUITES


def parse_arguments() -> argparse.Namespace:
    summaries = [f"  {name:13}{(suite.__doc__ or '').splitlines()[0]}" for name, suite in SUITES.items()]
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description="Time Centroidal beside other libraries, each in a process of its own.",
        epilog="\n".join(["suites:", *summaries]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("suites", nargs="*", metavar="SUITE", help="default: all that can run")
    parser.add_argument("--workloads", type=comma_list, metavar="A,B", help="only these workloads or data sets")
    parser.add_argument("--libraries", type=comma_list, default=LIBRARIES, metavar="A,B", help=", ".join(LIBRARIES))
    parser.add_argument("--variant", type=int, default=0, metavar="N", help="other rows and seeds of the same kind")
    parser.add_argument("--data", type=Path, metavar="FOLDER", help="holds best-known/, labelled/, real/, tables/")
    parser.add_argument("--json", type=Path, metavar="FILE", help="merge results into it; it supplies those not rerun")
    parser.add_argument("--stored", action="store_true", help="measure nothing: print what --json holds")
    arguments = parser.parse_args()

    arguments.suites = arguments.suites or [name for name in SUITES if arguments.data or name not in NEED_DATA]
    cases = dict.fromkeys(case for name in arguments.suites if name in SUITES for case in SUITES[name].CASES)
    for given, known in ((arguments.suites, SUITES), (arguments.libraries, LIBRARIES), (arguments.workloads, cases)):
        for name in given or ():
            if name not in known:
                parser.error(f"{name!r} is not one of {', '.join(known)}")
    if not arguments.data and (needy := [name for name in arguments.suites if name in NEED_DATA]):
        parser.error(f"--data is needed for {' and '.join(needy)}")
    if arguments.stored and not arguments.json:
        parser.error("--stored needs --json")
    return arguments


def comma_list(text: str) -> list[str]:
    return text.split(",")


def main() -> int:
    arguments = parse_arguments()
    libraries = [] if arguments.stored else arguments.libraries
    failed = False
    for name in arguments.suites:
        suite = SUITES[name]
        cases = [case for case in suite.CASES if not arguments.workloads or case in arguments.workloads]
        if cases:
            print(f"\n## {name}\n\n{getdoc(suite)}\n", flush=True)
            run = Run(name, cases, libraries, arguments.variant, arguments.data, arguments.json)
            suite.main(run)
            failed |= run.failed
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
