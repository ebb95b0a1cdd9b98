#include "sched/status_root.h"

extern HIDDEN const char __start_task_calls[], __stop_task_calls[];

EXPORTED const struct status_root ulmt_status_root = {STATUS_BUILD, &roster, __start_task_calls, __stop_task_calls};
