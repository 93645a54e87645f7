"""Persistence and inter-process locking. All of the store's SQL is in this package."""
