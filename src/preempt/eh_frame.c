// The formats are those of the Linux Standard Base ("Exception Frames") and of DWARF ("Call Frame Information").
#include "preempt/eh_frame.h"

enum { REGISTER_RBP = 6, REGISTER_RSP = 7, REGISTER_RETURN = 16, MOST_REMEMBERED = 4 };
enum { TOP_REALIGNED = 100, TOP_IN_PLT, TOP_UNKNOWN }; // in place of a register
enum { ENCODED_UDATA4 = 0x03, ENCODED_PCREL_SDATA4 = 0x1b, ENCODED_DATAREL_SDATA4 = 0x3b };
enum { OP_DEREF = 0x06, OP_BREG_RBP = 0x76, OP_BREG_RSP = 0x77, OP_BREG_RIP = 0x80, OP_LITERAL_0 = 0x30 };

enum instruction {
    CFA_NOP = 0x00,
    CFA_ADVANCE_LOC1 = 0x02,
    CFA_ADVANCE_LOC2,
    CFA_ADVANCE_LOC4,
    CFA_OFFSET_EXTENDED,
    CFA_RESTORE_EXTENDED,
    CFA_UNDEFINED,
    CFA_SAME_VALUE,
    CFA_REGISTER,
    CFA_REMEMBER_STATE,
    CFA_RESTORE_STATE,
    CFA_DEF_CFA,
    CFA_DEF_CFA_REGISTER,
    CFA_DEF_CFA_OFFSET,
    CFA_DEF_CFA_EXPRESSION,
    CFA_EXPRESSION,
    CFA_OFFSET_EXTENDED_SF,
    CFA_GNU_ARGS_SIZE = 0x2e,
    // These carry an operand in their low six bits.
    CFA_ADVANCE_LOC = 0x40,
    CFA_OFFSET = 0x80,
    CFA_RESTORE = 0xc0,
};

struct row {
    uint64_t top_register;
    int64_t top_offset, rbp_offset, return_offset;
};

struct machine {
    const uint8_t *next;
    uintptr_t location, goal;
    uint64_t code_factor;
    int64_t data_factor;
    struct row row, remembered[MOST_REMEMBERED];
    unsigned depth;
};

static uint32_t read_bytes(const uint8_t **next, unsigned count)
{
    uint32_t value = 0;
    for (unsigned i = 0; i < count; i++)
        value |= (uint32_t)(*next)[i] << (8 * i);
    *next += count;
    return value;
}

static uint64_t read_unsigned(const uint8_t **next)
{
    uint64_t value = 0;
    for (unsigned shift = 0;; shift += 7) {
        uint8_t byte = *(*next)++;
        value |= (uint64_t)(byte & 0x7f) << (shift % 64);
        if (!(byte & 0x80))
            return value;
    }
}

static int64_t read_signed(const uint8_t **next)
{
    const uint8_t *first = *next;
    uint64_t value = read_unsigned(next);
    long bits = 7 * (*next - first);
    return (int64_t)((*next)[-1] & 0x40 && bits < 64 ? value | UINT64_MAX << bits : value);
}

static void set_saved(struct row *row, uint64_t number, int64_t offset)
{
    if (number == REGISTER_RBP)
        row->rbp_offset = offset;
    else if (number == REGISTER_RETURN)
        row->return_offset = offset;
    else if (number == REGISTER_RSP)
        row->top_register = TOP_UNKNOWN;
}

static void restore_saved(struct row *row, uint64_t number)
{
    set_saved(row, number, number == REGISTER_RETURN ? -8 : RBP_UNCHANGED);
}

