"""What this process may use of the machine."""

import os
import platform
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

_CGROUPS, _MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
_SLURM_AMOUNTS = ("MEM_PER_NODE", "MEM_PER_CPU", "CPUS_ON_NODE")


def usable_memory() -> int:
    """Free memory in bytes, within any container's or Slurm job's limit."""
    limits = [psutil.virtual_memory().available, *_cgroup_limits()]
    given = {name: int(os.environ.get(f"SLURM_{name}") or 0) for name in _SLURM_AMOUNTS}
    if megabytes := given["MEM_PER_NODE"] or given["MEM_PER_CPU"] * given["CPUS_ON_NODE"]:
        limits.append(megabytes * 2**20)
    return min(limits)


def usable_cores() -> int:
    """Physical cores within this process's affinity and any container's quota."""
    from loky import cpu_count

    threads = psutil.cpu_count() or 1
    # Not every core need have two threads: a laptop may have 14 cores and 20 threads.
    return max(1, cpu_count() * (psutil.cpu_count(logical=False) or threads) // threads)


def _cgroup_limits() -> Iterator[int]:
    """Those of this process's control group and of all above it, in either version's layout."""
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else ():
        _, controllers, group = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        root, name = ("memory", "memory.limit_in_bytes") if controllers else ("", "memory.max")
        own = Path(group.lstrip("/"))
        for path in (_CGROUPS / root / folder / name for folder in (own, *own.parents)):
            with suppress(OSError, ValueError):  # hidden in a container, or "max"
                yield int(path.read_text())


@cache
def processor_name() -> str:
    """The processor's model."""
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    models = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return models[0] if models else platform.processor() or platform.machine()
