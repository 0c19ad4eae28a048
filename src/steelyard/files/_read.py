"""Read a CSV or Parquet file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from steelyard.exceptions import InputError
from steelyard.files._atomic import StrPath


@dataclass
class TableFile:
    frame: pl.DataFrame
    target: str | None

    @property
    def X(self) -> pl.DataFrame:
        return self.frame.drop(self.y.name)

    @property
    def y(self) -> pl.Series:
        assert self.target is not None
        return self.frame[self.target]

    def find(self, name: str | int) -> str:
        if name in self.frame.columns:
            return str(name)
        if str(name).removeprefix("-").isdigit():
            return self.frame.columns[int(name)]
        raise InputError(f"There is no column {name!r}.")

    def describe(self, names: list[str]) -> list[dict[str, Any]]:
        return [{"name": name} for name in names]

    def write(self, path: Path, *, added: pl.DataFrame | None = None) -> None:
        frame = self.frame if added is None else self.frame.hstack(added)
        (frame.write_parquet if path.suffix == ".parquet" else frame.write_csv)(path)


def check_table_output(path: StrPath) -> None:
    if Path(path).suffix not in (".csv", ".parquet"):
        raise InputError(f"{path} must end in .csv or .parquet.")


def open_table(
    source: StrPath,
    target: str | int | None = None,
    *,
    columns: list[dict[str, Any]] | None = None,
    **options: Any,
) -> TableFile:
    if Path(source).suffix == ".parquet":
        table = TableFile(pl.read_parquet(str(source)), None)
    else:
        missing = ["", " ", "?", "NA"]
        table = TableFile(
            pl.read_csv(str(source), null_values=missing, infer_schema_length=None), None
        )
    table.target = None if target is None else table.find(target)
    return table


def read_table(source: StrPath, target: str | int | None = None, **options: Any) -> pl.DataFrame:
    return open_table(source, target, **options).frame
