"""A comparison as one page that needs no network, for a browser or a notebook."""

from steelyard.report._page import is_report, render, render_diagnosis, render_notebook

__all__ = ["is_report", "render", "render_diagnosis", "render_notebook"]