// Two expressions are in use: GCC's for a realigned stack, and the linker's for the PLT, whose entries push a word.
static void define_top_by_expression(struct machine *machine)
{
    uint64_t length = read_unsigned(&machine->next);
    const uint8_t *text = machine->next, *operand = text + 1;
    machine->next += length;
    machine->row.top_register = TOP_UNKNOWN;
    if (text[0] == OP_BREG_RBP) {
        machine->row.top_offset = read_signed(&operand);
        if (operand[0] == OP_DEREF && operand + 1 == machine->next)
            machine->row.top_register = TOP_REALIGNED;
    } else if (length == 11 && text[0] == OP_BREG_RSP && text[2] == OP_BREG_RIP) {
        machine->row.top_register = TOP_IN_PLT;
        machine->row.top_offset = (int)(machine->goal % 16) >= text[6] - OP_LITERAL_0 ? 16 : 8;
    }
}

static void save_by_expression(struct machine *machine)
{
    uint64_t number = read_unsigned(&machine->next);
    uint64_t length = read_unsigned(&machine->next);
    bool is_at_rbp = length == 2 && machine->next[0] == OP_BREG_RBP && machine->next[1] == 0;
    set_saved(&machine->row, number, is_at_rbp ? RBP_AT_RBP : RBP_LOST);
    machine->next += length;
}

static bool execute_on_register(struct machine *machine, enum instruction instruction, uint64_t number)
{
    struct row *row = &machine->row;
    switch (instruction) {
    case CFA_OFFSET:
    case CFA_OFFSET_EXTENDED:
        set_saved(row, number, (int64_t)read_unsigned(&machine->next) * machine->data_factor);
        return true;
    case CFA_OFFSET_EXTENDED_SF:
        set_saved(row, number, read_signed(&machine->next) * machine->data_factor);
        return true;
    case CFA_RESTORE:
    case CFA_RESTORE_EXTENDED:
    case CFA_SAME_VALUE:
        restore_saved(row, number);
        return true;
    case CFA_REGISTER:
        read_unsigned(&machine->next);
        __attribute__((fallthrough));
    case CFA_UNDEFINED:
        set_saved(row, number, RBP_LOST);
        return true;
    case CFA_DEF_CFA:
        row->top_offset = (int64_t)read_unsigned(&machine->next);
        __attribute__((fallthrough));
    case CFA_DEF_CFA_REGISTER:
        row->top_register = number;
        return true;
    default:
        return false;
    }
}

// False for an instruction that we do not know.
static bool execute(struct machine *machine)
{
    uint8_t byte = *machine->next++;
    switch (byte & 0xc0 ? byte & 0xc0 : byte) {
    case CFA_NOP:
        return true;
    case CFA_ADVANCE_LOC:
        machine->location += (byte & 0x3f) * machine->code_factor;
        return true;
    case CFA_ADVANCE_LOC1:
    case CFA_ADVANCE_LOC2:
    case CFA_ADVANCE_LOC4:
        machine->location += read_bytes(&machine->next, 1U << (byte - CFA_ADVANCE_LOC1)) * machine->code_factor;
        return true;
    case CFA_OFFSET:
    case CFA_RESTORE:
        return execute_on_register(machine, byte & 0xc0, byte & 0x3f);
    case CFA_REMEMBER_STATE:
        machine->remembered[machine->depth % MOST_REMEMBERED] = machine->row;
        return ++machine->depth <= MOST_REMEMBERED;
    case CFA_RESTORE_STATE:
        machine->row = machine->remembered[--machine->depth % MOST_REMEMBERED];
        return machine->depth < MOST_REMEMBERED;
    case CFA_DEF_CFA_OFFSET:
        machine->row.top_offset = (int64_t)read_unsigned(&machine->next);
        return true;
    case CFA_DEF_CFA_EXPRESSION:
        define_top_by_expression(machine);
        return true;
    case CFA_EXPRESSION:
        save_by_expression(machine);
        return true;
    case CFA_GNU_ARGS_SIZE:
        read_unsigned(&machine->next);
        return true;
    default:
        return execute_on_register(machine, byte, read_unsigned(&machine->next));
    }
}

static bool run(struct machine *machine, const uint8_t *end)
{
    while (machine->next < end && machine->location <= machine->goal)
        if (!execute(machine))
            return false;
    return true;
}

