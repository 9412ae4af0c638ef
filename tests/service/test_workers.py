import os
import signal

import numpy as np
import pytest

from serving import SMALL, create, feed, serving, signals


@pytest.mark.usefixtures("shared_ray")
@pytest.mark.parametrize(("model", "ranks"), [(SMALL, 0), ({"kind": "ran-qr"}, 1), ({"kind": "auto"}, 0)])
def test_actors_give_the_forecasts_of_run_though_one_is_killed(tmp_path, model, ranks):
    values = signals(6, 1500)
    with serving(tmp_path, model, cluster={"backend": "ray", "mpi_ranks": ranks}) as service:
        forecasts = [feed(service.client, values, 0, 700)]
        service.save()
        forecasts.append(feed(service.client, values, 700, 1000))
        os.kill(service.http.get("/activity").json()["workers"][0]["pid"], signal.SIGKILL)
        forecasts.append(feed(service.client, values, 1000, 1500))
        assert [lane.rebuilds for lane in service.engine.lanes] == [1, 0]
    np.testing.assert_array_equal(np.hstack(forecasts), [create(model).run(row) for row in values])
