// For the handler, when a task's frames keep more urgent work waiting. Neither takes a lock.
#pragma once

// In the program's code: the body of such a task, if nothing binds it. Else null.
const void *outranked_body(void);
// If the running member was chosen for an urgent task, asks the others instead.
void outranked_pass_on(void);
