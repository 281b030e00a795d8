"""Fills a template and writes it as one file."""

from base64 import b64encode

import jinja2
import numpy as np
from numpy.typing import NDArray

from framebank.orchestration.plurals import counted
from framebank.orchestration.reports import PAGE_SIGNATURE
from framebank.storage import Location, replacing, shown


def write_page(location: Location, template: str, **values: object) -> None:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"percent": "{:.1%}".format, "counted": counted, "clock": clock, "shown": shown}
    page = templates.get_template(template).render(signature=PAGE_SIGNATURE.decode(), **values)
    with replacing(location) as file:
        file.write(page.encode(errors="backslashreplace"))


def embedded(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{b64encode(content).decode()}"


def spread[Item: np.generic](items: NDArray[Item], most: int) -> NDArray[Item]:
    """Up to `most` of `items`, evenly apart, with the first and the last among them."""
    return items.take(np.linspace(0, len(items) - 1, min(most, len(items))).round().astype(int))


def clock(seconds: float) -> str:
    """Such as 3.25 s, 2:05 or 1:02:05."""
    minutes, rest = divmod(int(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60}:{minutes % 60:02}:{rest:02}"
    return f"{minutes}:{rest:02}" if minutes else f"{seconds:.2f} s"
