"""Reading the CSV files that describe a folder."""

import csv
import io
from pathlib import Path

from look_around_ros.errors import InputError, refuse_misspelt
from look_around_ros.files import read_small


def read_table(path: Path, *needed: str, optional: tuple[str, ...] = ()) -> list[dict[str, str]]:
    """Rows by lower-case column name, without blank ones. A `path` column gets forward slashes."""
    try:
        text = read_small(path, 500).decode("utf-8-sig")
        delimiter = max(",;\t", key=text.partition("\n")[0].count)
        reader = csv.DictReader(io.StringIO(text, None), restval="", delimiter=delimiter)
        rows = [{k.strip().lower(): v.strip() for k, v in row.items() if k} for row in reader]
    except (UnicodeDecodeError, csv.Error) as error:
        raise InputError(f"{path} is not a CSV file in UTF-8: save it as one") from error
    refuse_misspelt(f"column of {path}:", rows[0] if rows else (), needed + optional)
    if missing := [name for name in needed if rows and name not in rows[0]]:
        raise InputError(f"{path} needs the column {', '.join(missing)} in its first line")
    for row in rows:
        if row.get("path"):
            row["path"] = Path(row["path"].replace("\\", "/")).as_posix()
    return [row for row in rows if any(row.values())]
