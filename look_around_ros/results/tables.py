"""A comparison as rows of text."""

from typing import Any

PEEKS = "* peeks at the scene, which no robot can do"


def scored(result: dict[str, Any]) -> str:
    """Which scenes the figures are from, and whether they were held out."""
    text = f"Scored: {result['scored']}"
    if result["left_out"]:
        text += f", less {result['left_out']} that a method was fitted or chosen on"
    if result["not_held_out"]:
        text += (
            f". NOT HELD OUT: a method was fitted or chosen on {result['not_held_out']} of these "
            f"{result['scenes']}, so expect worse on new ones"
        )
    return text + "."


def headline(result: dict[str, Any]) -> str:
    return (
        "Task {task}: {scenes} scenes of {places} places, {starts} start(s) each. {metric}, "
        "with 95% intervals from resampling places.\n".format(**result)
        + scored(result)
    )


def rows(result: dict[str, Any]) -> list[list[str]]:
    """A heading and a row a method. Differences and ratios are paired with the first method."""
    if "by_time" in result["methods"][0]:
        return _rows_by_time(result["methods"])
    published = any("published" in method for method in result["methods"])
    table = [["agent / policy", "glimpses", "seconds", "error", "first - this", "first / this"]]
    if published:
        table[0].append("published")
    for method in result["methods"]:
        row = [marked_name(method), f"{method['glimpses']:.1f}"]
        row += [f"{method['seconds'][-1]:.1f}", figure(method["error"][-1], method["interval"], 2)]
        for key, digits in (("first_minus_this", 2), ("first_over_this", 3)):
            row.append(figure(method.get(key), method.get(f"{key}_interval"), digits))
        if published:
            row.append(figure(method.get("published"), None, 2))
        table.append(row)
    return table


def _rows_by_time(methods: list[dict[str, Any]]) -> list[list[str]]:
    table = [["agent / policy", "seconds", "frames", "seen", "error", "expected", "first / this"]]
    for index, seconds in reversed(list(enumerate(methods[0]["seconds"]))):
        for method in methods:
            summary, seen = method["by_time"][index], method.get("seen")
            row = [method["name"], f"{seconds:g}", f"{method['frames'][index]:.0f}"]
            row.append(f"{seen[index]:.0%}" if seen else "")
            row.append(figure(method["error"][index], summary["interval"], 2))
            expected = method.get("expected_error")
            row.append(figure(expected and expected[index], None, 2))
            ratio = summary.get("first_over_this")
            table.append([*row, figure(ratio, summary.get("first_over_this_interval"), 3)])
    return table


def text(result: dict[str, Any]) -> str:
    lines = [headline(result), "", *aligned(rows(result))]
    for name, table in other_metrics(result).items():
        lines += ["", name, *aligned(table)]
    if any(method["peeks"] for method in result["methods"]):
        lines.append(PEEKS)
    return "\n".join(lines)


def other_metrics(result: dict[str, Any]) -> dict[str, list[list[str]]]:
    """The same rows for each of a task's further metrics, by title."""
    methods = result["methods"]
    return {
        f"Metric {name}": rows(
            {"methods": [method | method["metrics"][name] for method in methods]}
        )
        for name in list(methods[0].get("metrics", ()))[1:]
    }


def transfer_headline(result: dict[str, Any]) -> str:
    return (
        "{scenes} test items of {classes} classes, every start, mean of {seeds} seed(s). Accuracy "
        "in percent, with 95% intervals from resampling places.\n".format(**result)
        + scored(result)
    )


def transfer_rows(result: dict[str, Any]) -> list[list[str]]:
    table = [
        [
            "policy",
            "balanced, by glimpse",
            "balanced, at the end",
            "first - this",
            "by seed",
            "plain",
        ]
    ]
    first = result["methods"][0]["balanced_accuracy"][-1]
    for index, method in enumerate(result["methods"]):
        curve = method["balanced_accuracy"]
        lead = figure(first - curve[-1] if index else None, method["first_minus_this_interval"], 1)
        each = [
            " ".join(f"{value:.1f}" for value in values) for values in (curve, method["by_seed"])
        ]
        name, final = marked_name(method), figure(curve[-1], method["interval"], 1)
        table.append([name, each[0], final, lead, each[1], f"{method['accuracy'][-1]:.1f}"])
    return table


def transfer_text(result: dict[str, Any]) -> str:
    return "\n".join([transfer_headline(result), "", *aligned(transfer_rows(result)), PEEKS])


def marked_name(method: dict[str, Any]) -> str:
    """With a star if the method peeks."""
    return f"{method['name']} *" if method["peeks"] else method["name"]


def aligned(table: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in table]


def figure(value: float | None, interval: list[float] | None, digits: int) -> str:
    if value is None:
        return ""
    bounds = f" [{interval[0]:.{digits}f}, {interval[1]:.{digits}f}]" if interval else ""
    return f"{value:.{digits}f}{bounds}"
