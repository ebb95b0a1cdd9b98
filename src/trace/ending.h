// The end of a run. trace.h has trace_end_by_signal.
#pragma once

void ending_after_fork(void);
