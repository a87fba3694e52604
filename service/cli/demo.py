"""What `evenhand serve --demo` prints."""

import json
import shlex

import typer
from pydantic_core import to_jsonable_python

from service.access.keys import list_keys
from service.cli.cards import print_card
from service.demo.population import loan_applications
from service.demo.setup import MODEL, SCORECARD, history_file, set_up_demo
from service.storage.store import Store


def present_demo(store: Store, address: str) -> None:
    typer.echo("Preparing the demo. All of its data is generated.\n")
    print_card(to_jsonable_python(set_up_demo(store)))

    typer.echo(f"\nThe lender's own scorecard has been imported too, as {SCORECARD}.")

    curl = "curl"
    if list_keys(store):
        typer.echo("\nThis service needs a key: put one in EVENHAND_API_KEY for these calls.")
        curl += ' -H "Authorization: Bearer $EVENHAND_API_KEY"'
    applicant = loan_applications(1, seed=2).drop("applicant_id", "approved").to_dicts()
    records = json.dumps({"records": applicant, "explain": True})
    calls = {
        "Decide on an applicant": [f"/v1/models/{MODEL}/predict", "-d", records],
        "Audit the model's own decisions": ["/v1/audits", "-d", json.dumps({"model": MODEL})],
        "Upload a file": ["/v1/datasets", "-F", f'file=@"{history_file(store)}"'],
    }
    for title, (path, *arguments) in calls.items():
        typer.echo(f"\n# {title}\n{curl} {shlex.join([address + path, *arguments])}")
    typer.echo()
