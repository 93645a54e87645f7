"""Near-duplicate detection: signatures, pairwise matching, and assignment to groups."""
