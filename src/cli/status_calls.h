// The call instruction before a return address.
#pragma once

#include "cli/command.h"

struct call {
    bool exists;
    uintptr_t target;   // 0 if it is indirect
    const char *import; // the function of another file that it was written for, whatever that jumped to; or null
};

struct call call_before(uintptr_t return_address);
