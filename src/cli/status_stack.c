// libdwfl unwinds, from registers that we give it. A suspended context and a wait's note have all that it needs. Of a
// blocked thread the kernel shows only rsp and rip, short of stopping it. That is enough until a function keeps its
// frame in rbp and no callee has saved that register; then the frame is searched for.
#include "cli/status_stack.h"

#include "cli/status_calls.h"
#include "cli/status_names.h"

#include <dwarf.h>
#include <string.h>

enum { RBP = 6, RSP = 7, RIP = 16 }; // DWARF's numbers
enum { MOST_FRAMES = 256, MOST_SHOWN = 6, LARGEST_FRAME = 64 << 10, PAGE = 4096 };

struct registers {
    uintptr_t rip, rsp, rbp; // the last is 0 if unknown
};

struct walk {
    struct registers start;
    uintptr_t at[MOST_FRAMES]; // in each frame, an address within the instruction that it is at
    size_t count;
};

static struct walk *walking;
static uintptr_t task_calls_start, task_calls_size;
static struct {
    uintptr_t address;
    char bytes[PAGE];
} page;

static bool read_word(Dwfl *dwfl, Dwarf_Addr address, Dwarf_Word *word, void *unused)
{
    (void)dwfl, (void)unused;
    uintptr_t start = address & -(uintptr_t)PAGE;
    if (!start || address % sizeof *word)
        return process_read(address, word, sizeof *word);
    if (page.address != start)
        page.address = process_read(start, page.bytes, PAGE) ? start : 0;
    memcpy(word, page.bytes + (address - start), sizeof *word);
    return page.address;
}

static pid_t only_thread(Dwfl *dwfl, void *unused, void **thread)
{
    (void)dwfl, (void)unused;
    bool is_first = !*thread;
    *thread = walking;
    return is_first ? process.id : 0;
}

static bool set_registers(Dwfl_Thread *thread, void *argument)
{
    const struct registers *start = &((struct walk *)argument)->start;
    dwfl_thread_state_register_pc(thread, start->rip);
    return dwfl_thread_state_registers(thread, RSP, 1, &start->rsp) &&
           dwfl_thread_state_registers(thread, RIP, 1, &start->rip) &&
           (!start->rbp || dwfl_thread_state_registers(thread, RBP, 1, &start->rbp));
}

void stacks_open(void)
{
    static const Dwfl_Thread_Callbacks callbacks = {
        .next_thread = only_thread, .memory_read = read_word, .set_initial_registers = set_registers};
    dwfl_attach_state(files, NULL, process.live_thread, &callbacks, NULL);
}

void stacks_set_task_calls(uintptr_t start, uintptr_t end)
{
    task_calls_start = start;
    task_calls_size = end - start;
}

static int add_frame(Dwfl_Frame *frame, void *argument)
{
    struct walk *walk = argument;
    Dwarf_Addr address;
    bool is_exact;
    if (!dwfl_frame_pc(frame, &address, &is_exact) || !module_at(address))
        return DWARF_CB_ABORT;
    walk->at[walk->count++] = address - !is_exact;
    return walk->count < MOST_FRAMES ? DWARF_CB_OK : DWARF_CB_ABORT;
}

// Appends to the walk.
static void unwind(struct walk *walk, struct registers start)
{
    walk->start = start;
    walking = walk;
    page.address = 0;
    dwfl_getthread_frames(files, process.id, add_frame, walk);
    walking = NULL;
}

// What the unwind information says of a frame.
struct rule {
    bool is_outermost;
    int base;        // the register from which its caller's rsp follows; -1 if there is no one such
    intptr_t offset; // from that
};

static struct rule rule_at(uintptr_t address)
{
    struct rule rule = {.base = -1};
    Dwarf_Addr bias = 0;
    Dwarf_CFI *table = dwfl_module_eh_cfi(module_at(address), &bias);
    Dwarf_Frame *frame;
    if (!table || dwarf_cfi_addrframe(table, address - bias, &frame))
        return rule;
    Dwarf_Op room[3], *steps;
    size_t count;
    rule.is_outermost = dwarf_frame_register(frame, RIP, room, &steps, &count) == 0 && !count;
    if (dwarf_frame_cfa(frame, &steps, &count) == 0 && count == 1 && steps->atom == DW_OP_bregx) {
        rule.base = (int)steps->number;
        rule.offset = (intptr_t)steps->number2;
    }
    free(frame);
    return rule;
}

static bool is_whole(const struct walk *walk)
{
    return walk->count == MOST_FRAMES || (walk->count && rule_at(walk->at[walk->count - 1]).is_outermost);
}

// The registers of the caller, given a frame pointer. rip is moved back into the call.
static struct registers caller_of(uintptr_t frame)
{
    uintptr_t saved[2] = {0};
    process_read(frame, saved, sizeof saved);
    return (struct registers){saved[1] - 1, frame + sizeof saved, saved[0]};
}

