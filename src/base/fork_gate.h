// Keeps a fork from happening inside dl_iterate_phdr. glibc does not reset that function's lock in the child, which
// would then hang at its first region or dlopen.
//
// The gate never makes its user wait: another library's fork handler may need a lock that the user holds.
#pragma once

#include "base/compiler.h"

// False while some thread forks. Use it only for work that can be left out.
bool fork_gate_enter(void);
void fork_gate_leave(void);
