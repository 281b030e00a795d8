"""Fills a template and writes it as one file."""

import jinja2

from framebank.orchestration.reports import PAGE_SIGNATURE
from framebank.storage import Location, replacing

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("framebank.orchestration.reports", "."),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
)


def write_page(location: Location, template: str, **values: object) -> None:
    page = _TEMPLATES.get_template(template).render(signature=PAGE_SIGNATURE.decode(), **values)
    with replacing(location) as file:
        file.write(page.encode(errors="backslashreplace"))
