/* The mock PAPI's components, as a program sees them. The argument picks a case. */
#include "check.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>

#include "runtime.h"

static int set_of(const char *name) {
    int set = PAPI_NULL;
    OK(PAPI_create_eventset(&set));
    OK(PAPI_add_named_event(set, name));
    return set;
}

static void destroy(int set) {
    OK(PAPI_cleanup_eventset(set));
    OK(PAPI_destroy_eventset(&set));
}

static const char *last_error(void) {
    const char *(*get)(void);
    *(void **)&get = dlsym(RTLD_DEFAULT, "papirus_last_error");
    return get();
}

static void is_loaded_only_when_needed(void) {
    long long value;
    INIT();
    CHECK_STR(PAPI_get_component_info(0)->name, "perf_event");
    CHECK_EQ(PAPI_get_component_index("perf_event"), 0);
    PAPI_query_event(PAPI_TOT_CYC);
    int set = set_of("perf::PAGE-FAULTS");
    OK(PAPI_start(set));
    OK(PAPI_stop(set, &value));
    CHECK(!runtime.is_loaded);
    CHECK(PAPI_get_component_index("gpu") > PAPI_get_component_index("sde"));
    CHECK(runtime.is_loaded && !runtime.is_initialised);
    destroy(set_of("gpu:::launches"));
    CHECK_EQ(runtime.is_initialised, 1);
    CHECK_EQ(runtime.sets, 0);
}

static void *count_beside_the_cpu(void *unused) {
    long long faults, launches;
    int cpu = set_of("perf::PAGE-FAULTS"), gpu = set_of("GPU:::Launches");
    CHECK_EQ(PAPI_add_named_event(cpu, "gpu:::launches"), PAPI_EINVAL);
    for (int is_real = 0; is_real < 2; is_real++) {
        OK(PAPI_start(gpu));
        OK(PAPI_start(cpu));
        touch_pages(500);
        runtime.launches += 7;
        OK(PAPI_stop(cpu, &faults));
        OK(PAPI_stop(gpu, &launches));
    }
    CHECK_EQ(faults, 500);
    CHECK_EQ(launches, 7);
    destroy(gpu);
    return unused;
}

static void *look_up(void *name) {
    int code;
    OK(PAPI_event_name_to_code(name, &code));
    return name;
}

static void counts(void) {
    pthread_t thread;
    long long values[3], sums[3] = {100};
    double busy;
    INIT();
    count_beside_the_cpu(NULL);
    CHECK(!pthread_create(&thread, NULL, look_up, "gpu:::busy") && !pthread_join(thread, NULL));
    int set = set_of("launches"), second = set_of("gpu:::busy");
    OK(PAPI_start(set));
    CHECK_EQ(PAPI_start(second), PAPI_EISRUN);
    CHECK(!pthread_create(&thread, NULL, count_beside_the_cpu, NULL) && !pthread_join(thread, NULL));
    OK(PAPI_accum(set, sums));
    CHECK_EQ(sums[0], 114);
    runtime.launches += 3;
    OK(PAPI_read(set, values));
    CHECK_EQ(values[0], 3);
    OK(PAPI_reset(set));
    runtime.launches += 2;
    CHECK_EQ(PAPI_write(set, values), PAPI_ECMP);
    OK(PAPI_stop(set, NULL));
    runtime.launches += 50;
    OK(PAPI_read(set, values));
    CHECK_EQ(values[0], 2);

    /* Each event is added once, under the context of that moment, and a failed add changes nothing. */
    int adds = runtime.adds;
    runtime.context = 5;
    OK(PAPI_add_named_event(set, "gpu:::context"));
    runtime.context = 6;
    CHECK_EQ(PAPI_add_named_event(set, "gpu:::multipass"), PAPI_EMULPASS);
    OK(PAPI_add_named_event(set, "gpu:::busy"));
    CHECK_EQ(runtime.adds, adds + 2);
    OK(PAPI_start(set));
    OK(PAPI_stop(set, values));
    memcpy(&busy, &values[2], sizeof busy);
    CHECK(values[0] == 0 && values[1] == 5 && busy == 0.25);
    OK(PAPI_remove_named_event(set, "gpu:::context"));
    OK(PAPI_start(set));
    runtime.launches++;
    OK(PAPI_stop(set, values));
    CHECK(values[0] == 1 && !memcmp(&values[1], &busy, sizeof busy));
    OK(PAPI_start(second));
    PAPI_shutdown();
    CHECK_EQ(runtime.sets, 0);
    INIT();
    count_beside_the_cpu(NULL);
}

