"""Spark's columns as a sampler's: an ML vector is a column for each of its elements."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import pyarrow.compute as pc
from pyspark.sql.types import StructField, StructType

from steelyard._arrays import Floats, ranks_within
from steelyard._table import Kind
from steelyard.exceptions import InputError
from steelyard.streaming._batch import Reading

LONGEST_VECTOR = 10_000


def is_vector(field: StructField) -> bool:
    return type(field.dataType).__name__ == "VectorUDT"  # Either of pyspark.ml and pyspark.mllib.


class Vector(NamedTuple):
    """A vector column's elements, and those that its ML attributes call nominal or binary."""

    names: list[str]
    nominal: list[str]
    binary: list[str]

    @staticmethod
    def of(field: StructField, size: int) -> "Vector":
        if size > LONGEST_VECTOR:
            raise InputError(
                f"The vectors in {field.name!r} have {size:,} elements; the limit is "
                f"{LONGEST_VECTOR:,}, since they are searched dense. Use fewer features."
            )
        names = [f"{field.name}[{place}]" for place in range(size)]
        attributes = field.metadata.get("ml_attr", {}).get("attrs", {})
        marked = ([names[a["idx"]] for a in attributes.get(k, ())] for k in ("nominal", "binary"))
        return Vector(names, *marked)


class SparkReading(Reading):
    """`sizes` has each vector column's length. The `carried` columns take no part in distances."""

    orders_by_key = True

    def __init__(
        self,
        schema: StructType,
        target: str,
        tally: pl.DataFrame,
        sizes: dict[str, int],
        carried: Collection[str],
    ) -> None:
        super().__init__(target, tally)
        self.names = schema.names
        self.vectors = {name: Vector.of(schema[name], size) for name, size in sizes.items()}
        self.features: list[str] = []
        kinds: dict[str, Kind] = {}
        for field in schema:
            if vector := self.vectors.get(field.name):
                self.features += vector.names
                kinds |= dict.fromkeys(vector.nominal, Kind.CATEGORY)
            elif field.name != target:
                self.features.append(field.name)
                if field.metadata.get("ml_attr", {}).get("type") == "nominal":
                    kinds[field.name] = Kind.CATEGORY
        kinds |= dict.fromkeys(carried, Kind.IDENTIFIER)
        self.kinds = {place: kinds[n] for place, n in enumerate(self.features) if n in kinds}

    def parse(self, cells: pl.DataFrame) -> pl.DataFrame:
        columns: list[pl.Series] = []
        for column in cells:
            if vector := self.vectors.get(column.name):
                elements = pl.DataFrame(
                    _dense(column, len(vector.names)), vector.names, orient="row"
                )
                flags = [elements[name].fill_nan(None) != 0 for name in vector.binary]
                columns.extend(elements.with_columns(flags).get_columns())
            else:
                columns.append(column)
        return pl.DataFrame(columns)

    def spell(self, values: pl.DataFrame) -> pl.DataFrame:
        """Undo `parse`. New vectors are dense."""
        return pl.DataFrame(
            _vectors(values[self.vectors[name].names]).alias(name)
            if name in self.vectors
            else values[name]
            for name in self.names
        )


def _dense(vectors: pl.Series, size: int) -> Floats:
    """A row for each vector, which Spark stores as (type, size, indices, values)."""
    values: Any = vectors.struct.field("values")
    is_sparse = (vectors.struct.field("type") == 0).fill_null(False)
    lengths = values.list.len().fill_null(0).cast(pl.Int64)
    sizes = vectors.struct.field("size").cast(pl.Int64).zip_with(is_sparse, lengths)
    if len(others := sizes.filter(vectors.is_not_null() & (sizes != size))):
        raise InputError(
            f"The vectors in {vectors.name!r} differ in length: {size} and {others[0]}. "
            "Give them all the same elements."
        )
    rows = np.repeat(np.arange(len(vectors)), lengths.to_numpy())
    columns = ranks_within(lengths.to_numpy())
    indices = vectors.struct.field("indices").filter(is_sparse)
    columns[is_sparse.to_numpy()[rows]] = pc.list_flatten(indices.to_arrow())
    matrix = np.zeros((len(vectors), size))
    matrix[rows, columns] = pc.list_flatten(values.to_arrow())
    matrix[vectors.is_null().to_numpy()] = np.nan
    return matrix


def _vectors(elements: pl.DataFrame) -> pl.Series:
    matrix = elements.cast(pl.Float64).to_numpy(order="c")
    vector = pl.struct(
        type=pl.lit(1, pl.Int8),
        size=pl.lit(None, pl.Int32),
        indices=pl.lit(None, pl.List(pl.Int32)),
        values=pl.Series(matrix).arr.to_list(),
    )
    return pl.select(pl.when(pl.Series(~np.isnan(matrix).all(axis=1))).then(vector)).to_series()
