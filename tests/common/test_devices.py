import numpy  # noqa: F401  # loads the BLAS library
import pytest
import torch
from joblib.externals.loky.backend import context
from threadpoolctl import threadpool_info, threadpool_limits

from pfe_demo import Stylist
from pfe_demo.common.devices import get_thread_count, limit_blas_threads, use_all_torch_threads


@pytest.fixture
def one_core_quota(monkeypatch):
    """A container whose cgroup allows one core of a host with 64."""
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr("os.cpu_count", lambda: 64)
    monkeypatch.setattr(context, "_cpu_count_affinity", lambda _: 64)
    monkeypatch.setattr(context, "_cpu_count_cgroup", lambda _: 1)
    original_count = torch.get_num_threads()
    torch.set_num_threads(4)
    yield
    torch.set_num_threads(original_count)


def test_threads_stay_within_the_cpu_quota(one_core_quota):
    Stylist().judge("navy blazer", "white trousers")
    assert (get_thread_count(), torch.get_num_threads()) == (1, 1)


@pytest.mark.parametrize(("value", "expected"), [("3", 3), ("0", 1), ("many", 1)])
def test_omp_num_threads_overrides_the_quota_if_valid(one_core_quota, monkeypatch, value, expected):
    monkeypatch.setenv("OMP_NUM_THREADS", value)
    assert get_thread_count() == expected


def test_blas_threads_are_limited_only_inside_the_block():
    def get_thread_counts():
        return {pool["num_threads"] for pool in threadpool_info() if "numpy" in pool["filepath"]}

    with threadpool_limits(2, "blas"):
        with limit_blas_threads():
            assert get_thread_counts() == {1}
        assert get_thread_counts() == {2}


def test_large_model_uses_all_torch_threads_and_restores_the_limit(monkeypatch):
    import torch

    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    previous_count = torch.get_num_threads()
    with use_all_torch_threads():
        assert torch.get_num_threads() == 3
    assert torch.get_num_threads() == previous_count
