"""`evenhand fit`."""

import csv
from pathlib import Path
from typing import Annotated, Any

import typer

from fairness.core.errors import InputError
from fairness.core.values import number
from fairness.data.directions import SIGNS
from service.cli import read_options
from service.cli.cards import print_card
from service.cli.client import DEFAULT_URL, Client, Key, Url
from service.cli.common import AsJson, print_json, split_pairs

Values = Annotated[list[str] | None, typer.Option(help="Repeat for several.")]
Text = Annotated[str | None, typer.Option(rich_help_panel="The method")]
Number = Annotated[float | None, typer.Option(rich_help_panel="The method")]
Whole = Annotated[int | None, typer.Option(rich_help_panel="The method")]
Pairs = Annotated[list[str] | None, typer.Option(metavar="COLUMN=VALUE")]

_AS_GIVEN = (
    *("name", "target", "favorable", "sensitive", "unfavorable", "ignore", "features", "exclude"),
    *("method", "learner", "score_column", "independence", "calibration", "constraint"),
    *("tolerance", "min_impact_ratio", "ties", "id_column", "eta", "tau", "seed", "promote"),
)
_LEARNER_OPTIONS = ("l2", "trees", "leaves", "learning_rate", "min_leaf_rows")
_COSTS = ("false_approval_cost", "false_denial_cost")


def fit(
    command: typer.Context,
    name: Annotated[str, typer.Option(help="The model's name.")],
    target: Annotated[str, typer.Option(help="The column of outcomes to learn.")],
    favorable: Annotated[list[str], typer.Option(help="Repeat for several.")],
    sensitive: Annotated[list[str], typer.Option(help="Repeat for intersections.")],
    file: Annotated[Path | None, typer.Argument(exists=True, dir_okay=False)] = None,
    dataset_id: Annotated[str | None, typer.Option(help="In place of a file.")] = None,
    unfavorable: Values = None,
    ignore: Values = None,
    reference: Pairs = None,
    features: Values = None,
    exclude: Values = None,
    categorical: Annotated[list[str] | None, typer.Option(help="A column, or `all`.")] = None,
    promote: Annotated[bool, typer.Option("--promote", help="Go live when ready.")] = False,
    directions: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN=WAY",
            help="What may only help: `higher`, `lower`, or categories from worst to best, with "
            "commas between. Repeat for several.",
        ),
    ] = None,
    method: Text = None,
    learner: Text = None,
    score_column: Text = None,
    independence: Text = None,
    selection_rate: Text = None,
    objective: Text = None,
    false_approval_cost: Number = None,
    false_denial_cost: Number = None,
    calibration: Text = None,
    constraint: Text = None,
    tolerance: Number = None,
    min_impact_ratio: Number = None,
    ties: Text = None,
    id_column: Text = None,
    eta: Number = None,
    tau: Number = None,
    seed: Whole = None,
    l2: Number = None,
    trees: Whole = None,
    leaves: Whole = None,
    learning_rate: Number = None,
    min_leaf_rows: Whole = None,
    monotone: Pairs = None,
    encoding: read_options.Encoding = None,
    delimiter: read_options.Delimiter = None,
    header_row: read_options.HeaderRow = None,
    sheet: read_options.Sheet = None,
    decimal: read_options.DecimalMark = None,
    date_order: read_options.DateOrder = None,
    url: Url = DEFAULT_URL,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Upload FILE to a running service, fit a model and print its card.

    Each option is the API's field of the same name.
    """
    request = _request({name: v for name, v in command.params.items() if v not in (None, (), [])})
    client = Client(url, key)
    with client.dataset(file, dataset_id, read_options.read_options_of(command)) as dataset:
        job = client.call("POST", "/v1/models", request | {"dataset_id": dataset})
    card = client.call("GET", client.follow(job)["result_url"])
    (print_json if as_json else print_card)(card)


def _request(given: dict[str, Any]) -> dict[str, Any]:
    def among(names: tuple[str, ...]) -> dict[str, Any]:
        return {name: given[name] for name in names if name in given}

    if "objective" in given and among(_COSTS):
        raise InputError("invalid_request", "Give --objective or the two costs, not both.")
    learner_options = among(_LEARNER_OPTIONS)
    if monotone := split_pairs(given.get("monotone"), "--monotone"):
        learner_options["monotone"] = {name: _number(way) for name, way in monotone.items()}
    directions = split_pairs(given.get("directions"), "--directions")
    categorical = list(given.get("categorical", ()))
    return among(_AS_GIVEN) | {
        "reference": split_pairs(given.get("reference"), "--reference") or None,
        "categorical": "all" if categorical == ["all"] else categorical or None,
        "selection_rate": _number(given["selection_rate"]) if "selection_rate" in given else None,
        "objective": among(_COSTS) or given.get("objective"),
        "learner_options": learner_options or None,
        "directions": {name: _direction(way) for name, way in directions.items()} or None,
    }


def _direction(text: str) -> str | list[str]:
    """Categories are read as a CSV row, so one that holds a comma goes in double quotes."""
    return (
        text if text in SIGNS else next(csv.reader([" ".join(text.split())], skipinitialspace=True))
    )


def _number(text: str) -> float | str:
    """A word stays a word: the service knows `observed`, and refuses the rest."""
    try:
        value = number(text)
    except ValueError:
        return text
    return int(value) if value.is_integer() else value
