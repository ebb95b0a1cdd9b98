#include "preempt/object_rules.h"

#include <elf.h>
#include <string.h>

// Names without ".so" and what follows. A final * stands for anything.
static const struct {
    enum object_kind kind;
    const char *names;
} known_objects[] = {
    {OBJECT_PURE, "libm libmvec libquadmath linux-vdso"},
    {OBJECT_OPENMP, "libgomp libgomp-plugin-* libomp libiomp5"},
    {OBJECT_UNWINDER, "ld-linux-x86-64 libdl libgcc_s libunwind libunwind-x86_64"},
    {OBJECT_FORTRAN, "libgfortran"},
    {OBJECT_SYSTEM, "libc libpthread librt libutil libanl libresolv libnss_* libatomic"},
    {OBJECT_CXX, "libstdc++ libc++ libc++abi"},
    {OBJECT_SYSTEM, "libasan liblsan libtsan libubsan libclang_rt.* vgpreload_*"},
    // MPI, and what it is made of.
    {OBJECT_SYSTEM, "libmpi libmpi_* libmpich* libmpifort libmpicxx libopen-pal libopen-rte mca_* libmca_* libpmix"},
    {OBJECT_SYSTEM, "libevent_core libevent_pthreads libhwloc libnuma libfabric libucp libuct libucs libucm"},
    // Their plug-ins, which bring in libraries that no task can reach.
    {OBJECT_SYSTEM, "hwloc_* pmix_mca_* prte_mca_* libpmix_* libuct_* libucs_* libucm_* libibverbs librdmacm"},
    // OpenBLAS has scratch space for some threaded routines. Python is entered through pthread_getspecific.
    {OBJECT_CANDID, "libopenblas* libscipy_openblas* libblas liblapack python3* libpython3*"},
};

const char *file_name_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

// Python's wheels add a hash to a library's name, and some libraries add their version.
static bool is_name_ending(const char *rest)
{
    if (*rest == '-')
        rest += 1 + strspn(rest + 1, "0123456789abcdef-");
    return *rest == '.' && (strncmp(rest, ".so", 3) == 0 || (rest[1] >= '0' && rest[1] <= '9'));
}

static bool is_listed(const char *name, const char *list)
{
    for (size_t length; (length = strcspn(list, " ")); list += length + (list[length] == ' ')) {
        bool is_open = list[length - 1] == '*';
        if (strncmp(name, list, length - is_open) == 0 && (is_open || is_name_ending(name + length)))
            return true;
    }
    return false;
}

enum object_kind object_kind_by_name(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(known_objects); i++)
        if (is_listed(file_name_of(path), known_objects[i].names))
            return known_objects[i].kind;
    return OBJECT_PROGRAM;
}

enum tls_use relocation_tls_use(unsigned type, const char *symbol)
{
    bool is_unseen = type == R_X86_64_TPOFF64 || type == R_X86_64_TPOFF32 || type == R_X86_64_TLSDESC;
    if ((!is_unseen && type != R_X86_64_DTPMOD64) || strcmp(symbol, "errno") == 0)
        return TLS_NONE;
    return is_unseen ? TLS_UNSEEN : TLS_SEEN;
}

static bool names_file(const char *entry, size_t length, const char *name)
{
    if (length == strlen("all") && strncasecmp(entry, "all", length) == 0)
        return true;
    for (const char *slash; (slash = memchr(entry, '/', length)); entry = slash + 1)
        length -= (size_t)(slash + 1 - entry);
    return length && strncmp(entry, name, length) == 0 && (!name[length] || name[length] == '.');
}

bool object_is_trusted(const char *path, const char *trust)
{
    static const char separators[] = ", \t\n\v\f\r";
    while (trust && *(trust += strspn(trust, separators))) {
        size_t length = strcspn(trust, ",");
        while (strchr(separators, trust[length - 1])) // a name may have spaces inside it, but not after it
            length--;
        if (names_file(trust, length, file_name_of(path)))
            return true;
        trust += length;
    }
    return false;
}

// R and CPython compare the stack pointer with the bounds of the thread's stack, and the collector scans between them.
// ThreadSanitizer keeps a copy of the calls on it.
const struct stack_checker stack_checkers[] = {
    {"R_CStackLimit", "R", 0, 0},
    {"GC_init", "the Boehm garbage collector", 0, 0},
    {"__tsan_init", "ThreadSanitizer", 0, 0},
    {"Py_Version", "this version of Python", 0x030e0000, 0x030e0800},
    {0},
};

bool stack_checker_is_active(const struct stack_checker *checker, const void *value)
{
    uint32_t version = 0;
    if (checker->end_version && value)
        memcpy(&version, value, sizeof version);
    return !checker->end_version || (version >= checker->first_version && version < checker->end_version);
}
