"""Resample a table that is larger than memory. Only `resample` and `METHODS` are public.

An `Engine` moves rows: it makes passes over a table, on one machine or on Spark. Planning is the
same for both. The small classes are held in memory; what a sampler's planner would ask of the whole
table is answered by passes; and the planner then runs on the held rows, a piece of its plan at a
time. The result is a set of `Changes`, which the engine carries out.
"""

from steelyard.streaming._changes import METHODS
from steelyard.streaming._lazy import resample

__all__ = ["METHODS", "resample"]
