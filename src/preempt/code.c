#include "preempt/code.h"

#include "base/fork_gate.h"
#include "base/timing.h"
#include "ctx/fiber.h"
#include "preempt/object_map.h"
#include "preempt/preempt.h"
#include "preempt/return_hook.h"

enum { CODE_CACHE_BITS = 11, BODY_CACHE_BITS = 10, BODY_PROBES = 4 };

// These keep nothing anywhere. The variants chosen for a CPU have no symbols, so we know them by address.
static const char *const pure_names[] = {
    "memcpy", "memmove", "mempcpy", "memset",  "memcmp", "memchr",        "memrchr",      "strlen", "strnlen",
    "strcmp", "strncmp", "strchr",  "strrchr", "strcpy", "clock_gettime", "gettimeofday", "time",   "timespec_get",
};

// These read their own return address, return twice, or change stacks.
static const char *const unwinder_names[] = {
    "dlopen", "dlmopen",    "dlsym",      "dlvsym",      "dl_iterate_phdr", "backtrace",  "vfork",
    "clone",  "getcontext", "setcontext", "swapcontext", "mcount",          "__fentry__", "__sigsetjmp",
};

static uintptr_t pure_functions[COUNT_OF(pure_names)], unwinder_functions[COUNT_OF(unwinder_names)];

// A reader that sees halves of two writes finds that the check does not give its address.
static struct {
    _Atomic uint64_t code, check; // check = address ^ scrambled code
} code_cache[1 << CODE_CACHE_BITS];

static _Atomic uint64_t body_cache[1 << BODY_CACHE_BITS]; // address << 8 | refusal
static atomic_uint refreshes;

union packed_code {
    struct code code;
    uint64_t word;
};
_Static_assert(sizeof(struct code) == sizeof(uint64_t), "a cache entry holds it in a word");

static uint64_t scramble(uint64_t value)
{
    return value * UINT64_C(0x9e3779b97f4a7c15);
}

static void find_functions(const char *const *names, uintptr_t *addresses, size_t count)
{
    for (size_t i = 0; i < count && object_libc(); i++)
        if (!addresses[i])
            addresses[i] = (uintptr_t)dynamic_function(object_libc()->dynamic, names[i]);
}

// It reads before it writes, so that pages that were never used stay unmapped.
static void forget_all(void)
{
    find_functions(pure_names, pure_functions, COUNT_OF(pure_names));
    find_functions(unwinder_names, unwinder_functions, COUNT_OF(unwinder_names));
    if (atomic_fetch_add(&refreshes, 1) == 0)
        return;
    for (size_t i = 0; i < COUNT_OF(code_cache); i++)
        if (load_relaxed(&code_cache[i].check))
            store_relaxed(&code_cache[i].check, 0);
    for (size_t i = 0; i < COUNT_OF(body_cache); i++)
        if (body_cache[i])
            body_cache[i] = 0;
}

void code_start(void)
{
    object_map_refresh(forget_all);
    symbols_set_locator(object_locate);
}

void preempt_objects_changed(void)
{
    if (object_map_exists())
        object_map_refresh(forget_all);
}

void code_refresh_now_and_then(void)
{
    static _Atomic uint64_t next_time;
    uint64_t now = clock_now();
    if (now < load_relaxed(&next_time) || !fork_gate_enter())
        return;
    store_relaxed(&next_time, now + OBJECT_REFRESH_PERIOD);
    object_map_refresh(forget_all);
    fork_gate_leave();
}

static bool holds_one_of(struct function_range range, const uintptr_t *addresses, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (addresses[i] >= range.start && addresses[i] < range.end)
            return true;
    return false;
}

static enum object_kind kind_of_function(const struct object *object, struct function_range range)
{
    if (object == object_libc() && holds_one_of(range, pure_functions, COUNT_OF(pure_functions)))
        return OBJECT_PURE;
    if (object == object_libc() && holds_one_of(range, unwinder_functions, COUNT_OF(unwinder_functions)))
        return OBJECT_UNWINDER;
    return object->kind;
}

