import contextlib

import pytest
from kafka_rig.app import CLIENTS, App


@pytest.fixture(params=CLIENTS)
def client_name(request):
    return request.param


@pytest.fixture
def new_app(broker):
    """Makes apps on the session's broker, and shows their workers' logs if the test fails."""
    with contextlib.ExitStack() as apps:

        def make(stream=(), **kafka):
            app = apps.enter_context(App(broker, stream, **kafka))
            app.callback(lambda: print(*(worker.log for worker in app.workers), sep="\n"))
            return app

        yield make
