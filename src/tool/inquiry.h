// The functions that a tool may look up.
#pragma once

#include "tool/ompt.h"

ompt_function inquiry_lookup(const char *name);
// ompt_finalize_tool, which also runs at exit.
void tool_finish(void);
