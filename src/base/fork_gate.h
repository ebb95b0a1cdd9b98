// Keeps a fork from happening inside dl_iterate_phdr, or while libulmt starts. glibc does not reset that function's
// lock in the child, and nobody there would finish the start, so the child would hang at its first region.
//
// No wait here lasts more than about two seconds. By then the other side is most likely waiting for us, as a fork
// handler does that needs a lock which the program holds, and so cannot get in our way.
#pragma once

#include "base/compiler.h"

#include <link.h>

// For work that can be left out. False while another thread forks.
bool fork_gate_enter(void);
// For work that cannot. Waits for the forks that are under way.
void fork_gate_wait_and_enter(void);
void fork_gate_leave(void);
// dl_iterate_phdr, between those two.
void fork_gate_visit_objects(int (*visit)(struct dl_phdr_info *, size_t, void *), void *argument);

// Adds fork handlers, once, for the forks that do not pass through our wrapper, such as forkpty's.
void fork_gate_watch_forks(void);
// Around a fork. All these calls nest.
void fork_gate_close(void);
void fork_gate_open_in_parent(void);
void fork_gate_open_in_child(void);
