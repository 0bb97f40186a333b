"""Doubles the float64 values in the shared memory named by the argument."""

import sys
from multiprocessing import resource_tracker
from multiprocessing.shared_memory import SharedMemory

import numpy as np

memory = SharedMemory(sys.argv[1])
# Python would otherwise remove the name when it exits.
resource_tracker.unregister("/" + memory.name, "shared_memory")
values = np.frombuffer(memory.buf, np.float64)
values *= 2
del values
memory.close()
