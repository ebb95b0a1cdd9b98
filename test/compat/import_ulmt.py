"""Usage: import_ulmt.py first|late|preloaded JOB. JOB is a library with the jobs of test/install/consumer."""

import ctypes
import os
import sys
import warnings

when, path = sys.argv[1:]
if when == "late":
    ctypes.CDLL(path)
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    import ulmt

if when == "late":
    assert not ulmt.is_loaded and not hasattr(ctypes.CDLL(None), "ulmt_is_active")
    (warning,) = caught
    assert "too late" in str(warning.message) and "libgomp" in str(warning.message) and warning.filename == __file__
    sys.exit()

assert ulmt.is_loaded and not caught and os.path.isfile(ulmt.library)
with open("/proc/self/maps") as maps:
    assert len({line.split()[-1] for line in maps if "libulmt.so" in line}) == 1
job = ctypes.CDLL(path)
if when == "preloaded":
    assert job.preempt_spinners(2) == 2
    sys.exit()

# On libgomp neither the job ends, nor the child's first region.
assert job.outlast_creator(2000) == 2000
if os.fork() == 0:
    os._exit(job.outlast_creator(2000) != 4000)
assert os.wait()[1] == 0