static void gauge(void) {
    long long value;
    PAPI_event_info_t info;
    int code;
    INIT();
    OK(PAPI_event_name_to_code("nvml:::H100:power", &code));
    OK(PAPI_get_event_info(code, &info));
    CHECK_STR(info.units, "mW");
    CHECK_EQ(info.value_type, PAPI_VALUETYPE_ABSOLUTE);
    int set = set_of(info.symbol);
    runtime.temperature = 70;
    OK(PAPI_start(set));
    OK(PAPI_reset(set));
    OK(PAPI_read(set, &value));
    CHECK_EQ(value, 70);
    value = 65;
    OK(PAPI_write(set, &value));
    CHECK_EQ(runtime.temperature, 65);
    runtime.temperature = 60;
    OK(PAPI_stop(set, &value));
    CHECK_EQ(value, 60);
}

static void regions(void) {
    runtime.temperature = 70;
    runtime.launches = 1000;
    runtime.context = 7;
    for (int visit = 0; visit < 2; visit++) {
        OK(PAPI_hl_region_begin("solve"));
        runtime.launches += 9;
        runtime.temperature = 75;
        OK(PAPI_hl_region_end("solve"));
        runtime.launches += 100;
    }
}

static void listing(void) {
    /* The record is followed by bytes that a write in another release's layout would reach. */
    struct { PAPI_event_info_t info; char beyond[20000]; } *room = calloc(1, sizeof *room);
    char name[PAPI_MAX_STR_LEN];
    memset(room->beyond, 'x', sizeof room->beyond);
    OK(PAPI_disable_component_by_name("nvml"));
    int gpu = PAPI_get_component_index("g");
    CHECK_STR(PAPI_get_component_info(gpu)->name, "gpu");
    CHECK(!runtime.is_initialised);
    INIT();
    CHECK_EQ(PAPI_num_components(), PAPI_get_component_index("sde") + 5);
    CHECK_EQ(PAPI_get_component_info(gpu)->disabled, PAPI_EDELAY_INIT);
    int code = PAPI_NATIVE_MASK, modifier = PAPI_ENUM_FIRST, again, count = 0;
    /* A GPU has tens of thousands of events, and the info of each takes milliseconds. */
    for (; PAPI_enum_cmp_event(&code, modifier, gpu) == PAPI_OK; modifier = PAPI_ENUM_EVENTS) count++;
    CHECK(count == 4 && runtime.infos == 0);
    for (modifier = PAPI_ENUM_FIRST; PAPI_enum_cmp_event(&code, modifier, gpu) == PAPI_OK; modifier = PAPI_ENUM_EVENTS) {
        int qualified = code;
        do {
            OK(PAPI_get_event_info(qualified, &room->info));
            CHECK(room->info.component_index == gpu && (int)room->info.event_code == qualified);
            OK(PAPI_event_code_to_name(qualified, name));
            OK(PAPI_event_name_to_code(name, &again));
            CHECK(again == qualified && PAPI_get_event_component(again) == gpu);
            printf("%s|%s|%d\n", name, room->info.long_descr, room->info.data_type);
        } while (PAPI_enum_cmp_event(&qualified, PAPI_NTV_ENUM_UMASKS, gpu) == PAPI_OK);
    }
    CHECK(room->beyond[0] == 'x' && room->beyond[16000] == 'x');
#ifdef PAPI_MAX_COMP_QUALS
    OK(PAPI_event_name_to_code("gpu:::launches", &code));
    OK(PAPI_get_event_info(code, &room->info));
    printf("qualifiers: %d\n", room->info.num_quals);
#endif
    const PAPI_component_info_t *about = PAPI_get_component_info(gpu);
    CHECK(about->disabled == 0 && about->CmpIdx == gpu && about->num_native_events == 4);
    CHECK(about->num_cntrs == 8 && PAPI_num_cmp_hwctrs(gpu) == 8);
    CHECK_STR(about->description, "A made-up GPU");
    CHECK_STR(about->version, "9.1");

    const char *const refused[][3] = {
        {"appio", "appio:::READ_BYTES", "use the io component"},
        {"broken", "broken:::x", "libbroken.so is missing"},
        {"nvml", "nvml:::H100:power", "switched off"},
    };
    for (int i = 0; i < 3; i++) {
        about = PAPI_get_component_info(PAPI_get_component_index(refused[i][0]));
        CHECK(about->disabled != 0);
        CHECK_CONTAINS(about->disabled_reason, refused[i][2]);
        CHECK_EQ(PAPI_query_named_event(refused[i][1]), PAPI_ENOEVNT);
        CHECK_CONTAINS(last_error(), refused[i][2]);
    }
    CHECK_EQ(PAPI_query_named_event("gpu:::no_such"), PAPI_ENOEVNT);
    CHECK_EQ(PAPI_query_named_event("no_such"), PAPI_ENOEVNT);
    CHECK_EQ(PAPI_query_named_event("cuda:::x"), PAPI_ENOEVNT);
    CHECK_CONTAINS(last_error(), "was built without it");

    int set = set_of("gpu:::launches");
    CHECK_EQ(PAPI_attach(set, getppid()), PAPI_ENOSUPP);
    free(room);
}

