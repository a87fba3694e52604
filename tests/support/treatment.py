"""Logs whose treatment of each group is known."""

import numpy as np
import polars as pl
from scipy.special import expit

DECIDED = {"decision": "approved", "favorable": 1}
SHARES = ["p_white", "p_black"]

# Local Law 144's example: men, then women, as (selected, applicants).
LL144 = {
    "Hispanic": ((90, 205), (82, 190)),
    "White": ((215, 412), (197, 385)),
    "Black": ((95, 226), (75, 164)),
    "Pacific Islander": ((37, 87), (15, 32)),
    "Asian": ((167, 321), (135, 295)),
    "Native American": ((11, 24), (7, 17)),
    "Two or more": ((52, 115), (44, 98)),
}


def lending_log(rows, seed=0, *, penalty=0.0, shares=(0.7, 0.3)):
    """Groups differ in credit. `penalty` lowers the log-odds and raises the fee of group B."""
    random = np.random.default_rng(seed)
    code = random.choice(len(shares), rows, p=shares)
    score = random.normal(size=rows) - 0.6 * (code == 1)
    product = random.choice(3, rows)
    merit = 0.8 + 1.2 * score - 0.4 * product
    return pl.DataFrame(
        {
            "id": [f"K{n}" for n in range(rows)],
            "race": np.array([*"ABCDEFGH"])[code],
            "score": score,
            "product": np.array(["car", "card", "home"])[product],
            "merit": merit,
            "approved": (random.random(rows) < expit(merit - penalty * (code == 1))).astype(int),
            "fee": 50 - 4 * merit + penalty * (code == 1) + random.normal(0, 2 + 2 * code, rows),
        }
    )


def estimated_log(rows, seed=0, *, through="group"):
    """Calibrated probabilities, and the true impact ratio. The gap runs through one of two."""
    random = np.random.default_rng(seed)
    share = random.beta(0.5, 1.2, rows)
    black = random.random(rows) < share
    chance = 0.6 - (0.16 * black if through == "group" else 0.35 * share)
    log = {
        "p_white": 1 - share,
        "p_black": share,
        "score": random.normal(size=rows),
        "approved": (random.random(rows) < chance).astype(int),
        "fee": 10 + 2 * black + random.normal(size=rows),
    }
    return pl.DataFrame(log), chance[black].mean() / chance[~black].mean()
