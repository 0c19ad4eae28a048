import pytest

from steelyard.files import _direct, _plan


@pytest.fixture(params=["careful", "direct"])
def route(request, monkeypatch):
    """Send even a small file down each route. The direct one may hand it on to the careful one."""
    if request.param == "direct":
        monkeypatch.setattr(_direct, "SMALLEST", 0)
    monkeypatch.setattr(_plan, "BATCH_ROWS", 500)


@pytest.fixture
def save(tmp_path):
    def save(content, name="table.csv", encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(content.encode(encoding) if isinstance(content, str) else content)
        return path

    return save
