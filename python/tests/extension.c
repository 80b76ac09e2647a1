/* What a C extension does with libpapi, for ctypes. */
#include <papi.h>
#include <sys/mman.h>
#include <unistd.h>

int touch_in_region(const char *name, long pages) {
    long size = sysconf(_SC_PAGESIZE);
    volatile char *memory = mmap(0, pages * size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)memory, pages * size, MADV_NOHUGEPAGE);
    int status = PAPI_hl_region_begin(name);
    for (long page = 0; page < pages; page++) memory[page * size] = 1;
    return status ? status : PAPI_hl_region_end(name);
}
