"""Templates in which users' text stays text, and which can draw charts."""

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from service.kit import charts
from service.kit.display import shown_in_page


def templates_of(*packages: str) -> Environment:
    templates = Environment(
        loader=ChoiceLoader([PackageLoader(each) for each in (*packages, "service.kit")]),
        autoescape=True,
        finalize=shown_in_page,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals["charts"] = charts
    return templates