// We take only entries whose addresses are 32-bit and relative, which is what the index's own table requires of them.
static bool has_usual_encoding(const char *augmentation, const uint8_t *data)
{
    for (; *augmentation == 'P' || *augmentation == 'L'; augmentation++) {
        unsigned format = *data++ & 0x07;
        if (*augmentation == 'P')
            data += format == ENCODED_UDATA4 ? 4 : 8;
    }
    return augmentation[0] == 'R' && augmentation[1] != 'S' && *data == ENCODED_PCREL_SDATA4;
}

// A common information entry holds the first row.
static bool run_common_entry(struct machine *machine, const uint8_t *entry)
{
    uint32_t length = read_bytes(&entry, 4);
    const char *augmentation = (const char *)entry + 5; // past its mark and its version
    if (*augmentation != 'z')
        return false;
    for (machine->next = entry + 5; *machine->next++;)
        continue;
    machine->code_factor = read_unsigned(&machine->next);
    machine->data_factor = read_signed(&machine->next);
    if (read_unsigned(&machine->next) != REGISTER_RETURN)
        return false;
    uint64_t data_length = read_unsigned(&machine->next);
    if (!has_usual_encoding(augmentation + 1, machine->next))
        return false;
    machine->next += data_length;
    return run(machine, entry + length);
}

// The entry of the last function that starts at or before the address.
static const uint8_t *find_entry(const uint8_t *index, uintptr_t address)
{
    if (!index || index[0] != 1 || index[1] != ENCODED_PCREL_SDATA4 || index[2] != ENCODED_UDATA4 ||
        index[3] != ENCODED_DATAREL_SDATA4)
        return NULL;
    const struct {
        int32_t start, entry;
    } *table = (const void *)(index + 12);
    size_t low = 0, high = *(const uint32_t *)(index + 8);
    while (low < high) {
        size_t middle = (low + high) / 2;
        if ((uintptr_t)index + table[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? index + table[low - 1].entry : NULL;
}

static enum frame_base base_of(const struct row *row)
{
    if (row->return_offset != -8 || row->top_offset != (int32_t)row->top_offset)
        return FRAME_UNKNOWN;
    if (row->top_register == REGISTER_RSP || row->top_register == TOP_IN_PLT)
        return FRAME_BY_RSP;
    if (row->top_register == REGISTER_RBP)
        return FRAME_BY_RBP;
    return row->top_register == TOP_REALIGNED && row->rbp_offset == RBP_AT_RBP ? FRAME_REALIGNED : FRAME_UNKNOWN;
}

static struct frame_rule rule_of(const struct row *row)
{
    struct frame_rule rule = {(int32_t)row->top_offset, (int16_t)row->rbp_offset, base_of(row)};
    if (rule.rbp_offset != row->rbp_offset || (rule.rbp_offset == RBP_AT_RBP && rule.base != FRAME_REALIGNED))
        rule.rbp_offset = RBP_LOST;
    return rule;
}

struct frame_rule eh_frame_rule(const uint8_t *index, uintptr_t address, struct function_range *range)
{
    const struct frame_rule unknown = {.base = FRAME_UNKNOWN};
    const uint8_t *next = find_entry(index, address);
    if (!next)
        return unknown;
    uint32_t length = read_bytes(&next, 4);
    const uint8_t *body = next;
    struct machine machine = {.goal = address, .row.top_register = TOP_UNKNOWN};
    if (length == UINT32_MAX || !run_common_entry(&machine, body - read_bytes(&next, 4)))
        return unknown;
    uintptr_t start = (uintptr_t)body + 4 + (int32_t)read_bytes(&next, 4);
    uintptr_t end = start + read_bytes(&next, 4);
    if (address >= end)
        return unknown;
    *range = (struct function_range){start, end};
    uint64_t data_length = read_unsigned(&next);
    machine.next = next + data_length;
    machine.location = start;
    return run(&machine, body + length) ? rule_of(&machine.row) : unknown;
}
