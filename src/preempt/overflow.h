// Says so when a task overflows its stack.
#pragma once

// Gives the calling thread a stack for the handler of SIGSEGV, unless it has one, and installs that handler.
void overflow_watch_thread(void);
void overflow_forget_thread(void);
