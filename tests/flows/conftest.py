import time

import pytest

from tests.flows.support import found_firm


@pytest.fixture
def firm(db, prefect_server):
    found_firm(db)
    return db


@pytest.fixture
def client(prefect_server):
    from prefect.client.orchestration import get_client

    with get_client(sync_client=True) as found:
        yield found


@pytest.fixture
def eventually():
    """Wait for a condition. The limit only keeps a broken test from hanging."""

    def wait(condition):
        limit = time.monotonic() + 300
        while not (found := condition()):
            assert time.monotonic() < limit, "It never happened."
            time.sleep(0.5)
        return found

    return wait
