#include "preempt/dynamic.h"

#include <criterion/criterion.h>
#include <dlfcn.h>

static const char names[] = "names";

// An object that was linked at `linked`, and lies where this program does.
static void check_table_is_found(uintptr_t linked, bool is_relocated)
{
    static Elf64_Dyn entries[2] = {{DT_STRTAB, {0}}, {DT_NULL, {0}}};
    struct dynamic object = {(uintptr_t)names - linked, entries};
    entries[0].d_un.d_ptr = is_relocated ? (uintptr_t)names : linked;
    cr_assert_eq(dynamic_table(object, DT_STRTAB), names);
    cr_assert_null(dynamic_table(object, DT_SYMTAB));
}

Test(dynamic, finds_tables_whether_or_not_the_loader_has_added_the_base)
{
    check_table_is_found(0x120, false);
    check_table_is_found(0x120, true);
    check_table_is_found((uintptr_t)names, false);
    check_table_is_found(0xffffffffff700120, false); // gVisor's vDSO
}

// As under valgrind, where the base is smaller than the program.
Test(dynamic, adds_no_small_base_twice)
{
    static Elf64_Dyn entries[2] = {{DT_STRTAB, {0}}, {DT_NULL, {0}}};
    entries[0].d_un.d_ptr = (uintptr_t)entries - 0x200000;
    cr_assert_eq((uintptr_t)dynamic_table((struct dynamic){0x108000, entries}, DT_STRTAB), entries[0].d_un.d_ptr);
}

Test(dynamic, finds_the_version_that_is_asked_for)
{
    void *handle = dlopen("libc.so.6", RTLD_LAZY);
    void *old = dlvsym(handle, "posix_spawn", "GLIBC_2.2.5"), *new = dlvsym(handle, "posix_spawn", "GLIBC_2.15");
    cr_assert(old && new &&old != new);
    Dl_info info;
    struct link_map *map = NULL;
    cr_assert(dladdr1(old, &info, (void **)&map, RTLD_DL_LINKMAP));
    struct dynamic libc = {map->l_addr, map->l_ld};
    cr_assert_eq(dynamic_function(libc, "posix_spawn"), new);
    cr_assert_eq(dynamic_function(libc, "posix_spawn@GLIBC_2.15"), new);
    cr_assert_eq(dynamic_function(libc, "posix_spawn@GLIBC_2.2.5"), old);
    cr_assert_null(dynamic_function(libc, "posix_spawn@GLIBC_2.2"));
}
