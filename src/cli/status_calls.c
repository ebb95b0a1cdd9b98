#include "cli/status_calls.h"

#include "cli/status_names.h"
#include "cli/status_process.h"

#include <gelf.h>
#include <string.h>

// x86-64. The last opcode takes its operation from the next byte.
enum { CALL_DIRECT = 0xe8, PREFIX_BND = 0xf2, INDIRECT = 0xff };
enum { CALL_THROUGH_SLOT = 0x15, JUMP_THROUGH_SLOT = 0x25, OPERATION = 0x38, OPERATION_CALL = 0x10 };
static const unsigned char ENDBR64[] = {0xf3, 0x0f, 0x1e, 0xfa};

static uintptr_t displaced(uintptr_t address, const unsigned char *operand)
{
    int32_t displacement;
    memcpy(&displacement, operand, sizeof displacement);
    return address + (uintptr_t)(intptr_t)displacement;
}

// The slot of the global offset table through which an entry of the procedure linkage table jumps; else 0.
static uintptr_t slot_of_stub(uintptr_t stub)
{
    unsigned char code[11];
    if (!process_read(stub, code, sizeof code))
        return 0;
    size_t at = memcmp(code, ENDBR64, sizeof ENDBR64) == 0 ? sizeof ENDBR64 : 0;
    at += code[at] == PREFIX_BND;
    return code[at] == INDIRECT && code[at + 1] == JUMP_THROUGH_SLOT ? displaced(stub + at + 6, code + at + 2) : 0;
}

static const char *import_in(Elf *elf, Elf_Scn *section, GElf_Addr slot)
{
    GElf_Shdr header, table;
    if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA)
        return NULL;
    Elf_Data *relocations = elf_getdata(section, NULL);
    Elf_Scn *symbols = elf_getscn(elf, header.sh_link);
    GElf_Rela relocation;
    GElf_Sym symbol;
    for (int index = 0; gelf_getrela(relocations, index, &relocation); index++)
        if (relocation.r_offset == slot && GELF_R_SYM(relocation.r_info) && gelf_getshdr(symbols, &table) &&
            gelf_getsym(elf_getdata(symbols, NULL), (int)GELF_R_SYM(relocation.r_info), &symbol))
            return elf_strptr(elf, table.sh_link, symbol.st_name);
    return NULL;
}

static const char *import_at(uintptr_t slot)
{
    static uintptr_t last_slot; // thousands of tasks may wait at one place
    static const char *last_name;
    if (slot == last_slot)
        return last_name;
    Dwarf_Addr bias = 0;
    Elf *elf = dwfl_module_getelf(module_at(slot), &bias);
    const char *name = NULL;
    for (Elf_Scn *section = NULL; elf && !name && (section = elf_nextscn(elf, section));)
        name = import_in(elf, section, slot - bias);
    last_slot = slot;
    return last_name = name ? readable_name(name) : NULL;
}

struct call call_before(uintptr_t return_address)
{
    unsigned char code[7], *end = code + sizeof code;
    if (!module_at(return_address) || !process_read(return_address - sizeof code, code, sizeof code))
        return (struct call){0};
    uintptr_t operand = displaced(return_address, end - 4);
    if (end[-6] == INDIRECT && end[-5] == CALL_THROUGH_SLOT)
        return (struct call){true, 0, import_at(operand)};
    if (end[-5] == CALL_DIRECT && module_at(operand) == module_at(return_address)) {
        uintptr_t slot = slot_of_stub(operand);
        return slot ? (struct call){true, 0, import_at(slot)} : (struct call){true, operand, NULL};
    }
    for (const unsigned char *at = code; at + 1 < end; at++)
        if (at[0] == INDIRECT && (at[1] & OPERATION) == OPERATION_CALL)
            return (struct call){.exists = true};
    return (struct call){0};
}
