import pytest

from bridge.training.trainer import SCHEDULES, Schedule


@pytest.fixture(autouse=True)
def short_stages(monkeypatch):
    """These tests compare two ways of training one model, which need not be a good one."""
    monkeypatch.setitem(SCHEDULES, "mono", Schedule(4, (1, 2, 3)))
    monkeypatch.setitem(SCHEDULES, "sat", Schedule(4, (2,), (1, 3)))
