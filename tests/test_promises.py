"""Every check, on every registered kind, in every framework."""

import pytest

import unidata
from unidata import frameworks, testing
from unidata.dataset import registry


@pytest.fixture(scope="module", params=unidata.kinds())
def sample(request, tmp_path_factory):
    return registry.dataset_class(request.param).sample(tmp_path_factory.mktemp(request.param))


@pytest.mark.parametrize("framework", frameworks.NAMES)
@pytest.mark.parametrize("check", testing.CHECKS, ids=lambda check: check.__name__)
def test_promise(sample, framework, check):
    check(sample, framework)


def test_saved_state_gives_the_same_batches(sample, tmp_path):
    saved = type(sample).sample(tmp_path / "one").shuffle_split(0.5, 0.3, 0.2, seed=7, resplit=True)
    saved.save_state(tmp_path / "state.json")
    moved = type(sample).sample(tmp_path / "two").reset_preprocessing().load_state(tmp_path / "state.json")
    assert moved.options == saved.options
    for split in saved.split_sizes:
        assert testing.tools.epoch(moved, split) == testing.tools.epoch(saved, split)
