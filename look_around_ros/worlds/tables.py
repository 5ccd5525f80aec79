"""Reading the CSV files that describe a folder."""

import csv
import io
import re
from pathlib import Path

from look_around_ros.errors import InputError, refuse_misspelt
from look_around_ros.files import read_small
from look_around_ros.settings.file_kinds import table_encoding


def read_table(path: Path, *needed: str, optional: tuple[str, ...] = ()) -> list[dict[str, str]]:
    """Rows by lower-case column name, without blank ones. A `path` column gets forward slashes.

    The header is the first line that names the first of the `needed` columns.
    """
    try:
        content = read_small(path, 500)
        lines = io.StringIO(content.decode(table_encoding(content)), None).readlines()
        named = re.compile(rf"""(^|[,;\t])[\s"]*{needed[0]}[\s"]*($|[,;\t])""", re.IGNORECASE)
        start = next((number for number, line in enumerate(lines) if named.search(line)), 0)
        delimiter = max(",;\t", key="".join(lines[start : start + 1]).count)
        reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
        header = [name.strip().lower() for name in next(reader, [])]
        cells = [(start + reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except (UnicodeDecodeError, csv.Error) as error:
        raise InputError(f"{path} is not a CSV file in UTF-8: save it as one") from error
    refuse_misspelt(f"column of {path}:", header, needed + optional)
    if missing := [name for name in needed if lines and name not in header]:
        raise InputError(f"{path} needs the column {', '.join(missing)} in its first line")
    if twice := [name for name in needed + optional if header.count(name) > 1]:
        raise InputError(f"{path} has the column {twice[0]} twice")
    rows = []
    for number, values in cells:
        if any(values[len(header) :]):
            raise InputError(
                f"{path} has more cells in line {number} than columns: "
                f"put a value that holds {delimiter!r} in quotes"
            )
        row = dict.fromkeys(header, "") | dict(zip(header, values, strict=False))
        if row.get("path"):
            row["path"] = Path(row["path"].replace("\\", "/")).as_posix()
        if any(values):
            rows.append(row)
    return rows
