"""The measurements of ``abovefold benchmark``."""
