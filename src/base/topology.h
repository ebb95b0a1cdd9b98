// How far apart processors are, from sysfs. It is read late, since that takes milliseconds on a large machine.
#pragma once

#include "base/compiler.h"

enum { TOPOLOGY_FARTHEST = 4 };

// For a thread that has nothing else to do. Does the work once, but not while another thread forks.
void topology_discover(void);
// The same, from a copy of /sys/devices/system/cpu.
void topology_discover_in(const char *directory);
int topology_current_processor(void);
// 0 for one core, 1 for a shared second-level cache, 2 for a third-level one, 3 for one package, and else the
// farthest. All are equally far until the discovery has been made, and where the files are absent or malformed.
unsigned topology_distance(int first, int second);
