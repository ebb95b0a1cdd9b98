// How far apart processors are, from hwloc. It is loaded privately and late, since its discovery takes milliseconds.
#pragma once

#include "base/compiler.h"

enum { TOPOLOGY_FARTHEST = 4 };

// For a thread that has nothing else to do. Does the work once.
void topology_discover(void);
int topology_current_processor(void);
// 0 for one core, then one more for each of the second-level cache, the third, the memory node and the package that
// they do not share. All are equally far until the discovery has been made.
unsigned topology_distance(int first, int second);
