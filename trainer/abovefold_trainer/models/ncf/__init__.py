"""The four NCF variants of Juarto and Girsang (2021)."""
