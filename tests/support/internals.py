"""The tests' only access to a ``Recommender``'s private attributes."""


def lock_for_writing(recommender):
    """Return a context manager that holds the store's lock, as a slow write would."""
    return recommender._components.repository.lock_for_writing()