// Earlier calls have left return addresses in the frame's unused words. In the system's code, which is full of tail
// calls, those do no harm, since its frames are not shown.
static bool may_have_called(uintptr_t return_address, uintptr_t address)
{
    struct call call = call_before(return_address);
    uintptr_t function = owner_of(address) == OWNER_PROGRAM ? function_start(address) : 0;
    if (!call.exists || !function)
        return call.exists;
    if (call.import)
        return strcmp(call.import, function_name(function)) == 0;
    return !call.target || call.target == function;
}

// The walk has ended at a frame for want of rbp. That points at the first return address above the frame's rsp which
// fits, and from which the rest of the stack can be unwound.
static void search_for_frame(struct walk *walk)
{
    size_t count = walk->count;
    uintptr_t last = walk->at[count - 1], rsp = walk->start.rsp;
    for (size_t index = 0; index + 1 < count; index++) {
        struct rule rule = rule_at(walk->at[index]);
        rsp += rule.base == RSP ? rule.offset : 0;
    }
    for (uintptr_t frame = align_up(rsp, 16); frame - rsp < LARGEST_FRAME; frame += 16) {
        struct registers caller = caller_of(frame);
        if (!may_have_called(caller.rip + 1, last))
            continue;
        unwind(walk, caller);
        if (is_whole(walk))
            return;
        walk->count = count;
    }
}

static bool calls_task(uintptr_t address)
{
    return address - task_calls_start < task_calls_size;
}

static bool is_from_standard_header(const char *function)
{
    return starts_with(function, "std::") || starts_with(function, "__");
}

// Of the standard library's own calls, which would crowd out the program's, only the outermost is shown.
static const char *list_functions(const struct walk *walk, size_t first)
{
    const char *names[MOST_SHOWN + 1];
    size_t count = 0;
    for (size_t index = first; index < walk->count; index++) {
        enum owner owner = owner_of(walk->at[index]);
        if (owner == OWNER_LIBULMT || (count && index + 1 == walk->count && is_whole(walk))) // the second is _start
            break;
        if (owner != OWNER_PROGRAM || count > MOST_SHOWN)
            continue;
        for (const char *const *name = place_names(walk->at[index]); *name && count <= MOST_SHOWN; name++) {
            count -= count && is_from_standard_header(names[count - 1]) && is_from_standard_header(*name);
            names[count++] = *name;
        }
    }
    const char *text = NULL;
    for (size_t index = 0; index < count; index++)
        text = index ? format_text("%s < %s", text, index < MOST_SHOWN ? names[index] : "...") : names[0];
    return text;
}

static bool opens_region(const char *call)
{
    return call && starts_with(call, "GOMP_parallel");
}

// A body that ends with the call has left no frame. Those further down are then another task's.
static struct place place_of(const struct walk *walk)
{
    size_t first = 0;
    bool has_libulmt = false;
    for (; first < walk->count && owner_of(walk->at[first]) != OWNER_PROGRAM && !calls_task(walk->at[first]); first++)
        has_libulmt |= owner_of(walk->at[first]) == OWNER_LIBULMT;
    struct place place = {.is_runtimes = has_libulmt && first == walk->count};
    if (first < walk->count && !calls_task(walk->at[first])) {
        place.call = call_before(walk->at[first] + 1).import;
        place.functions = list_functions(walk, first);
    }
    if (opens_region(place.call))
        place = (struct place){0};
    for (size_t index = 0; index < first && !place.call; index++)
        place.call = exported_name(walk->at[index]);
    if (opens_region(place.call))
        place.call = NULL;
    return place;
}

struct place place_of_thread(int thread, const struct thread_state *state)
{
    struct walk walk = {0};
    unwind(&walk, (struct registers){state->program_counter, state->stack_pointer, 0});
    if (walk.count && !is_whole(&walk) && rule_at(walk.at[walk.count - 1]).base == RBP)
        search_for_frame(&walk);
    struct thread_state now = thread_state(thread);
    bool has_stayed = now.stack_pointer == state->stack_pointer && now.program_counter == state->program_counter;
    return has_stayed ? place_of(&walk) : (struct place){.has_moved = true};
}

struct place place_of_frame(const void *frame)
{
    struct walk walk = {0};
    unwind(&walk, caller_of((uintptr_t)frame));
    return place_of(&walk);
}

struct place place_of_stopped_fiber(const void *stack_pointer)
{
    enum { WORDS_BELOW_RBP = 6 }; // ctx/switch.S
    return place_of_frame((const void *)((uintptr_t)stack_pointer + WORDS_BELOW_RBP * sizeof(uintptr_t)));
}
