"""In-memory data structures. They perform no I/O and take no locks."""
