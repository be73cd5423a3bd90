from tests.long_calls import _long_calls  # noqa: F401
