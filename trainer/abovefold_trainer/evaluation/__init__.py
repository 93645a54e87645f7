"""Evaluation by chronological replay of a click log. This package does not import torch."""
