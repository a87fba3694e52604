"""Model cards for a terminal."""

from typing import Any

from rich.table import Table

from fairness.core.attribute_use import MEANINGS
from fairness.data.groups import describe
from service.cli.common import as_flags, printable, terminal


def figure(figures: dict[str, Any] | None, name: str) -> str:
    value = figures and figures[name]
    return "undefined" if value is None else f"{value:.3f}"


def print_card(card: dict[str, Any]) -> None:
    spec, dataset = card["spec"], card["dataset"]
    scorer = f"the imported {file['name']}" if (file := card.get("imported")) else spec["learner"]
    state = "live" if card["live"] else "not live"
    state += ", approved" if card.get("approved") else ""
    terminal.print(
        f"{card['name']}, version {card['version']} ({state}): {spec['method']} with "
        f"{printable(scorer)}, on {card['rows']['used']:,} rows of {printable(dataset['name'])}\n"
    )
    terminal.print(f"The sensitive attribute {MEANINGS[card['attribute_use']]}.\n")
    if source := card.get("training_dataset"):
        terminal.print(f"The scorer was trained on {printable(source['name'])}.\n")
    before = card["baseline"] or card["previous"]
    now = card["held_out"] or card["measured"]
    if card.get("imported"):
        figures = _table("On these rows", *(["Before", "After"] if before else ["Measured"]))
    elif card["baseline"]:
        figures = _table("On rows not trained on", "Before (baseline)", "After")
    else:
        rows = "recent rows not trained on" if _is_held_out(card) else "recent rows (unchecked)"
        figures = _table(f"On {rows}", f"Version {card['recalibrated_from']}", "After")
    titles = {
        "accuracy": "Accuracy",
        "selection_rate": "Favorable rate",
        "cvs": "CVS",
        "nmi": "NMI",
        "impact_ratio": "Impact ratio",
    }
    if spec.get("constraint") == "equal_opportunity":
        titles["opportunity_gap"] = "Opportunity gap"
    for name, title in titles.items():
        figures.add_row(title, *(figure(each, name) for each in (before, now) if each))
    terminal.print(figures)
    if interval := now["cvs_interval"]:
        low, high = interval
        terminal.print(f"On new applicants, CVS is {low:.3f} to {high:.3f} (95% interval).")

    rate = "selection_rate" if card.get("imported") else "held_out_rate"
    columns = {"baseline_rate": "Rate before"} if card["baseline"] else {}
    columns |= {rate: "Rate after" if before else "Rate", "bias": "Bias"}
    groups = _table("Group", "Rows", *columns.values())
    for group in card["groups"]:
        rates = (figure(group, name) for name in columns)
        groups.add_row(printable(describe(group["group"])), f"{group['rows']:,}", *rates)
    terminal.print("", groups)
    for column in card["left_out"]:
        terminal.print(printable(f"Left out: {column['column']}. {column['reason']}"))
    for warning in (*card.get("later_warnings", ()), *card["warnings"]):
        terminal.print(printable(f"Warning: {as_flags(warning['message'])}"))


def print_cards(cards: list[dict[str, Any]]) -> None:
    table = _table(
        "Model", "Version", "Live", "Approved", "Method", "Learner", "Accuracy", "CVS", "Fitted"
    )
    for card in cards:
        table.add_row(
            card["name"],
            str(card["version"]),
            "yes" if card["live"] else "",
            "yes" if card.get("approved") else "no",
            card["spec"]["method"],
            card["spec"]["learner"],
            figure(card["held_out"] or card["measured"], "accuracy")
            + ("" if _is_held_out(card) else "*"),
            figure(card["held_out"] or card["measured"], "cvs"),
            card["created_at"][:10],
        )
    terminal.print(table if cards else "There are no models yet. Make one with `evenhand fit`.")
    if not all(map(_is_held_out, cards)):
        terminal.print("* Measured on rows that may have trained the scorer.")


def _is_held_out(card: dict[str, Any]) -> bool:
    unseen = not card["recalibrated_from"] or card.get("trained_rows") is not None
    return unseen and not card.get("imported")


def _table(first: str, *others: str) -> Table:
    table = Table(first, box=None, pad_edge=False)
    for title in others:
        table.add_column(title, justify="right")
    return table
