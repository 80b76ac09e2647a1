/* Prints what the library says of the machine, after checking that its two interfaces agree. */
#include "check.h"
#include <sys/resource.h>

static void *cpu;

static long long attribute(int id, PAPI_dev_attr_e which) {
    unsigned value;
    OK(PAPI_get_dev_attr(cpu, id, which, &value));
    return value;
}

static void print_caches(const PAPI_mh_info_t *hierarchy) {
    const char *names[] = {"", "i", "d", ""};
    for (int level = 0; level < hierarchy->levels; level++) {
        for (const PAPI_mh_cache_info_t *cache = hierarchy->level[level].cache; cache->type; cache++) {
            int type = PAPI_MH_CACHE_TYPE(cache->type), nth = level + (type != PAPI_MH_TYPE_INST);
            printf("cache L%d%s %d %d %d\n", level + 1, names[type], cache->size, cache->associativity,
                   cache->line_size);
            CHECK_EQ(cache->num_lines * cache->line_size, cache->size);
            if (level > 2) continue;
            CHECK_EQ(attribute(0, PAPI_DEV_ATTR__CPU_UINT_L1I_CACHE_SIZE + nth), cache->size);
            CHECK_EQ(attribute(0, PAPI_DEV_ATTR__CPU_UINT_L1I_CACHE_LINE_SIZE + nth), cache->line_size);
            CHECK_EQ(attribute(0, PAPI_DEV_ATTR__CPU_UINT_L1I_CACHE_LINE_COUNT + nth), cache->num_lines);
            CHECK_EQ(attribute(0, PAPI_DEV_ATTR__CPU_UINT_L1I_CACHE_ASSOC + nth), cache->associativity);
        }
    }
}

static void check_devices(const PAPI_hw_info_t *hw) {
    void *type;
    int value, types = 0, threads = 0;
    CHECK_EQ(attribute(0, PAPI_DEV_ATTR__CPU_UINT_SOCKET_COUNT), hw->sockets);
    CHECK_EQ(attribute(0, PAPI_DEV_ATTR__CPU_UINT_NUMA_COUNT), hw->nnodes);
    CHECK_EQ(attribute(0, PAPI_DEV_ATTR__CPU_UINT_CORE_COUNT), hw->cores);
    CHECK_EQ(attribute(0, PAPI_DEV_ATTR__CPU_UINT_THREAD_COUNT), hw->totalcpus);
    CHECK_EQ(attribute(0, PAPI_DEV_ATTR__CPU_UINT_FAMILY), hw->cpuid_family);
    CHECK_EQ(attribute(0, PAPI_DEV_ATTR__CPU_UINT_STEPPING), hw->cpuid_stepping);
    CHECK_BETWEEN(attribute(hw->totalcpus - 1, PAPI_DEV_ATTR__CPU_UINT_THR_NUMA_AFFINITY), 0, hw->nnodes - 1);
    CHECK_BETWEEN(attribute(0, PAPI_DEV_ATTR__CPU_UINT_NUMA_MEM_SIZE), 1, sysconf(_SC_PHYS_PAGES) * getpagesize() >> 20);
    for (int node = 0; node < hw->nnodes; node++) threads += attribute(node, PAPI_DEV_ATTR__CPU_UINT_THR_PER_NUMA);
    CHECK_EQ(threads, hw->totalcpus);

    CHECK_EQ(PAPI_get_dev_attr(cpu, hw->nnodes, PAPI_DEV_ATTR__CPU_UINT_NUMA_MEM_SIZE, &value), PAPI_EINVAL);
    CHECK_EQ(PAPI_get_dev_attr(cpu, -1, PAPI_DEV_ATTR__CPU_UINT_THR_NUMA_AFFINITY, &value), PAPI_EINVAL);
    CHECK_EQ(PAPI_get_dev_attr(cpu, 0, PAPI_DEV_ATTR__CUDA_UINT_WARP_SIZE, &value), PAPI_ENOSUPP);
    CHECK_EQ(PAPI_get_dev_attr(cpu, 0, PAPI_DEV_ATTR__CPU_UINT_MODEL, NULL), PAPI_EINVAL);
    CHECK_EQ(PAPI_get_dev_attr(&value, 0, PAPI_DEV_ATTR__CPU_UINT_MODEL, &value), PAPI_EINVAL);
    CHECK_EQ(PAPI_get_dev_type_attr(NULL, PAPI_DEV_TYPE_ATTR__INT_COUNT, &value), PAPI_EINVAL);

    while (PAPI_enum_dev_type(PAPI_DEV_TYPE_ENUM__ALL, &type) == PAPI_OK) {
        OK(PAPI_get_dev_type_attr(type, PAPI_DEV_TYPE_ATTR__INT_COUNT, &value));
        CHECK_EQ(value, type == cpu);
        types++;
    }
    CHECK_EQ(types, PAPI_DEV_TYPE_ID__MAX_NUM);
}

/* Nothing is made up for files that cannot be opened, nor remembered from the attempt. */
static void fails_without_descriptors(void) {
    struct rlimit limit, none;
    getrlimit(RLIMIT_NOFILE, &limit);
    none = (struct rlimit){0, limit.rlim_max};
    setrlimit(RLIMIT_NOFILE, &none);
    CHECK(!PAPI_get_hardware_info());
    setrlimit(RLIMIT_NOFILE, &limit);
}

int main(int argc, char **argv) {
    const PAPI_hw_info_t *hw;
    CHECK(!PAPI_get_hardware_info());
    INIT();
    if (argc > 1) fails_without_descriptors();
    hw = PAPI_get_hardware_info();
    printf("vendor %s %d\nname %s\n", hw->vendor_string, hw->vendor, hw->model_string);
    printf("cpuid %d %d %d %d %g\n", hw->cpuid_family, hw->cpuid_model, hw->cpuid_stepping, hw->model, hw->revision);
    printf("cpus %d %d %d %d %d %d\n", hw->totalcpus, hw->threads, hw->cores, hw->sockets, hw->nnodes, hw->ncpu);
    printf("virtual %d %s\n", hw->virtualized, hw->virtual_vendor_string);
    if (argc > 1 && !strcmp(argv[1], "all")) {
        CHECK_EQ(hw->totalcpus, sysconf(_SC_NPROCESSORS_ONLN));
        CHECK(hw->cpu_min_mhz > 0 && hw->cpu_max_mhz >= hw->cpu_min_mhz && hw->clock_mhz == hw->cpu_max_mhz);
        OK(PAPI_enum_dev_type(PAPI_DEV_TYPE_ENUM__FIRST, &cpu));
        print_caches(&hw->mem_hierarchy);
        check_devices(hw);
    }
    return 0;
}
