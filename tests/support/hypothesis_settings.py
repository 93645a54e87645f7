"""Hypothesis settings: seeded, and with no deadline."""

from hypothesis import HealthCheck, settings

SEEDED_SETTINGS = settings(
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)

# For a test whose examples share one function-scoped fixture. The parent is explicit, since this
# module is imported before the profile is loaded.
SHARED_FIXTURE_SETTINGS = settings(
    SEEDED_SETTINGS,
    max_examples=25,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
