// The tests of exceptions would show nothing new if libgcc still did the unwinding.
#include "check.h"

#include <dlfcn.h>
#include <string.h>

__attribute__((constructor)) static void check_that_libunwind_unwinds(void)
{
    Dl_info place;
    CHECK(dladdr(dlsym(RTLD_DEFAULT, "_Unwind_Resume"), &place) && strstr(place.dli_fname, "libunwind"));
}
