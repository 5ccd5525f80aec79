"""A comparison as one HTML file that needs nothing else."""

import base64
import io
from html import escape
from typing import Any

from look_around_ros.errors import needs_extra
from look_around_ros.results import pictures, tables
from look_around_ros.rig.frame import Pixels

with needs_extra("train"):
    import matplotlib
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_STYLE = """
body { font: 15px/1.4 system-ui, sans-serif; margin: 2em auto; max-width: 80em; padding: 0 1em }
table { border-collapse: collapse }
th, td { border-bottom: 1px solid #ccc; padding: .3em .8em; text-align: left }
img { max-width: 100% } figure { margin: 1em 0 }
"""
_BY_GLIMPSE = (
    "The truth, then the belief after each glimpse. What was seen is outlined, the latest glimpse "
    "in red."
)
_AT_THE_END = "The truth, then the belief at the end. What was seen is outlined."


def report(result: dict[str, Any], episodes: list[tuple[str, Pixels]]) -> str:
    """`episodes` are captions and strips from `learning.strips`."""
    methods = result["methods"]
    body = [
        f"<p>{escape(tables.headline(result))}</p>",
        table(tables.rows(result)),
        *(f"<h2>{name}</h2>{table(rows)}" for name, rows in tables.other_metrics(result).items()),
        f"<p>{escape(tables.PEEKS)}</p>" if any(method["peeks"] for method in methods) else "",
        "<h2>Error and moves</h2>",
        image(charts(result), "the curves of the error"),
        f"<h2>Episodes</h2><p>{_AT_THE_END if 'by_time' in methods[0] else _BY_GLIMPSE}</p>",
    ]
    for caption, strip in episodes:
        picture = image(pictures.png(strip), caption)
        body.append(f"<figure>{picture}<figcaption>{escape(caption)}</figcaption></figure>")
    return page(f"Looking around: {result['task']}", body)


def transfer_report(result: dict[str, Any]) -> str:
    """Accuracy against glimpses, as in the paper's Figure 5."""
    figure = Figure(figsize=(9, 5), layout="constrained")
    axes = figure.subplots()
    for method in result["methods"]:
        curve(axes, method, None, method["balanced_accuracy"])
    axes.set(xlabel="glimpses", ylabel="balanced accuracy in percent")
    published = (
        "Published, on SUN360 and ModelNet-10: the transferred policy is on a par with sup-policy, "
        "and ahead of one-view, random, large-action and peek-saliency."
    )
    body = [
        f"<p>{escape(tables.transfer_headline(result))}</p>",
        table(tables.transfer_rows(result)),
    ]
    body += [f"<p>{escape(tables.PEEKS)}</p>", image(rendered(figure), "accuracy against glimpses")]
    return page("Policy transfer", [*body, f"<p>{published}</p>"])


def page(title: str, body: list[str]) -> str:
    head = f'<meta charset="utf-8"><title>{escape(title)}</title><style>{_STYLE}</style>'
    return f'<!doctype html><html lang="en">{head}<h1>{escape(title)}</h1>' + "\n".join(body)


def table(rows: list[list[str]]) -> str:
    tags = ["th"] + ["td"] * (len(rows) - 1)
    cells = (
        "".join(f"<{t}>{escape(c)}</{t}>" for c in row) for t, row in zip(tags, rows, strict=True)
    )
    return "<table>" + "".join(f"<tr>{row}</tr>" for row in cells) + "</table>"


def image(png: bytes, description: str) -> str:
    source = "data:image/png;base64," + base64.b64encode(png).decode()
    return f'<img src="{source}" alt="{escape(description)}">'


def curve(axes: Axes, method: dict[str, Any], x: list[float] | None, y: list[float]) -> None:
    """One method's line, against glimpses unless `x` is given. It is dashed if it peeks."""
    name = tables.marked_name(method)
    axes.plot(x or range(1, len(y) + 1), y, "o--" if method["peeks"] else "o-", ms=3, label=name)
    axes.grid(alpha=0.3)


def rendered(figure: Figure, columns: int = 4) -> bytes:
    """As PNG, with a legend for the first axes."""
    file = io.BytesIO()
    lines = figure.axes[0].get_lines()
    with matplotlib.rc_context({"text.parse_math": False}):
        labels = [f" {line.get_label()}" for line in lines]  # A leading _ would hide one.
        figure.legend(lines, labels, loc="outside lower center", ncols=columns, frameon=False)
        figure.savefig(file, format="png", dpi=110)
    return file.getvalue()


def charts(result: dict[str, Any]) -> bytes:
    """The curves of a comparison, as PNG."""
    if "by_time" in result["methods"][0]:
        return _against_time(result["methods"])
    methods, figure = result["methods"], Figure(figsize=(12, 4.4), layout="constrained")
    if names := list(methods[0].get("metrics", ())):  # Patches have no time and no elevation.
        for axes, name in zip(figure.subplots(1, len(names)), names, strict=True):
            for method in methods:
                curve(axes, method, None, method["metrics"][name]["error"])
            axes.set(xlabel="glimpses", ylabel=name)
        return rendered(figure)
    by_glimpse, by_second, elevations = figure.subplots(1, 3)
    used = [
        band for band in methods[0]["elevations"] if any(m["elevations"][band] for m in methods)
    ]
    for method in methods:
        curve(by_glimpse, method, None, method["error"])
        curve(by_second, method, method["seconds"], method["error"])
        moves = sum(method["elevations"].values())
        shares = [method["elevations"][band] / moves if moves else float("nan") for band in used]
        curve(elevations, method, list(map(float, used)), shares)
    by_glimpse.set(xlabel="glimpses", ylabel="mean squared error x1000")
    by_second.set(xlabel="seconds of motion")
    elevations.set(xlabel="elevation in degrees", ylabel="share of the moves")
    return rendered(figure)


def _against_time(methods: list[dict[str, Any]]) -> bytes:
    figure = Figure(figsize=(7.5, 5), layout="constrained")
    axes = figure.subplots()
    for method in methods:
        curve(axes, method, method["seconds"], method["error"])
        if all(intervals := [summary["interval"] for summary in method["by_time"]]):
            lows, highs = zip(*intervals, strict=True)
            axes.fill_between(method["seconds"], lows, highs, alpha=0.15, lw=0)
    axes.get_lines()[0].set(linewidth=3)
    axes.set(xlabel="budget in seconds", ylabel="mean squared error x1000", ylim=(0, None))
    return rendered(figure, 3)
