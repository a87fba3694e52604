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
    "estimates",
    "serving",
    "batches",
    "monitoring",
)

_VERDICTS = {True: "met", False: "**missed**", None: ""}


def main(names: list[str]) -> None:
    for name in names or NAMES:
        rows: list[Measurement] = importlib.import_module(f"benchmarks.{name}").run()
        print(f"\n## {name}\n\n| Work | Evenhand | Peer | Ratio | Target | |\n{'|---' * 6}|")
        for row in rows:
            cells = (row.work, row.evenhand, row.peer, row.ratio, row.target, _VERDICTS[row.met])
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
