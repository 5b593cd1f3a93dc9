"""Column charts, drawn by leather and coloured by the style sheet."""

from collections.abc import Mapping
from datetime import date, timedelta
from typing import SupportsFloat
from xml.etree import ElementTree

import leather
from markupsafe import Markup

from warehouse_ops.app.formats import Units, amount, unit

WIDTH, HEIGHT = 480, 190
leather.theme.margin = 0.025


def daily(title: str, values: Mapping[date, SupportsFloat | None], today: date, units: Units) -> Markup:
    """From the first value until today, so that days on which nothing ran show as a gap."""
    days = max([13, *((today - day).days for day in values)])
    shown = (today - timedelta(ago) for ago in range(days, -1, -1))
    return columns(title, {day.isoformat(): values.get(day) for day in shown}, units)


def columns(title: str, values: Mapping[str, SupportsFloat | None], units: Units) -> Markup:
    """Nothing, when no value is known."""
    known = {label: float(value) for label, value in values.items() if value is not None}
    if not known:
        return Markup()
    labels, top = list(values), max(known.values())
    size, name = unit(top, units)
    chart = leather.Chart()
    chart.set_x_scale(leather.Ordinal(labels))
    chart.add_y_scale(0, max(top / size, 0 if name else 4))  # A count has no fractions.
    chart.add_x_axis(sorted({labels[len(labels) * sixths // 6] for sixths in (1, 3, 5)}))
    chart.add_y_axis(tick_formatter=lambda value, *_: f"{float(value):g} {name}")
    chart.add_columns([(label, max(value, 0) / size) for label, value in known.items()])
    drawing = chart.to_svg_group(WIDTH, HEIGHT)
    for bar, (label, value) in zip(drawing.find(".//*[@class='series columns']"), known.items(), strict=True):
        ElementTree.SubElement(bar, "title").text = f"{label}: {amount(value, units)}"
    last = next(reversed(known))
    return Markup(
        '<figure class="chart" aria-label="{0}"><figcaption>{0} <span class="quiet">{1}</span></figcaption>'
        '<svg viewBox="0 0 {2} {3}" role="img" aria-label="{0}: at most {4}">{5}</svg></figure>'
    ).format(
        title,
        f"{last}: {amount(known[last], units)}",
        WIDTH,
        HEIGHT,
        amount(top, units),
        Markup(ElementTree.tostring(drawing, encoding="unicode")),
    )
