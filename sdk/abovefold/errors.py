"""The exception hierarchy."""


class AbovefoldError(Exception):
    """The base class of every error that abovefold raises. The message names the cause."""


class InputError(AbovefoldError, ValueError):
    """An argument, a file or a row is invalid. Nothing was written."""


class UnknownArticleError(InputError):
    """An article id is not in the store."""


class ModelError(AbovefoldError):
    """A model or a run is missing, corrupt or too new, or fails an export check."""


class StoreError(AbovefoldError):
    """The store cannot be opened, read or written."""


class DeviceError(AbovefoldError):
    """The requested device cannot be used."""


def summarize_error(error: BaseException) -> str:
    """Return the first line of a third-party error's message, or else its class name."""
    return str(error).strip().partition("\n")[0] or type(error).__name__
