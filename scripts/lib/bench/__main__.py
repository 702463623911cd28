"""Measures P4, with its sandbox, journal and judge on, beside its peers and against its goals.

Figures are medians, and a ratio is the first line's figure over that line's. Use an idle machine.
"""

import argparse
import json
import signal
import sys
import time

from p4proto.codec import Record
from p4proto.errors import P4Error
from scripts.lib.bench import endurance, overhead, prompts, scale
from scripts.lib.bench.figures import QUICK, Sizes
from scripts.lib.rig.scratch import RigError

SECTIONS = {
    section.__name__.replace("_", "-"): section
    for section in (
        *(prompts.tokens, prompts.ollama, prompts.llama_server),
        *(overhead.launch, overhead.steps, overhead.idle),
        *(endurance.restart, endurance.history, endurance.leaks, endurance.queue, endurance.slots),
        *(scale.project, scale.commands),
    )
}


def measure(name: str, sizes: Sizes, quiet: bool) -> Record:
    """Runs a section. One that breaks is reported, and spares the others."""
    screen = sys.stderr if quiet else sys.stdout
    print(f"{name}: {SECTIONS[name].__doc__}", file=screen, flush=True)
    figures, error, started = [], None, time.monotonic()
    try:
        for figure in SECTIONS[name](sizes):
            figures.append(figure.record())
            print(*figure.lines(), sep="\n", file=screen)
    except (RigError, P4Error) as cause:
        error = str(cause)
        print(f"  BROKEN: {error}", file=screen)
    seconds = time.monotonic() - started
    print(f"  took {seconds:.0f} s\n", file=screen, flush=True)
    return {"figures": figures, "error": error, "seconds": seconds}


def main() -> bool:
    parser = argparse.ArgumentParser(
        "scripts/bench",
        description=__doc__,
        epilog="sections:\n" + "\n".join(f"  {name:14}{each.__doc__}" for name, each in SECTIONS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("sections", nargs="*", metavar="SECTION", help="default: all")
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to see that the sections work")
    parser.add_argument("--json", action="store_true", help="print every sample as JSON, and text on stderr")
    options = parser.parse_args()
    if unknown := [name for name in options.sections if name not in SECTIONS]:
        parser.error(f"there is no section {unknown[0]}. Choose from: {', '.join(SECTIONS)}")

    sizes = QUICK if options.quick else Sizes()
    results = {name: measure(name, sizes, options.json) for name in options.sections or SECTIONS}
    verdicts = [figure["met"] for result in results.values() for figure in result["figures"]]
    if options.json:
        print(json.dumps({"sizes": sizes._asdict(), "sections": results}))
    else:
        print(f"Goals: {verdicts.count(True)} met, {verdicts.count(False)} missed.")
    return not any(result["error"] for result in results.values())


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that what it started is stopped too
    sys.exit(not main())
