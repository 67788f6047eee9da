"""What taking all three origins costs a node, under 60 native frames, 30 Python frames and 3 NVTX ranges."""

import ctypes
import statistics
from pathlib import Path

probe = ctypes.CDLL(str(Path(__file__).parents[2] / "build/dev/tests/injection/liborigin_probe.so"))
probe.microseconds_per_origin.restype = ctypes.c_double
probe.start()


def at_depth(depth):
    return at_depth(depth - 1) if depth > 1 else probe.microseconds_per_origin(60)


print(f"{statistics.median([at_depth(30) for _ in range(5)]):.2f} us")
