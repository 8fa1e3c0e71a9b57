"""Continuous batching. A constraint that blocks holds the decoding thread, so that tests control the order."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from pfe_demo.common.concurrency import CancelledError, cancel_on
from pfe_demo.inference.batching import Batch
from pfe_demo.inference.scheduler import Scheduler
from tests.support.decoding import reject_end_token

TIMEOUT_SECONDS = 60


class BlockingConstraint:
    """Blocks the decoding thread at the word `word_count`, until `released` is set."""

    def __init__(self, word_count):
        self.word_count, self.reached, self.released = word_count, threading.Event(), threading.Event()

    def __call__(self, text, is_end):
        if len(text.split()) == self.word_count:
            self.reached.set()
            assert self.released.wait(TIMEOUT_SECONDS)
        return reject_end_token(text, is_end)


@pytest.fixture
def batch_sizes(monkeypatch):
    sizes, run_step = [], Batch.run_step
    monkeypatch.setattr(Batch, "run_step", lambda batch, *args: sizes.append(len(args[0])) or run_step(batch, *args))
    return sizes


@pytest.fixture
def enqueued(monkeypatch):
    """A semaphore that is released for each request that reaches the scheduler."""
    semaphore, enqueue_jobs = threading.Semaphore(0), Scheduler._enqueue_jobs
    monkeypatch.setattr(Scheduler, "_enqueue_jobs", lambda *args: (enqueue_jobs(*args), semaphore.release()))
    return semaphore


def generate_text(runtime, prompt, max_tokens, constraint=reject_end_token):
    return runtime.generate_texts([prompt], max_tokens=max_tokens, constraints=[constraint])[0]


@pytest.mark.parametrize("precision", ["int8", "fp32"])
def test_requests_join_a_running_batch_with_unchanged_texts(tiny, int8, fp32, precision, batch_sizes, enqueued):
    runtime, blocker = {"int8": int8, "fp32": fp32}[precision], BlockingConstraint(20)
    requests = list(zip(tiny.prompts, (60, 5, 40, 3, 18, 33, 9), strict=True))
    with ThreadPoolExecutor(len(requests)) as pool:
        futures = [pool.submit(generate_text, runtime, *requests[0], blocker)]
        assert blocker.reached.wait(TIMEOUT_SECONDS)
        futures += [pool.submit(generate_text, runtime, *request) for request in requests[1:]]
        assert all(enqueued.acquire(timeout=TIMEOUT_SECONDS) for _ in requests)
        blocker.released.set()
    assert (batch_sizes[0], max(batch_sizes)) == (1, len(requests))
    assert [future.result() for future in futures] == [generate_text(runtime, *request) for request in requests]


def test_cancelled_request_leaves_the_batch_at_the_next_step(tiny, int8, batch_sizes):
    blocker, cancelled = BlockingConstraint(1), threading.Event()

    def generate_cancellable():
        with cancel_on(cancelled):
            generate_text(int8, tiny.prompts[0], 90, blocker)

    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(generate_cancellable)
        assert blocker.reached.wait(TIMEOUT_SECONDS)
        cancelled.set()
        blocker.released.set()
    assert isinstance(future.exception(), CancelledError) and batch_sizes == [1]


def test_closed_stream_leaves_the_batch(tiny, int8, batch_sizes):
    blocker = BlockingConstraint(2)
    stream = int8.stream_text(tiny.prompts[0], max_tokens=90, constraint=blocker)
    next(stream)
    stream.close()
    blocker.released.set()
    generate_text(int8, tiny.prompts[0], 5)
    assert set(batch_sizes) == {1}


def test_small_request_is_admitted_before_the_rest_of_a_large_one(tiny, int8, monkeypatch, enqueued):
    monkeypatch.setattr("pfe_demo.inference.scheduler.MAX_BATCH_SIZE", 1)
    blocker, order = BlockingConstraint(1), []

    def make_recorder(label):
        return lambda text, is_end: order.append(label) is None

    constraints = [blocker, *[make_recorder("large")] * 5]
    with ThreadPoolExecutor(2) as pool:
        pool.submit(int8.generate_texts, ["w5"] * 6, max_tokens=1, constraints=constraints)
        assert blocker.reached.wait(TIMEOUT_SECONDS)
        pool.submit(generate_text, int8, "w5", 1, make_recorder("small"))
        assert all(enqueued.acquire(timeout=TIMEOUT_SECONDS) for _ in range(2))
        blocker.released.set()
    assert order == ["small", *["large"] * 5]
