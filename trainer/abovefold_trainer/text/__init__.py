"""Sentence embeddings for training."""
