"""Published decision logs, and ways to look into an audit's result."""

from fairness import audit_decisions

# Cells are (favorable, rows).
EEOC = {"White": (48, 80), "Black": (12, 40)}
X_OR_BLANK = (
    "race,hired\n" + "White,x\n" * 48 + "White,\n" * 32 + "Black,x\n" * 12 + "Black,\n" * 28
)
SMALL_BEST = {"White": (50, 100), "Black": (45, 100), "Asian": (27, 29)}
MIDDLING = {"White": (50, 100), "Black": (41, 100), "Asian": (62, 100)}
UNSTATED_BEST = {"White": (50, 100), "Black": (45, 100), "N/A": (40, 40)}

# Bickel, Hammel and O'Connell (1975): men, then women, by department.
BERKELEY = {
    "A": ((512, 825), (89, 108)),
    "B": ((353, 560), (17, 25)),
    "C": ((120, 325), (202, 593)),
    "D": ((138, 417), (131, 375)),
    "E": ((53, 191), (94, 393)),
    "F": ((22, 373), (24, 341)),
}

TALLIED = {"decision": "outcome", "favorable": "yes", "count": "n"}


def tallies(favorable, rows, **columns):
    return [
        {**columns, "outcome": "yes", "n": favorable},
        {**columns, "outcome": "no", "n": rows - favorable},
    ]


def tallied_groups(cells):
    return [row for race, cell in cells.items() for row in tallies(*cell, race=race)]


def tallied_by_sex(cells, column):
    return [
        row
        for value, pair in cells.items()
        for sex, cell in zip(("Male", "Female"), pair, strict=True)
        for row in tallies(*cell, sex=sex, **{column: value})
    ]


def one_per_person(records):
    return [{k: v for k, v in row.items() if k != "n"} for row in records for _ in range(row["n"])]


def audit_counts(cells, **options):
    return audit_decisions(tallied_groups(cells), sensitive="race", **TALLIED, **options)


def group(table, *values):
    [found] = [g for g in table.groups if tuple(g.group.values()) == values]
    return found


def codes(result):
    return [finding.code for finding in result.findings]


def message(result, code):
    return next(finding.message for finding in result.findings if finding.code == code)
