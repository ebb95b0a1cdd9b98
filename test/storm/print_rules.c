// Prints the frame rule that libulmt reads for each offset on standard input, in the library that the argument names.
#include "check.h"
#include "preempt/eh_frame.h"

#include <dlfcn.h>
#include <link.h>

static int find_index(struct dl_phdr_info *info, size_t size, void *base_then_index)
{
    (void)size;
    uintptr_t *word = base_then_index;
    for (int i = 0; i < info->dlpi_phnum && info->dlpi_addr == *word; i++) {
        if (info->dlpi_phdr[i].p_type == PT_GNU_EH_FRAME) {
            *word += info->dlpi_phdr[i].p_vaddr;
            return 1;
        }
    }
    return 0;
}

int main(int argc, char **argv)
{
    void *library = argc == 2 ? dlopen(argv[1], RTLD_LAZY) : NULL;
    struct link_map *map = NULL;
    CHECK(library && dlinfo(library, RTLD_DI_LINKMAP, &map) == 0);
    uintptr_t index = map->l_addr;
    CHECK(dl_iterate_phdr(find_index, &index));
    for (uintptr_t offset; scanf("%lx", &offset) == 1;) {
        struct frame_rule rule =
            eh_frame_rule((const uint8_t *)index, map->l_addr + offset, &(struct function_range){0});
        printf("%d %d %d\n", rule.base, rule.top_offset, rule.rbp_offset);
    }
    return 0;
}
