#pragma once

// For the handler, in the program's code: the body of a running task that nothing binds, and that keeps more urgent
// work waiting. Else null.
const void *outranked_body(void);
