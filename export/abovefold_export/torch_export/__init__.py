"""Export from torch, and parity checks against it."""
