"""Helpers with no knowledge of recommendation."""
