import pytest


def sampled(cases, every):
    """All but one in that many are `slow`."""
    return [pytest.param(case, marks=[pytest.mark.slow] * bool(n % every)) for n, case in enumerate(cases)]
