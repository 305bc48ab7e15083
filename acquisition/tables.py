"""Tables as people and spreadsheets save them, and as Limen writes them."""

import csv
import io
import re
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd

MAX_TABLE_BYTES = 200_000_000

Table = Path | str | pd.DataFrame

_MISSING = ("", "n/a", "na", "nan", "#n/a")
_NUMBER = r"[+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][+-]?\d+)?"
_FORMULA = r"[=+\-@\t\r]"


def name_of(table: Table) -> str:
    """What messages call a table."""
    return "The DataFrame" if isinstance(table, pd.DataFrame) else str(table)


def read_table(table: Table, text: Collection[str] = ()) -> pd.DataFrame:
    """Read a table whose first line names its columns, separated by tabs, semicolons or commas.

    Column names come in lower case, with underscores for spaces. The index is each row's line in the file,
    for messages. Empty rows are dropped, and empty or `n/a` cells are NaN. A column becomes numeric if all
    its cells are numbers, with decimal points or decimal commas, unless it is named in `text`. A DataFrame
    is read as the file that it would make.
    """
    path = name_of(table)
    content = _text(Path(table)) if isinstance(table, Path | str) else table.to_csv(sep="\t", index=False)
    rows = _rows(content, path)
    if not rows:
        raise ValueError(f"{path} is empty. Its first line must name the columns.")
    names = ["_".join(name.lower().split()) for name in rows.pop(min(rows))]
    while not names[-1]:
        names.pop()
    for name in filter(None, names):
        if names.count(name) > 1:
            raise ValueError(f"{path} has two columns called {name!r}. Rename or remove one.")
    for line, cells in rows.items():
        if any(cells[len(names) :]):
            raise ValueError(
                f"{path}, line {line}: there are more cells than the first line has column names "
                f"({', '.join(names)}). The first line must name every column, with no title above it, and "
                "decimal commas need semicolons or tabs between the cells."
            )
    padded = [(cells + [""] * len(names))[: len(names)] for cells in rows.values()]
    cells = pd.DataFrame(padded, index=list(rows), columns=names, dtype=object)
    columns = {name: _typed(cells[name], name in text, path) for name in names if name}
    return pd.DataFrame(columns, index=cells.index)


def _text(path: Path) -> str:
    if not path.is_file():
        raise FileNotFoundError(f"There is no table {path}.")
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise ValueError(f"{path} is larger than {MAX_TABLE_BYTES // 10**6} MB, the limit for a table.")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".') from None


def _rows(content: str, path: str) -> dict[int, list[str]]:
    header = content.lstrip().partition("\n")[0]
    # Excel's way to name the separator, in a line of its own.
    content = re.sub(r"\Asep=[\t;,]$", "", content, flags=re.M)
    reader = csv.reader(io.StringIO(content), delimiter=max("\t;,", key=header.count), strict=True)
    rows = {}
    try:
        for row in reader:
            rows[reader.line_num] = [cell.strip() for cell in row]
    except csv.Error as error:
        raise ValueError(f"{path}, line {reader.line_num}: {error}. Check the quotation marks.") from None
    return {line: cells for line, cells in rows.items() if any(cells)}


def _typed(cells: pd.Series, keep_text: bool, path: str) -> pd.Series:
    missing = cells.str.lower().isin(_MISSING)
    digits = cells[~missing].str.replace("−", "-")
    if keep_text or not digits.str.fullmatch(_NUMBER).all():
        return cells.str.replace(f"^'(?={_FORMULA})", "", regex=True).mask(missing)
    commas, points = (digits[digits.str.contains(mark, regex=False)] for mark in ",.")
    if len(commas) and len(points):
        raise ValueError(
            f"{path}, column {cells.name}: line {commas.index[0]} has {commas.iloc[0]} and line "
            f"{points.index[0]} has {points.iloc[0]}. Use one decimal mark, and no thousands separator."
        )
    whole = digits.str.fullmatch(r"[+-]?\d{1,18}").all()
    return digits.str.replace(",", ".").astype(int if whole else float).reindex(cells.index)


def require_columns(frame: pd.DataFrame, names: Collection[str], path: Path | str) -> None:
    missing = [name for name in names if name not in frame]
    if missing:
        raise ValueError(
            f"{path} has no column {', '.join(missing)}. Its first line must name the columns "
            f"{', '.join(names)}; it names {', '.join(frame.columns)}."
        )


def numbers(frame: pd.DataFrame, name: str, path: Path | str, allow_missing: bool = False) -> np.ndarray:
    """A column of `read_table`'s as floats, or an error that names the first line without a number."""
    for line, cell in frame[name].items():
        if pd.isna(cell):
            if not allow_missing:
                raise ValueError(f"{path}, line {line}: {name} is missing. Fill it in, or remove the row.")
        elif not (
            re.fullmatch(_NUMBER, cell.replace("−", "-")) if isinstance(cell, str) else np.isfinite(cell)
        ):
            raise ValueError(
                f"{path}, line {line}: {name} is {cell!r}. Give a plain number, without a unit or a "
                "thousands separator."
            )
    return frame[name].to_numpy(dtype=float)


def write_table(frame: pd.DataFrame, path: Path | str) -> None:
    """Write tab-separated UTF-8, with `n/a` for what is missing.

    Text that a spreadsheet would run as a formula gets a leading apostrophe, which `read_table` removes.
    """
    safe = frame.rename(columns=_inert)
    for name in safe.select_dtypes(exclude=["number", "bool"]):
        safe[name] = safe[name].astype(object).map(_inert)
    safe.to_csv(path, sep="\t", index=False, na_rep="n/a", encoding="utf-8", lineterminator="\n")


def _inert(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    one_line = re.sub(r"[\t\r\n]+", " ", cell).strip()
    return f"'{one_line}" if re.match(_FORMULA, one_line) else one_line
