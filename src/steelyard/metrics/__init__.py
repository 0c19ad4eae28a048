"""Metrics and plots that stay honest when one class is rare."""
