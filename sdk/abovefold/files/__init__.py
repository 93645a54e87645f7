"""Parsers for input files, shared by the CLI and the trainer."""

from abovefold.files.articles import read_articles

__all__ = ["read_articles"]
