// The loaded objects, in a form that a handler can read.
#pragma once

#include "preempt/dynamic.h"
#include "preempt/object_rules.h"

enum { INDEX_MARKS = 4 };

struct object {
    uintptr_t start;
    _Atomic uintptr_t end; // zero in a free record
    uintptr_t data_start, data_end;
    const uint8_t *frame_index; // .eh_frame_hdr, or null
    size_t index_words;
    uint32_t marks[INDEX_MARKS]; // copies of some of those
    const char *path;
    struct dynamic dynamic;
    enum object_kind kind;
    enum tls_use tls; // of the program's objects only
    bool is_trusted, is_allocator;
    bool is_loaded, is_needed, is_reached; // marks of a refresh
};

// Catches up with the loader, and calls `changed` if there was anything new. Not in a handler.
void object_map_refresh(void (*changed)(void));
bool object_map_exists(void);
// Whether object_at knows only the objects of the last refresh, as before glibc 2.35.
bool object_map_may_lag(void);
// Null if no object holds the address; one that has no record yet is described in `spare`. Safe in a handler, for an
// address that this thread runs.
const struct object *object_at(uintptr_t address, struct object *spare);
// For symbols_set_locator. It knows variables too.
const char *object_locate(uintptr_t address, uintptr_t *shift);
// An untrusted object that the program may call, and whose use of thread-local storage is at least this; or null.
const struct object *object_with_tls(enum tls_use use);
// libc comes before us in the lookup order, so our wrappers see nothing.
bool objects_bypass_wrappers(void);
// Now, or at any earlier refresh.
bool objects_include_libunwind(void);

// As preempt_stack_checker.
const char *objects_stack_checker(void);
// Null until the first refresh.
const struct object *object_libc(void);
