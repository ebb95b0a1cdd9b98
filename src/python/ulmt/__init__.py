"""Runs this process's OpenMP code on libulmt. Import it before any package that uses OpenMP.

`library` is the path of the shared library, and `is_loaded` is false if the import came too late.
"""

import ctypes
import os
import warnings

__all__ = ["is_loaded", "library"]

library: str = os.path.join(os.path.dirname(os.path.abspath(__file__)), "libulmt.so.1")


def _loaded_libgomp() -> str:
    """Return the file of a libgomp that is loaded, which a wheel may have renamed, or an empty string."""
    with open("/proc/self/maps", "rb") as maps:
        paths = (os.fsdecode(line.rstrip(b"\n").split(maxsplit=5)[-1]) for line in maps)
        return next((path for path in paths if os.path.basename(path).startswith(("libgomp.", "libgomp-"))), "")


def _load() -> bool:
    if hasattr(ctypes.CDLL(None), "ulmt_is_active"):  # as under `ulmt run`
        return True
    # Its users are bound to it, wholly or in part. With libulmt beside it, one region could meet both runtimes.
    if libgomp := _loaded_libgomp():
        warnings.warn(
            f"ulmt was imported too late, and has no effect: {libgomp} is already loaded. "
            "Import ulmt before every package that uses OpenMP, or start Python with `ulmt run`",
            RuntimeWarning,
            stacklevel=3,
        )
        return False
    ctypes.CDLL(library, ctypes.RTLD_GLOBAL)
    return True


is_loaded: bool = _load()