static void *use_the_gpu(void *unused) {
    long long value;
    int set = set_of("gpu:::launches");
    OK(PAPI_start(set));
    OK(PAPI_read(set, &value));
    OK(PAPI_stop(set, &value));
    destroy(set);
    return unused;
}

/* The call goes on only after the fork has returned, so a fork that waited for it would hang. */
static void fork_during(const char *call) {
    pthread_t thread;
    long long value;
    int status;
    alarm(20);
    INIT();
    runtime.slow_call = call;
    CHECK(!pthread_create(&thread, NULL, use_the_gpu, NULL));
    while (!runtime.is_stalled) usleep(1000);
    pid_t child = fork();
    runtime.slow_call = NULL;
    if (child == 0) {
        alarm(20);
        int set = set_of("perf::PAGE-FAULTS"), can_forward = strcmp(call, "load") && strcmp(call, "init");
        OK(PAPI_start(set));
        OK(PAPI_stop(set, &value));
        CHECK_EQ(PAPI_query_named_event("gpu:::busy"), can_forward ? PAPI_OK : PAPI_ENOEVNT);
        _exit(0);
    }
    CHECK(waitpid(child, &status, 0) == child && status == 0 && !pthread_join(thread, NULL));
}

static int overflows;

static void on_overflow(int set, void *address, long long vector, void *context) {
    (void)set, (void)address, (void)context;
    overflows += vector == 1;
}

static void overflow(void) {
    int code;
    alarm(60);
    INIT();
    OK(PAPI_event_name_to_code("gpu:::launches", &code));
    int set = set_of("gpu:::launches");
    OK(PAPI_overflow(set, code, 10, 0, on_overflow));
    OK(PAPI_start(set));
    for (int calls = 1; calls <= 3; calls++) {
        runtime.launches += 10;
        while (*(volatile int *)&overflows < calls) continue;
    }
    OK(PAPI_stop(set, NULL));
    CHECK_EQ(overflows, 3);
}

/* The mock has a soname of PAPI's, which a later dlopen must not get. */
static void soname(const char *name) {
    INIT();
    destroy(set_of("gpu:::launches"));
    CHECK(dlsym(dlopen(name, RTLD_NOW), "papirus_last_error"));
}

int main(int argc, char **argv) {
    CHECK(argc > 1);
    if (!strcmp(argv[1], "lazy")) is_loaded_only_when_needed();
    else if (!strcmp(argv[1], "counts")) counts();
    else if (!strcmp(argv[1], "gauge")) gauge();
    else if (!strcmp(argv[1], "regions")) regions();
    else if (!strcmp(argv[1], "listing")) listing();
    else if (!strcmp(argv[1], "fork")) fork_during(argv[2]);
    else if (!strcmp(argv[1], "overflow")) overflow();
    else if (!strcmp(argv[1], "soname")) soname(argv[2]);
    else FAIL("no case %s", argv[1]);
    return 0;
}
