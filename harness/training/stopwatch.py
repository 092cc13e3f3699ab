"""The time that a training takes by itself, whatever else the machine is doing."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from time import perf_counter, thread_time


class Stopwatch:
    """Runs from its creation. On a GPU only the wall clock tells how long the work took."""

    def __init__(self, is_on_cpu: bool) -> None:
        self.overhead = 0.0  # seconds of compiling and recording
        self._tick = _tick() if is_on_cpu else None
        self._cpu_start, self._wall_start = thread_time(), perf_counter()

    def elapsed(self) -> float:
        """Seconds on the wall clock, without the pauses."""
        return perf_counter() - self._wall_start

    def read(self) -> tuple[float, float]:
        """`elapsed`, and the part of it in which this thread had a core.

        The CPU clock can be a tick behind, which on Windows is 16 ms, so it only caps the time.
        """
        elapsed = self.elapsed()
        if self._tick is None:
            return elapsed, elapsed
        return elapsed, min(elapsed, thread_time() - self._cpu_start + self._tick)

    @contextmanager
    def paused(self, is_overhead: bool = True) -> Iterator[None]:
        """Leave out the time inside."""
        wall, cpu = perf_counter(), thread_time()
        try:
            yield
        finally:
            cpu, wall = thread_time() - cpu, perf_counter() - wall
            self._wall_start += wall
            self._cpu_start += min(cpu, wall)
            self.overhead += is_overhead * min(wall, cpu + (self._tick or wall))


@cache
def _tick() -> float:
    """Measured, as systems claim a finer resolution than they have."""
    readings = [thread_time()]
    while len(readings) < 3:
        if (now := thread_time()) != readings[-1]:
            readings.append(now)
    return readings[2] - readings[1]
