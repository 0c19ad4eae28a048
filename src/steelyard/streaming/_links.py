"""Tomek links: the small classes find their nearest rows in one pass, and those check back."""

from collections.abc import Collection

import numpy as np
import polars as pl

from steelyard._notes import taking_notes
from steelyard.streaming._batch import Batch, among
from steelyard.streaming._engine import Engine
from steelyard.streaming._metric import Metric
from steelyard.streaming._search import crowd_of, poll
from steelyard.streaming._survey import View, survey
from steelyard.under_sampling import TomekLinks
from steelyard.under_sampling._tomek import match
from steelyard.under_sampling.base import may_go

_POINT = ["point", "code"]
_END = [*_POINT, "copies", "key"]


def linked_rows(
    engine: Engine, sampler: TomekLinks, classes: Collection[int]
) -> tuple[View, pl.DataFrame]:
    """Return the table's view, and the rows to drop: their `key`, `code`, and how many `times`.

    `shared` marks the keys that may have more copies than are dropped.
    """
    census = engine.census
    small = np.flatnonzero(census.ranks > 0).tolist()
    view, rare = survey(engine, small)
    metric = Metric(view, census, sampler.scale, sampler.n_jobs)
    pairs = pl.concat(_mutual_pairs(block, engine, metric) for block in rare.blocks(small))
    points = _matched(pairs, metric).filter(
        pl.col("times") > 0, pl.col("code").is_in(list(classes))
    )
    with taking_notes(census) as notes:
        codes, times = points["code"].to_numpy(), points["times"].to_numpy()
        points = points.filter(may_go(codes, times, census.counts, notes))
    dropped = points.filter(copies=1).select("key", "code", "times", shared=False)
    if len(several := points.filter(pl.col("copies") > 1)):
        dropped = pl.concat([dropped, _copies_that_go(several, engine, metric)])
    return view, dropped


def _mutual_pairs(block: Batch, engine: Engine, metric: Metric) -> pl.DataFrame:
    """Pairs of points of different classes, neither of which has a nearer row than the other."""
    crowd = crowd_of(metric.view.table(block.features), block.codes, metric)
    own = pl.DataFrame({"point": crowd.fingerprints(np.arange(len(block))), "code": block.codes})
    firsts = own.select(pl.struct(_POINT).is_first_distinct()).to_series().to_numpy()
    own = own.filter(firsts).cast({"code": pl.Int16}).with_row_index("query")
    votes = poll(block.where(firsts), engine, metric, 2, points=True)
    asking = votes.join(own, ["query", *_POINT]).select("query", first=pl.struct(_END))
    # Asked from both ends, a pair is kept from the smaller class's.
    ranks, asked = metric.census.ranks, own["code"].gather(votes["query"])
    hits = votes.filter(ranks[votes["code"].to_numpy()] < ranks[asked.to_numpy()])
    if len(hits):
        keys, back = np.unique(hits["key"].to_numpy(), return_inverse=True)
        answers = poll(engine.fetch(keys), engine, metric, 2, points=False)
        nearest = answers.group_by("query", maintain_order=True).last()["squared"]
        hits = hits.filter(nearest.gather(back) >= hits["squared"])
    return hits.join(asking, "query").select("first", second=pl.struct(_END))


def _matched(pairs: pl.DataFrame, metric: Metric) -> pl.DataFrame:
    """Each point of the pairs, and how many `times` it is linked."""
    ends = [pairs[end].struct.unnest() for end in ("first", "second")]
    points = pl.concat(ends).unique(_POINT).with_row_index("place")
    places = [end.join(points, _POINT, maintain_order="left")["place"].to_numpy() for end in ends]
    first, second = np.unique(np.array(places, np.intp), axis=1)
    ranks, hashes = metric.census.ranks[points["code"].to_numpy()], points["point"].to_numpy()
    times = match(points["copies"].to_numpy(), ranks, first, second, hashes.take)
    return points.with_columns(times=times)


def _copies_that_go(points: pl.DataFrame, engine: Engine, metric: Metric) -> pl.DataFrame:
    """Copies can differ in an identifier. As in memory, those of highest fingerprint go."""
    wanted = points.select(*_POINT, allowed="times")

    def highest(*parts: pl.DataFrame) -> pl.DataFrame:
        rows = pl.concat(parts).group_by(pl.exclude("times")).sum()
        before = (pl.col("times").cum_sum() - pl.col("times")).over(_POINT)
        times = pl.min_horizontal("times", pl.col("allowed") - before)
        rows = rows.sort("fingerprint", "key", descending=True).with_columns(times=times)
        return rows.filter(pl.col("times") > 0)

    def read(batch: Batch, _: pl.DataFrame | None) -> pl.DataFrame:
        table = metric.view.table(batch.features)
        hashes = crowd_of(table, batch.codes, metric).fingerprints(np.arange(len(batch)))
        rows = np.flatnonzero(among(hashes, wanted["point"].to_numpy()))
        found = {
            "point": hashes[rows],
            "code": batch.codes[rows].astype(np.int16),
            "key": batch.keys[rows],
            "fingerprint": table.fingerprints(rows),
            "times": np.ones(len(rows), np.int64),
        }
        return highest(
            pl.DataFrame(found).join(wanted, _POINT).select(pl.exclude("times"), "times")
        )

    going = engine.fold(read, highest, "Choosing among copies")
    assert going is not None
    return going.select("key", "code", "times", shared=True)
