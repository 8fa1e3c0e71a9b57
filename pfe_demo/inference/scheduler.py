"""Continuous batching: concurrent requests share decoding steps, and join or leave the batch between steps."""

import heapq
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from queue import SimpleQueue

from pfe_demo.common.concurrency import VERDICT_PRIORITY, CancelledError, get_cancel_events
from pfe_demo.inference.batching import Engine, Tokens
from pfe_demo.inference.search import GreedySearch, SequenceState

MAX_BATCH_SIZE = 48
MAX_PAUSE_SECONDS = 0.25  # for verdicts, before each step


@dataclass(frozen=True)
class _Request:
    """One call of `Scheduler.decode_sequences`."""

    is_cancelled: Callable[[], bool]
    updates: SimpleQueue[tuple[int, Tokens, bool] | BaseException] = field(default_factory=SimpleQueue)


@dataclass(frozen=True)
class _Job:
    request: _Request
    index: int  # within the request
    sequence: SequenceState


class Scheduler:
    """Decodes on one thread, which exists only while there is work."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._lock = threading.Lock()
        self._waiting: list[tuple[int, int, _Job]] = []  # a heap of (priority, arrival number, job)
        self._arrival_numbers = count()
        self._current_priority = 0
        self._is_running = False
        self._idle_search: GreedySearch | None = None

    def decode_sequences(self, sequences: Sequence[SequenceState]) -> Iterator[tuple[int, Tokens]]:
        """Yield (index in `sequences`, its tokens so far) after each step, until all are finished.

        Closing the iterator, or an enclosing `cancel_on`, removes the sequences from the batch.
        """
        closed = threading.Event()
        cancel_events = (closed, *get_cancel_events())
        request = _Request(lambda: any(event.is_set() for event in cancel_events))
        try:
            self._enqueue_jobs([_Job(request, index, sequence) for index, sequence in enumerate(sequences)])
            unfinished_count = len(sequences)
            while unfinished_count:
                update = request.updates.get()
                if isinstance(update, BaseException):
                    raise update
                index, tokens, is_finished = update
                unfinished_count -= is_finished
                yield index, tokens
        finally:
            closed.set()

    def _enqueue_jobs(self, jobs: list[_Job]) -> None:
        """Queue `jobs` round-robin with other requests', so that a large request does not delay a small one."""
        jobs.sort(key=lambda job: -len(job.sequence.prompt))  # similar lengths need less padding
        with self._lock:
            for priority, job in enumerate(jobs, self._current_priority):
                heapq.heappush(self._waiting, (priority, next(self._arrival_numbers), job))
            if not self._is_running:
                threading.Thread(target=self._run_until_idle, name="decoder", daemon=False).start()
                self._is_running = True

    def _run_until_idle(self) -> None:
        search, self._idle_search = self._idle_search, None
        active: list[_Job] = []
        while True:
            if self._engine.runs_on_cpu:
                VERDICT_PRIORITY.wait_until_free(MAX_PAUSE_SECONDS)
            with self._lock:
                active = [job for job in active if not _report_cancellation(job)]
                active += self._admit_jobs(active)
                if not active:
                    # Keep the key/value buffers: page faults on new ones take a tenth of a full batch's time.
                    self._idle_search = search if self._engine.runs_on_cpu else None
                    self._is_running = False
                    return
            try:
                search = search or GreedySearch(self._engine)
                search.run_step([job.sequence for job in active])
            except BaseException as error:  # each caller raises it; the waiting jobs get a new batch
                for job in active:
                    job.request.updates.put(error)
                search, active = None, []
            for job in active:
                job.request.updates.put((job.index, tuple(job.sequence.tokens), job.sequence.is_finished))
            active = [job for job in active if not job.sequence.is_finished]

    def _admit_jobs(self, active: list[_Job]) -> list[_Job]:
        """Remove and return the waiting jobs that fit in a batch with `active`."""
        admitted: list[_Job] = []
        while self._waiting:
            priority, _, job = self._waiting[0]
            if not _report_cancellation(job):
                if not self._fits_in_batch([other.sequence for other in (*active, *admitted, job)]):
                    break
                admitted.append(job)
                self._current_priority = priority
            heapq.heappop(self._waiting)
        return admitted

    def _fits_in_batch(self, sequences: list[SequenceState]) -> bool:
        network = self._engine.network
        bytes_per_token = 2 * network.layers * network.heads * network.head_size * 4
        length = max(len(sequence.prompt) for sequence in sequences) + max(s.max_tokens for s in sequences)
        capacity = min(MAX_BATCH_SIZE, self._engine.batch_bytes / (bytes_per_token * length))
        return len(sequences) <= max(1, capacity)


def _report_cancellation(job: _Job) -> bool:
    """Return whether `job` is cancelled, and if so wake its caller."""
    if is_cancelled := job.request.is_cancelled():
        job.request.updates.put(CancelledError())
    return is_cancelled
