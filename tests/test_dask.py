"""Work sent through joblib's Dask backend to a real cluster gives the results of a local run."""

import joblib
import pandas as pd
import pytest

from hubknn import HubKNNClassifier
from hubknn.study.experiments import make_methods, run
from tests.tasks import blobs

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client():
    """A client of two worker processes, with every port on loopback."""
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    )
    with cluster, distributed.Client(cluster) as client:
        yield client


def tasks_run(client):
    """Count the tasks that the workers have run so far."""
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def test_experiment_on_a_cluster_equals_a_local_run(client, tmp_path):
    methods, settings = make_methods(["hubknn", "CNN"]), {"folds": 3, "noise": 0.1}
    before = tasks_run(client)
    with joblib.parallel_config(backend="dask"):
        remote = run(methods, ["iris", "glass"], **settings)
        cached = run(methods, ["iris", "glass"], cache=tmp_path, **settings)
    assert tasks_run(client) > before
    local = run(methods, ["iris", "glass"], **settings)
    pd.testing.assert_frame_equal(remote, local, check_exact=True)
    pd.testing.assert_frame_equal(cached, local, check_exact=True)


def test_the_tiles_of_one_large_fit_run_on_a_cluster_and_give_the_local_rows(client):
    X, y = blobs(21_000, classes=30, features=6, spread=1.5)
    model = HubKNNClassifier(compression=0.005, n_generations=1, n_jobs=-1, random_state=0)
    local = model.fit(X, y).sample_indices_
    with joblib.parallel_config(backend="dask"), distributed.get_task_stream(client) as stream:
        remote = model.fit(X, y).sample_indices_
    assert any("search_tile" in str(task["key"]) for task in stream.data)
    assert remote.tolist() == local.tolist()
