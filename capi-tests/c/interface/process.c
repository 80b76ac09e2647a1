/* The library finds this program's parts, its libraries and its memory where they are. */
#include "check.h"
#include <dlfcn.h>

int initialised = 1;
char zeroed[1 << 20];

#define WITHIN(map, part, address) ((char *)(map)->part##_start <= (char *)(address) && (char *)(address) < (char *)(map)->part##_end)

static const PAPI_address_map_t *library_holding(const PAPI_shlib_info_t *libraries, void *code) {
    for (int i = 0; i < libraries->count; i++)
        if (WITHIN(&libraries->map[i], text, code)) return &libraries->map[i];
    return NULL;
}

int main(int argc, char **argv) {
    const PAPI_exe_info_t *program;
    const PAPI_shlib_info_t *libraries;
    const PAPI_address_map_t *libc;
    PAPI_dmem_info_t before, during, after;
    char path[PATH_MAX], *block;
    void *late;
    int count;

    CHECK(argc == 1 && !PAPI_get_executable_info() && !PAPI_get_shared_lib_info());
    INIT();
    program = PAPI_get_executable_info();
    CHECK_STR(program->fullname, realpath(argv[0], path));
    CHECK_STR(program->address_info.name, "process");
    CHECK(WITHIN(&program->address_info, text, main) && !WITHIN(&program->address_info, text, &initialised));
    CHECK(WITHIN(&program->address_info, data, &initialised) && !WITHIN(&program->address_info, data, zeroed));
    CHECK(WITHIN(&program->address_info, bss, zeroed) && WITHIN(&program->address_info, bss, &zeroed[sizeof zeroed - 1]));

    libraries = PAPI_get_shared_lib_info();
    count = libraries->count;
    libc = library_holding(libraries, dlsym(RTLD_NEXT, "qsort"));
    CHECK(libc && !library_holding(libraries, main));
    for (int i = 0; i < count; i++) CHECK_EQ(access(libraries->map[i].name, R_OK), 0);
    CHECK((late = dlopen("libpfm.so.4", RTLD_NOW)));
    libraries = PAPI_get_shared_lib_info();
    CHECK_EQ(libraries->count, count + 1);
    CHECK_CONTAINS(library_holding(libraries, dlsym(late, "pfm_initialize"))->name, "/libpfm.so.4");
    CHECK_CONTAINS(libc->name, "/libc"); /* an earlier list may still be read */

    OK(PAPI_get_dmem_info(&before));
    block = mmap(NULL, 64 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    OK(PAPI_get_dmem_info(&during));
    munmap(block, 64 << 20);
    OK(PAPI_get_dmem_info(&after));
    CHECK_NEAR(during.size - before.size, 65536, 512);
    CHECK_NEAR(during.heap - before.heap, 65536, 512);
    CHECK_NEAR(during.resident - before.resident, 65536, 8192);
    CHECK(after.peak >= during.size && after.size < during.size && after.high_water_mark > after.resident + 32768);
    CHECK(after.text > 0 && after.library > after.text && after.stack > 0 && after.pte > 0);
    CHECK(during.shared > 0 && during.shared < during.resident - 32768 && after.locked == 0);
    CHECK_EQ(after.pagesize, getpagesize());
    CHECK_EQ(PAPI_get_dmem_info(NULL), PAPI_EINVAL);
    return 0;
}
