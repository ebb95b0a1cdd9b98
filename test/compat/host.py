"""Usage: host.py LIBRARY FORM. The library's tasks call back into Python."""

import ctypes
import sys

answers = []


@ctypes.CFUNCTYPE(None)
def callback() -> None:
    answers.append(repr([[1], [2]]))  # repr checks the depth of the C stack


total = ctypes.c_int()
calls = ctypes.CDLL(sys.argv[1]).add_in_tasks(sys.argv[2].encode(), callback, ctypes.byref(total))
assert answers == ["[[1], [2]]"] * calls, f"{len(answers)} of {calls} callbacks ran to their end"
print("sum", total.value)
