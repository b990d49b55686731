"""Stored results, summarised for the terminal, JSON, the dashboard and a page."""
