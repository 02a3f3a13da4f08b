"""How many cores this process may use. joblib can tell too, but takes longer to import than a small job runs."""

import math
import os
from contextlib import suppress
from pathlib import Path

_CGROUP = Path("/sys/fs/cgroup")
# A container's processor time and the period in which it may spend it, in cgroup versions 2 and 1.
_QUOTA_FILES = (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"])


def core_count() -> int:
    """Return the cores that the process's affinity and its container's quota allow."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for names in _QUOTA_FILES:
        with suppress(OSError, ValueError):  # With no limit, the quota is "max" or -1.
            quota, period = (int(word) for name in names for word in (_CGROUP / name).read_text().split())
            if quota > 0:
                return min(cores, math.ceil(quota / period))
    return cores
