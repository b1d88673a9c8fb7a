import pytest

from tests.support.browser import chromium, visiting


@pytest.fixture(scope="module")
def browser():
    """It ends with the module, because Playwright's event loop would break `asyncio.run` in other tests."""
    with chromium() as running:
        yield running


@pytest.fixture
def visit(browser, service):
    """Opens a page of the console. Each module has its own fixture `service`."""
    with visiting(browser, service.http.base_url) as visit:
        yield visit
