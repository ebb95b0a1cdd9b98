// How far apart processors are, from hwloc. It is loaded privately and late, since its discovery takes milliseconds.
#pragma once

#include "base/compiler.h"

enum { TOPOLOGY_FARTHEST = 4 };

// For a thread that has nothing else to do. Does the work once, but not while another thread forks.
void topology_discover(void);
int topology_current_processor(void);
// 0 for one core, 1 for a shared second-level cache, 2 for a third-level one, 3 for one package, and else the
// farthest. All are equally far until the discovery has been made.
unsigned topology_distance(int first, int second);
