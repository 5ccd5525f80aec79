"""The SimGlim study beside the published figures, as text and as one HTML file."""

from html import escape
from typing import Any

from look_around_ros.errors import needs_extra
from look_around_ros.results import pictures, report, tables
from look_around_ros.rig.frame import Pixels

with needs_extra("train"):
    from matplotlib.figure import Figure

_SETS = ("sun360", "ade20k", "coco")
_PUBLISHED = {
    "detached / learned": (26.2, 27.2, 29.8),
    "end-to-end / learned": (28.0, 28.8, 31.3),
    "random / random": (28.5, 31.1),
    "mae / random": (34.9,),
    "mae / attention-max": (38.9,),
    "mae / attention-min": (54.1,),
    "mae / attention-median": (37.4,),
}
_QUOTED = {
    "Attend and Segment (quoted)": (37.6, 36.6),
    "Glimpse, Attend and Explore (quoted)": (33.8, 41.9, 40.3),
    "SSL-GlAtEx (quoted)": (35.9,),
    "AME, ViT-L (quoted)": (23.4, 26.2, 28.6),
}
_TABLES = {
    "Table 1: the modules": ("random / random", "end-to-end / learned", "detached / learned"),
    "Table 2: other models": (*_QUOTED, "detached / learned", "end-to-end / learned"),
    "Table 3: attention as the policy": tuple(name for name in _PUBLISHED if name[:3] == "mae"),
    "Policies, with one model": tuple(
        f"detached / {policy}" for policy in ("learned", "random", "fixed")
    ),
}
_NOTE = (
    "Error after 37 patches, with 95% intervals from resampling places. Ratios are paired. "
    "Published figures are metric A on the whole data sets, probably with a larger model."
)


def paper_tables(result: dict[str, Any]) -> dict[str, list[list[str]]]:
    heading = ["data", "model / policy", "weights", "A", "A pasted", "B", "B pasted", "published"]
    heading += ["detached / this, A", "the same, pasted"]
    return {
        title: [heading] + [r for s in result["sets"] for m in names if (r := _row(result, s, m))]
        for title, names in _TABLES.items()
    }


def text(result: dict[str, Any]) -> str:
    parts = (
        "\n".join([title, *tables.aligned(rows)]) for title, rows in paper_tables(result).items()
    )
    return "\n\n".join([_note(result), *parts])


def html(result: dict[str, Any], starts: dict[str, list[Pixels]]) -> str:
    body = [f"<p>{escape(_note(result))}</p>"]
    for title, rows in paper_tables(result).items():
        body += [f"<h2>{escape(title)}</h2>", report.table(rows)]
    episodes = len(next(iter(starts.values()))) - 1
    sheet = pictures.table(starts, ["truth", *(f"start {n + 1}" for n in range(episodes))])
    body += [
        "<h2>Figure 5: the patches chosen from different starts</h2>",
        f"<p>Two episodes have {result['shared_patches']:.0%} of their patches in common. Two "
        "random ones have 19%.</p>",
        report.image(pictures.png(sheet), "the patches chosen from different starts"),
        "<h2>Figure 6: error against the budget</h2>",
        "<p>Published: detached leads end-to-end throughout, and leads random except on SUN360 "
        "at 13 glimpses.</p>",
        report.image(budget_chart(result), "error against the budget"),
    ]
    return report.page("SimGlim", body)


def budget_chart(result: dict[str, Any]) -> bytes:
    curves = {
        name: [method for method in data["methods"] if len(method["budgets"]) > 1]
        for name, data in result["sets"].items()
    }
    curves = {name: methods for name, methods in curves.items() if methods} or {"": []}
    figure = Figure(figsize=(12, 1 + 2.7 * len(curves)), layout="constrained")
    for row, name in zip(figure.subplots(len(curves), 4, squeeze=False), curves, strict=True):
        for axes, metric in zip(row, ("A", "A pasted", "B", "B pasted"), strict=True):
            for method in curves[name]:
                budgets, line = method["budgets"], {"name": _name(method), "peeks": False}
                errors = [metrics[metric] for metrics in budgets.values()]
                report.curve(axes, line, list(map(int, budgets)), errors)
                axes.set_xticks(list(map(int, budgets)))
            axes.set_title(f"{name}: {metric}", parse_math=False)
            axes.set_xlabel("glimpses")
    return report.rendered(figure)


def _note(result: dict[str, Any]) -> str:
    sets = (f"{name}. {tables.scored(data)}" for name, data in result["sets"].items())
    return "\n".join([_NOTE, *sets])


def _name(method: dict[str, Any]) -> str:
    return "{variant} / {policy}".format(**method)


def _row(result: dict[str, Any], data: str, name: str) -> list[str]:
    figures = zip(_SETS, (_PUBLISHED | _QUOTED).get(name, ()), strict=False)
    published = next((f"{figure}" for known, figure in figures if known in data.lower()), "")
    method = next((m for m in result["sets"][data]["methods"] if _name(m) == name), None)
    if method is None:
        return [data, name, *[""] * 5, published, "", ""] if name in _QUOTED and published else []
    metrics = method["metrics"]
    errors = [tables.figure(m["error"], m["interval"], 1) for m in metrics.values()]
    ratios = [
        tables.figure(m["first_over_this"], m["first_over_this_interval"], 3)
        for m in (metrics["A"], metrics["A pasted"])
    ]
    return [data, name, method["weights"], *errors, published, *ratios]
