import pytest
import torch

import kithgraph
from tests.model.graphs import teams


@pytest.fixture(scope="package", autouse=True)
def _one_thread():
    """These graphs are so small that threads only wait for each other."""
    from threadpoolctl import threadpool_limits

    before = torch.get_num_threads()
    torch.set_num_threads(1)
    with threadpool_limits(1):
        yield
    torch.set_num_threads(before)


@pytest.fixture(scope="session")
def company():
    return teams(400)


@pytest.fixture(scope="session")
def salary_model(company):
    """Under default settings."""
    return kithgraph.fit(*company[:2], target="salary", exclude=["team"])


@pytest.fixture(scope="session")
def team_model(company):
    return kithgraph.fit(*company[:2], target="team", features=[])
