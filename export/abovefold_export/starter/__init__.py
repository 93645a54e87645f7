"""Starter models: the untrained ``hybrid`` scorer with any encoder. Nothing here imports torch."""
