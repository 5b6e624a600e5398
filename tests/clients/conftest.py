from contextlib import closing

import pytest

from tests.clients.devices import REACT_NATIVE, Chromium, Process, jvm
from tests.clients.network import network_to


@pytest.fixture
def network(app):
    with network_to(app) as network:
        yield network


@pytest.fixture(params=["chromium", "react_native", "jvm"])
def device(request, network, tmp_path):
    if request.param == "chromium":
        made = Chromium(network, *map(request.getfixturevalue, ["page", "site"]))
    else:
        command = jvm() if request.param == "jvm" else REACT_NATIVE
        made = Process(network, tmp_path / "device", command)
    with closing(made):
        yield made
