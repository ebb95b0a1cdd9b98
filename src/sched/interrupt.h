// What an interrupt does once it has reached a safe point.
#pragma once

#include "preempt/preempt.h"

extern HIDDEN const struct preempt_hooks interrupt_hooks;
