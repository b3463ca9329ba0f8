"""Run ordinate beside its peers, check that the answers agree, and print ratios and memory."""

import argparse
import pkgutil
import sys
from importlib import import_module
from pathlib import Path

from benchmarks.harness import session


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="MODULE, CASE or MODULE.CASE")
    parser.add_argument("--data", type=Path, metavar="DIR", help="a directory of further tables")
    parser.add_argument("--all", action="store_true", help="run the long cases too")
    parser.add_argument("--cpu", action="store_true", help="use CPU time, for a busy machine")
    parser.add_argument("--list", action="store_true", help="list the cases and stop")
    options = parser.parse_args()
    session.cpu_time = options.cpu
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        if not module.name.startswith("_"):
            import_module(f"benchmarks.{module.name}")

    known = {part for name in session.cases for part in (name, *name.split("."))}
    if unknown := set(options.names) - known:
        parser.error(f"no benchmark is called {', '.join(sorted(unknown))}; see --list")
    for name, (function, long) in session.cases.items():
        module, short = name.split(".")
        named = name in options.names or short in options.names
        if options.names and not named and module not in options.names:
            continue
        description = (function.__doc__ or "").strip().partition("\n")[0]
        if options.list:
            print(f"{name:<32} {'(long) ' if long else ''}{description}")
        elif long and not named and not options.all:
            print(f"\n== {name}: skipped as long; name it, or pass --all")
        else:
            print(f"\n== {name}: {description}", flush=True)
            function(options.data)
    for failure in session.failures:
        print(f"Missed: {failure}", file=sys.stderr)
    return 1 if session.failures else 0


if __name__ == "__main__":
    sys.exit(main())
