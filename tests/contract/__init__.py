"""Ranking behaviour that every model must have, tested through the public API."""
