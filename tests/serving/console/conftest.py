import pytest

from tests.support.browser import chromium


@pytest.fixture(scope="module")
def browser():
    """It ends with the module, because Playwright's event loop would break `asyncio.run` in other tests."""
    with chromium() as running:
        yield running
