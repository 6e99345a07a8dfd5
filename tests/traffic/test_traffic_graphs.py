import pickle

import numpy as np
import pandas as pd
import pytest

from unidata import TrafficDataset, read_adjacency

IDS = ["400300", "400100", "400200"]
LENGTHS = np.array([[0, 2.5, 0], [0, 0, 10], [0, 0, 0]], np.float32)


def written(tmp_path, text):
    (tmp_path / "graph.csv").write_text(text)
    return tmp_path / "graph.csv"


@pytest.mark.parametrize(
    "text",
    [
        "from,to,cost\n400300,400100,2.5\n400100,400200,10\n",
        "400300,400100,2.5\n400100,400200,10\n400300,400100,2.5\n",
        "Roads\n\nCost;To;From\n2,5;400100;400300\n10;400200.0;400100.0\n",
        "edge,from,to,distance\n1,400300,400100,2.5\n2,400100,400200,10\n",
        "node1,node2,distance\n400300,400100,2.5\n400100,400200,10\n",
        "0,1,2.5\n1,2,10\n",
        "0,2.5,0\n0,0,10\n0,0,0\n",
        ",400100,400200,400300\n400100,0,10,0\n400200,0,0,0\n400300,2.5,0,0\n",
    ],
)
def test_each_form_is_aligned_with_the_series(tmp_path, text):
    data = TrafficDataset(pd.DataFrame(np.ones((30, 3)), columns=IDS))
    assert np.array_equal(data.adjacency(written(tmp_path, text), weights="distance"), LENGTHS)
    assert np.array_equal(data.adjacency(written(tmp_path, text), weights="binary"), LENGTHS > 0)


def test_pickles_arrays_and_a_subset_of_sensors(tmp_path):
    order = [1, 2, 0]
    ids = [IDS[i] for i in order]
    (tmp_path / "a.pkl").write_bytes(
        pickle.dumps([ids, dict(zip(ids, range(3), strict=True)), LENGTHS[order][:, order]], 2)
    )
    np.save(tmp_path / "a.npy", LENGTHS)
    data = TrafficDataset(pd.DataFrame(np.ones((30, 3)), columns=IDS), sensors=["400200", "400100"])
    for name in ("a.pkl", "a.npy"):
        assert data.adjacency(tmp_path / name).tolist() == [[0, 0], [10, 0]]


def test_sensors_numbered_in_another_order_and_named_by_words(tmp_path):
    pd.DataFrame(LENGTHS).to_csv(tmp_path / "dense.csv")
    assert np.array_equal(read_adjacency(tmp_path / "dense.csv", [2, 1, 0]), LENGTHS[::-1, ::-1])
    assert np.array_equal(read_adjacency(written(tmp_path, "n,s\ns,e\n"), ["n", "s", "e"]), LENGTHS > 0)
    assert read_adjacency(tmp_path / "dense.csv", weights="gaussian").diagonal().tolist() == [1] * 3


def test_unknown_ids_are_named(tmp_path):
    path = written(tmp_path, "from,to\n400300,400100\n400100,999999\n")
    with pytest.raises(ValueError, match="'999999'"):
        read_adjacency(path, IDS)
    assert read_adjacency(path, IDS, unknown="skip").sum() == 1
    with pytest.raises(ValueError, match="sensors="):
        read_adjacency(path)


def test_normalisation_survives_a_lone_sensor(tmp_path):
    path = written(tmp_path, "from,to,weight\n0,1,1\n1,2,3\n")
    walk = read_adjacency(path, 4, undirected=True, normalize="random_walk")
    assert walk.tolist() == [[0, 1, 0, 0], [0.25, 0, 0.75, 0], [0, 1, 0, 0], [0, 0, 0, 0]]
    symmetric = read_adjacency(path, 4, undirected=True, normalize="symmetric")
    assert np.allclose(symmetric, np.sqrt(walk * walk.T))


def test_real_bay_distances_give_the_published_matrix(real_data):
    folder = real_data / "traffic/dcrnn/sensor_graph"
    ours = read_adjacency(
        folder / "distances_bay_2017.csv", folder / "graph_sensor_locations_bay.csv", weights="gaussian"
    )
    published = pickle.loads((folder / "adj_mx_bay.pkl").read_bytes(), encoding="latin-1")[2]
    assert np.abs(ours - published).max() < 1e-6
    assert np.array_equal(read_adjacency(folder / "adj_mx_bay.pkl"), published)


def test_real_los_angeles_graphs_agree(real_data):
    data, folder = (
        TrafficDataset(real_data / "traffic/tgcn/los_speed.csv"),
        real_data / "traffic/dcrnn/sensor_graph",
    )
    dense = data.adjacency(real_data / "traffic/tgcn/los_adj.csv")
    assert np.allclose(dense, data.adjacency(folder / "adj_mx.pkl", undirected=True), atol=1e-6)
    for ids in ("graph_sensor_ids.txt", "graph_sensor_locations.csv"):
        assert np.allclose(
            dense, read_adjacency(folder / "adj_mx.pkl", folder / ids, undirected=True), atol=1e-6
        )


@pytest.mark.parametrize(
    ("name", "sensors", "edges"), [("03", 358, 547), ("04", 307, 340), ("07", 883, 866), ("08", 170, 277)]
)
def test_real_pems_graphs(real_data, name, sensors, edges):
    graph = read_adjacency(real_data / f"traffic/astgnn_pems_graphs/PEMS{name}/PEMS{name}.csv")
    assert graph.shape == (sensors, sensors) and graph.sum() == edges


@pytest.mark.parametrize("weights", ["distance", "gaussian"])
def test_an_edge_list_without_lengths_gives_no_weights(tmp_path, weights):
    (tmp_path / "edges.csv").write_text("from,to\n0,1\n1,2\n2,3\n")
    assert read_adjacency(tmp_path / "edges.csv").sum() == 3
    with pytest.raises(ValueError, match="no column of lengths"):
        read_adjacency(tmp_path / "edges.csv", weights=weights)
