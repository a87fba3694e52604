"""BISG on 1,000,000 applicants, beside surgeo."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import Measurement, reference_data, run_peer, timed
from fairness import estimate_groups

ROWS = 1_000_000


def run() -> list[Measurement]:
    names = pl.read_csv(reference_data() / "surnames.csv.gz")
    areas = pl.read_csv(
        reference_data() / "zip_shares.csv.gz", schema_overrides={"zcta5": pl.String}
    )
    people = pl.DataFrame(
        {
            "surname": names["name"].sample(ROWS, with_replacement=True, seed=0).str.to_titlecase(),
            "zip": areas["zcta5"].sample(ROWS, with_replacement=True, seed=1),
        }
    )
    tables = {"surname_table": names, "area_table": areas}
    seconds, found = timed(
        lambda: estimate_groups(people, surname="surname", area="zip", **tables), repeats=3
    )
    with tempfile.TemporaryDirectory() as folder:
        people.write_csv(Path(folder, "people.csv"))
        peer = run_peer("surgeo", "surgeo_bisg.py", Path(folder, "people.csv"))
    theirs = np.array(peer["black"])
    ours = found.probabilities["p_black"].to_numpy()[: len(theirs)]
    gap, ratio = np.abs(ours - theirs)[theirs >= 0].max(), peer["seconds"] / seconds
    return [
        Measurement(
            f"BISG on {ROWS:,} rows; only Evenhand's time includes checking the tables",
            f"{seconds:.2f} s",
            f"surgeo: {peer['seconds']:.2f} s",
            f"{ratio:.1f}x",
            "5x",
            ratio >= 5,
        ),
        Measurement(
            "Largest difference from surgeo's probability, where it gives one",
            f"{gap:.1e}",
            target="under 1e-4",
            met=bool(gap < 1e-4),
        ),
    ]