NEVER_INLINE static struct code look_up(uintptr_t address)
{
    struct object spare;
    const struct object *object = object_at(address, &spare);
    if (!object)
        return (struct code){.kind = OBJECT_UNKNOWN};
    struct function_range range = {0};
    struct frame_rule rule = eh_frame_rule(object->frame_index, address, &range);
    return (struct code){.top_offset = rule.top_offset,
                         .rbp_offset = rule.rbp_offset,
                         .base = rule.base,
                         .kind = kind_of_function(object, range),
                         .is_trusted = object->is_trusted,
                         .is_allocator = object->is_allocator,
                         .has_unseen_tls = object->tls == TLS_UNSEEN && !object->is_trusted};
}

struct code code_at(uintptr_t address)
{
    size_t slot = scramble(address) >> (64 - CODE_CACHE_BITS);
    union packed_code packed = {.word = load_relaxed(&code_cache[slot].code)};
    if (likely((load_relaxed(&code_cache[slot].check) ^ scramble(packed.word)) == address))
        return packed.code;
    packed.code = look_up(address);
    if (packed.code.kind != OBJECT_UNKNOWN && load_relaxed(&refreshes)) {
        store_relaxed(&code_cache[slot].code, packed.word);
        store_relaxed(&code_cache[slot].check, address ^ scramble(packed.word));
    }
    return packed.code;
}

static enum refusal judge_body(uintptr_t body)
{
    struct code code = code_at(body);
    if (objects_bypass_wrappers())
        return REFUSAL_LINK_ORDER;
    if (objects_stack_checker())
        return REFUSAL_HOST;
    if (code.is_allocator)
        return REFUSAL_ALLOCATOR;
    if (code.is_trusted)
        return NO_REFUSAL;
    return object_with_tls(TLS_UNSEEN) ? REFUSAL_TLS : NO_REFUSAL;
}

COLD static enum refusal judge_and_remember(uintptr_t body, _Atomic uint64_t *slot)
{
    object_map_refresh(forget_all);
    unsigned before;
    enum refusal refusal;
    do { // a verdict must not outlive the refresh that overtook it
        before = refreshes;
        refusal = judge_body(body);
        *slot = body << 8 | refusal;
    } while (before != refreshes);
    return refusal;
}

enum refusal preempt_body_refusal(void (*body)(void *))
{
    size_t first = scramble((uintptr_t)body) >> (64 - BODY_CACHE_BITS);
    for (size_t probe = 0;; probe++) {
        _Atomic uint64_t *slot = &body_cache[(first + probe) % COUNT_OF(body_cache)];
        uint64_t entry = load_relaxed(slot);
        if (likely(entry >> 8 == (uintptr_t)body))
            return entry & 0xff;
        if (!entry || probe == BODY_PROBES)
            return judge_and_remember((uintptr_t)body, slot);
    }
}

bool preempt_body_is_opaque(void (*body)(void *))
{
    struct code code = code_at((uintptr_t)body);
    return code.kind != OBJECT_UNKNOWN && code.base == FRAME_UNKNOWN;
}

const char *preempt_tls_user(void)
{
    const struct object *object = object_with_tls(TLS_UNSEEN);
    return object ? file_name_of(object->path) : NULL;
}

struct culprit preempt_body_culprit(enum refusal refusal, void (*body)(void *))
{
    const struct object *user = object_with_tls(TLS_UNSEEN);
    if (refusal == REFUSAL_TLS && user)
        return (struct culprit){.code = (const void *)user->start, .is_file = true};
    if (refusal == REFUSAL_HOST)
        return (struct culprit){.called = objects_stack_checker()};
    return (struct culprit){.code = (const void *)body, .is_file = refusal == REFUSAL_ALLOCATOR};
}

const char *preempt_stack_checker(void)
{
    return objects_stack_checker();
}

enum object_kind preempt_caller_kind(const void *return_address)
{
    uintptr_t address = return_hook_original((uintptr_t)return_address);
    if (is_return_from_task(address)) // a task that ends in a jump
        return OBJECT_PROGRAM;
    struct code code = code_at(address - 1);
    if (code.is_trusted)
        return OBJECT_PURE;
    return code.kind == OBJECT_UNKNOWN || code.kind == OBJECT_CANDID ? OBJECT_PROGRAM : code.kind;
}
