"""`python -m benchmarks [NAME ...]` prints each benchmark's results as a Markdown table."""

import importlib
import sys

from benchmarks.harness import Measurement

NAMES = (
    "fitting",
    "removers",
    "parity",
    "overfitting",
    "intervals",
    "auditing",
    "treatment",
    "estimates",
    "serving",
    "search",
    "imports",
    "batches",
    "stalls",
    "monitoring",
)
# Asking for one also runs these.
_PARTS = {"search": ("imports",)}

_VERDICTS = {True: "met", False: "**missed**", None: ""}


def main(names: list[str]) -> None:
    for name in dict.fromkeys(each for n in names or NAMES for each in (n, *_PARTS.get(n, ()))):
        rows: list[Measurement] = importlib.import_module(f"benchmarks.{name}").run()
        print(f"\n## {name}\n\n| Work | Evenhand | Peer | Ratio | Target | |\n{'|---' * 6}|")
        for row in rows:
            cells = (row.work, row.evenhand, row.peer, row.ratio, row.target, _VERDICTS[row.met])
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
