"""Serves a copy of the live version from a temporary home, and sends it generated memes. Exits 1 if a check fails.

python -m benchmarks.soak               # mixed requests, labels, swaps and kills, checked against the store
python -m benchmarks.soak --overload    # completed requests a second at five times capacity; needs an idle machine
"""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.soak.mixed import soak
from benchmarks.soak.overload import overload
from benchmarks.soak.service import Service


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--overload", action="store_true")
    parser.add_argument("--seconds", type=int, help="600 for the soak, and 60 for each measurement of overload")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    run, seconds = (overload, 60) if given.overload else (soak, 600)
    with TemporaryDirectory() as work, Service(Path(work)) as service:
        faults = run(service, given.seconds or seconds, given.seed)
        if faults:
            print(service.log.read_text()[-5000:], file=sys.stderr)
    print("", *faults[:50], f"{len(faults)} checks failed." if faults else "Every check passed.", sep="\n")
    sys.exit(bool(faults))


main()
