import os
import signal

import numpy as np
import pytest

from garbf_cluster.live.hosts import node_for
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


def test_shards_are_dealt_to_the_cores_of_living_nodes():
    nodes = [("head", 0, True), ("a", 1, True), ("b", 2, True), ("lost", 4, False)]
    nodes = [{"NodeID": name, "Resources": {"CPU": cores}, "Alive": alive} for name, cores, alive in nodes]
    assert [node_for(shard, nodes) for shard in range(4)] == ["a", "b", "b", "a"]
    assert node_for(3, nodes[:1]) == "head"
