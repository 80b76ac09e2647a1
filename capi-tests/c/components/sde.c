/* Software-defined events. The argument "ours" adds what holds only with our libsde. */
#include "check.h"

#include <limits.h>
#include <pthread.h>
#include <sde_lib.h>
#include <stdatomic.h>
#include <sys/wait.h>

#define DELTA (PAPI_SDE_RW | PAPI_SDE_DELTA)
#define INSTANT (PAPI_SDE_RW | PAPI_SDE_INSTANT)

static papi_handle_t library;
static long long values[8];

static int code_of(const char *event) {
    char name[PAPI_MAX_STR_LEN];
    int code;
    snprintf(name, sizeof name, "sde:::Lib::%s", event);
    OK(PAPI_event_name_to_code(name, &code));
    return code;
}

/* The names are separated by spaces. */
static int set_of(const char *events) {
    char copy[256], *rest = strcpy(copy, events), *event;
    int set = PAPI_NULL;
    OK(PAPI_create_eventset(&set));
    while ((event = strsep(&rest, " "))) OK(PAPI_add_event(set, code_of(event)));
    return set;
}

static int started(const char *events) {
    int set = set_of(events);
    OK(PAPI_start(set));
    return set;
}

static double real(long long bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static long long twice(void *number) { return 2 * *(long long *)number; }

static void numbers(void) {
    static long long count = 100, level = 40;
    static int small = 7;
    static double seconds = 1.5;
    static float part = 0.5f;
    void *created;
    OK(papi_sde_register_counter(library, "count", DELTA, PAPI_SDE_long_long, &count));
    OK(papi_sde_register_counter(library, "level", INSTANT, PAPI_SDE_long_long, &level));
    OK(papi_sde_register_counter(library, "small", DELTA, PAPI_SDE_int, &small));
    OK(papi_sde_register_counter(library, "seconds", DELTA, PAPI_SDE_double, &seconds));
    OK(papi_sde_register_counter(library, "part", INSTANT, PAPI_SDE_float, &part));
    OK(papi_sde_register_counter_cb(library, "twice", DELTA, PAPI_SDE_long_long, twice, &count));
    OK(papi_sde_create_counter(library, "created", DELTA, &created));
    CHECK(papi_sde_get_counter_handle(library, "created") == created);
    OK(papi_sde_add_counter_to_group(library, "count", "both", PAPI_SDE_SUM));
    OK(papi_sde_add_counter_to_group(library, "created", "both", PAPI_SDE_SUM));
    OK(papi_sde_inc_counter(created, 1000));

    int set = started("count level small seconds part twice created both");
    count += 5, level = 30, small -= 10, seconds += 0.25, part = 0.75f;
    OK(papi_sde_inc_counter(created, 4));
    OK(PAPI_read(set, values));
    CHECK(values[0] == 5 && values[1] == 30 && values[2] == -10 && real(values[3]) == 0.25);
    CHECK(real(values[4]) == 0.75 && values[5] == 10 && values[6] == 4 && values[7] == 9);
    OK(PAPI_reset(set));
    count++;
    OK(PAPI_stop(set, NULL));
    count += 1000;
    OK(PAPI_read(set, values));
    CHECK(values[0] == 1 && values[1] == 30 && values[7] == 1);

    set = started("level part");
    values[0] = 11, memcpy(&values[1], &(double){0.125}, sizeof(double));
    OK(PAPI_write(set, values));
    CHECK(level == 11 && part == 0.125f);
    OK(PAPI_stop(set, NULL));
    set = started("twice");
    CHECK_EQ(PAPI_write(set, values), PAPI_EINVAL);
    OK(PAPI_stop(set, NULL));
    set = set_of("count");
    CHECK_EQ(PAPI_attach(set, getppid()), PAPI_ENOSUPP);
}

static void late(void) {
    static long long first;
    int set = started("late");
    OK(PAPI_read(set, values));
    CHECK_EQ(values[0], -1);
    OK(papi_sde_register_counter(library, "late", DELTA, PAPI_SDE_long_long, &first));
    first += 3;
    OK(PAPI_stop(set, values));
    CHECK_EQ(values[0], 3);
    CHECK_EQ(PAPI_query_named_event("sde:::no_library"), PAPI_ENOEVNT);
}

/* The libsde of PAPI 7.0 reads freed memory here. */
static void withdrawn(void) {
    static long long second = 50;
    int set = started("late");
    OK(papi_sde_unregister_counter(library, "late"));
    CHECK_EQ(PAPI_read(set, values), PAPI_EINVAL);
    CHECK_EQ(PAPI_stop(set, values), PAPI_EINVAL);
    OK(papi_sde_register_counter(library, "late", INSTANT, PAPI_SDE_long_long, &second));
    OK(PAPI_start(set));
    OK(PAPI_stop(set, values));
    CHECK_EQ(values[0], 50);
}

static void collections(void) {
    void *recorder, *blocks;
    OK(papi_sde_create_recorder(library, "sizes", sizeof(int), papi_sde_compare_int, &recorder));
    OK(papi_sde_create_counting_set(library, "blocks", &blocks));
    int set = started("sizes:CNT sizes:MIN sizes:Q1 sizes:MED sizes:Q3 sizes:MAX sizes blocks");
    /* 7 and 10,000 have no common factor, so these are 0 to 9,999 in another order. */
    for (int i = 0; i < 10000; i++) OK(papi_sde_record(recorder, sizeof i, &(int){i * 7 % 10000}));
    long long elements[][2] = {{1, 10}, {1, 11}, {2, 20}, {1, 12}};
    for (int i = 0; i < 4; i++) OK(papi_sde_counting_set_insert(blocks, 16, 8, elements[i], 9));
    OK(papi_sde_counting_set_remove(blocks, 8, elements[2], 9));
    OK(papi_sde_counting_set_remove(blocks, 8, elements[0], 9));
    OK(PAPI_stop(set, values));
    CHECK_EQ(values[0], 10000);
    const int percentiles[] = {0, 2500, 5000, 7500, 9999};
    for (int i = 0; i < 5; i++) CHECK_EQ(*GET_SDE_RECORDER_ADDRESS(values[1 + i], int), percentiles[i]);
    CHECK_EQ(GET_SDE_RECORDER_ADDRESS(values[6], int)[9999], 9993);
    cset_list_object_t *list = (cset_list_object_t *)values[7];
    CHECK(list->count == 2 && list->type_id == 9 && list->type_size == 16 && !list->next);
    CHECK_EQ(((long long *)list->ptr)[1], 10);
    free(list->ptr);
    for (int i = 1; i < 8; i++) free((void *)values[i]);
    CHECK_EQ(PAPI_overflow(set, code_of("sizes"), 1, 0, (PAPI_overflow_handler_t)(void *)abort), PAPI_EINVAL);
    OK(papi_sde_reset_recorder(recorder));
    OK(PAPI_stop(started("sizes:CNT sizes:MED"), values));
    CHECK(values[0] == 0 && values[1] == 0);
}

static void listing(void) {
    static long long number;
    PAPI_event_info_t info;
    int sde = PAPI_get_component_index("sde"), code = PAPI_NATIVE_MASK, modifier = PAPI_ENUM_FIRST, seen = 0;
    OK(papi_sde_register_counter(library, "two words", DELTA, PAPI_SDE_long_long, &number));
    OK(papi_sde_describe_counter(library, "two words", "The last one"));
    for (; PAPI_enum_cmp_event(&code, modifier, sde) == PAPI_OK; modifier = PAPI_ENUM_EVENTS, seen++)
        OK(PAPI_get_event_info(code, &info));
    CHECK_STR(info.symbol, "sde:::Lib::two words");
    CHECK_STR(info.long_descr, "The last one");
    CHECK(info.component_index == sde && seen == 18 && PAPI_get_component_info(sde)->num_native_events == 18);
}

static volatile int overflows;

static void on_overflow(int set, void *address, long long vector, void *context) {
    int position, number = 1;
    OK(PAPI_get_overflow_event_index(set, vector, &position, &number));
    CHECK(address && context && position == 1);
    /* It gives an error under PAPI's libsde, whose lock is held. It must not hang. */
    PAPI_read(set, values);
    overflows++;
}

static int watching(const char *event, int threshold) {
    int set = set_of("count");
    OK(PAPI_add_event(set, code_of(event)));
    OK(PAPI_overflow(set, code_of(event), threshold, 0, on_overflow));
    overflows = 0;
    OK(PAPI_start(set));
    return set;
}

static void raise_three_times(int set, volatile long long *variable) {
    for (int calls = 1; calls <= 3; calls++) {
        *variable += 10;
        while (overflows < calls) continue;
    }
    OK(PAPI_stop(set, NULL));
    CHECK_EQ(overflows, 3);
}

static void overflow(void) {
    static volatile long long polled;
    void *created = papi_sde_get_counter_handle(library, "created");
    int set = watching("created", 10);
    for (int i = 1; i <= 95; i++) {
        OK(papi_sde_inc_counter(created, 1));
        CHECK_EQ(overflows, i / 10);
        if (i == 33) OK(PAPI_reset(set));
    }
    OK(PAPI_stop(set, NULL));
    OK(papi_sde_inc_counter(created, 100));
    CHECK_EQ(overflows, 9);
    OK(papi_sde_register_counter(library, "polled", DELTA, PAPI_SDE_long_long, (void *)&polled));
    raise_three_times(watching("polled", 10), &polled);
}

static void each_set_has_its_own_zero(void) {
    static long long shared;
    OK(papi_sde_register_counter(library, "shared", DELTA, PAPI_SDE_long_long, &shared));
    OK(papi_sde_add_counter_to_group(library, "shared", "all shared", PAPI_SDE_SUM));
    int first = started("shared"), second = PAPI_NULL;
    shared += 5;
    OK(PAPI_create_eventset(&second));
    OK(PAPI_add_event(second, code_of("all shared")));
    OK(PAPI_start(second));
    shared += 2;
    OK(PAPI_stop(first, &values[0]));
    OK(PAPI_stop(second, &values[1]));
    CHECK(values[0] == 7 && values[1] == 2);
}

static void groups(void) {
    static long long low = 3, high = 8;
    static double half = 0.5;
    static int wraps = INT_MAX;
    PAPI_event_info_t info;
    OK(papi_sde_register_counter(library, "low", INSTANT, PAPI_SDE_long_long, &low));
    OK(papi_sde_register_counter(library, "high", INSTANT, PAPI_SDE_long_long, &high));
    OK(papi_sde_register_counter(library, "half", INSTANT, PAPI_SDE_double, &half));
    OK(papi_sde_register_counter(library, "wraps", DELTA, PAPI_SDE_int, &wraps));
    const char *const members[][2] = {{"low", "least"}, {"high", "least"}, {"low", "most"},
                                      {"high", "most"}, {"most", "mixed"}, {"half", "mixed"}};
    const int how[] = {PAPI_SDE_MIN, PAPI_SDE_MAX, PAPI_SDE_SUM};
    for (int i = 0; i < 6; i++) OK(papi_sde_add_counter_to_group(library, members[i][0], members[i][1], how[i / 2]));
    CHECK_EQ(papi_sde_add_counter_to_group(library, "mixed", "most", PAPI_SDE_MAX), SDE_EINVAL);
    CHECK_EQ(papi_sde_add_counter_to_group(library, "half", "most", PAPI_SDE_SUM), SDE_EINVAL);
    CHECK_EQ(papi_sde_add_counter_to_group(library, "sizes", "most", PAPI_SDE_MAX), SDE_EINVAL);
    int set = started("least most mixed wraps");
    wraps = INT_MIN + 4;
    OK(PAPI_read(set, values));
    CHECK(values[0] == 3 && values[1] == 8 && real(values[2]) == 8.5 && values[3] == 5);
    OK(papi_sde_unregister_counter(library, "high"));
    OK(PAPI_stop(set, values));
    CHECK_EQ(values[1], 3);
    OK(PAPI_query_named_event("sde:::Lib::high"));
    OK(PAPI_stop(started("least"), values));
    CHECK_EQ(values[0], 3);
    OK(PAPI_get_event_info(code_of("mixed"), &info));
    CHECK(info.data_type == PAPI_DATATYPE_FP64 && info.value_type == PAPI_VALUETYPE_ABSOLUTE);
}

static void late_members_bring_no_earlier_counts(void) {
    static long long founder, joiner, inner, counted;
    OK(papi_sde_register_counter(library, "founder", DELTA, PAPI_SDE_long_long, &founder));
    OK(papi_sde_register_counter(library, "joiner", DELTA, PAPI_SDE_long_long, &joiner));
    OK(papi_sde_register_counter(library, "inner", DELTA, PAPI_SDE_long_long, &inner));
    OK(papi_sde_register_counter(library, "counted", DELTA, PAPI_SDE_long_long, &counted));
    OK(papi_sde_add_counter_to_group(library, "founder", "club", PAPI_SDE_SUM));
    OK(papi_sde_add_counter_to_group(library, "inner", "branch", PAPI_SDE_SUM));
    founder = joiner = inner = counted = 1000000;
    int set = started("club unfounded counted");
    founder += 1;
    counted += 10;
    OK(papi_sde_add_counter_to_group(library, "joiner", "club", PAPI_SDE_SUM));
    OK(papi_sde_add_counter_to_group(library, "branch", "club", PAPI_SDE_SUM));
    OK(papi_sde_add_counter_to_group(library, "counted", "club", PAPI_SDE_SUM));
    OK(papi_sde_add_counter_to_group(library, "joiner", "unfounded", PAPI_SDE_SUM));
    joiner += 100;
    inner += 1000;
    OK(PAPI_stop(set, values));
    CHECK_EQ(values[0], 1111);
    CHECK_EQ(values[1], 100);
    CHECK_EQ(values[2], 10);
}

static void late_counts_begin_at_zero(void) {
    static long long variable = 1000;
    long long sums[2] = {0, 0};
    int set = started("tardy tardy_twice");
    OK(PAPI_accum(set, sums));
    OK(papi_sde_register_counter(library, "tardy", DELTA, PAPI_SDE_long_long, &variable));
    OK(papi_sde_register_counter_cb(library, "tardy_twice", DELTA, PAPI_SDE_long_long, twice, &variable));
    variable += 40;
    OK(PAPI_accum(set, sums));
    CHECK(sums[0] == 40 && sums[1] == 80);
    OK(PAPI_stop(set, NULL));
}

static void read_only(void) {
    static const long long constant = 5;
    OK(papi_sde_register_counter(library, "constant", PAPI_SDE_RO | PAPI_SDE_INSTANT, PAPI_SDE_long_long, (void *)&constant));
    int set = started("level constant");
    values[0] = values[1] = 99;
    CHECK_EQ(PAPI_write(set, values), PAPI_EINVAL);
    OK(PAPI_stop(set, values));
    CHECK(values[0] == 11 && values[1] == 5);
}

static void a_misspelling_is_not_listed(void) {
    int sde = PAPI_get_component_index("sde"), code = PAPI_NATIVE_MASK, wrong = code_of("misspelt");
    for (int how = PAPI_ENUM_FIRST; PAPI_enum_cmp_event(&code, how, sde) == PAPI_OK; how = PAPI_ENUM_EVENTS)
        CHECK(code != wrong);
}

static void bad_input(void) {
    static long long number;
    void *handle, *recorder = papi_sde_get_counter_handle(library, "sizes");
    CHECK(!papi_sde_init(NULL) && papi_sde_init("Lib") == library);
    CHECK_EQ(papi_sde_register_counter(library, NULL, DELTA, 0, &number), SDE_EINVAL);
    CHECK_EQ(papi_sde_register_counter(library, "x", DELTA, 0, NULL), SDE_EINVAL);
    CHECK_EQ(papi_sde_register_counter(library, "x", 0x20, 0, &number), SDE_EINVAL);
    CHECK_EQ(papi_sde_register_counter(library, "x", DELTA, -1, &number), SDE_EINVAL);
    CHECK_EQ(papi_sde_create_recorder(library, "x", 0, NULL, &handle), SDE_EINVAL);
    CHECK_EQ(papi_sde_create_recorder(library, "count", 4, NULL, &handle), SDE_EINVAL);
    CHECK_EQ(papi_sde_unregister_counter(library, "x"), SDE_EINVAL);
    CHECK_EQ(papi_sde_record(recorder, sizeof number, &number), SDE_EINVAL);
    CHECK_EQ(papi_sde_inc_counter(recorder, 1), SDE_EINVAL);
    OK(papi_sde_inc_counter(NULL, 1));
    OK(papi_sde_create_counter(library, "brief", DELTA, &handle));
    OK(papi_sde_unregister_counter(library, "brief"));
    CHECK_EQ(papi_sde_inc_counter(handle, 1), SDE_EINVAL);
}

static void overflow_of_late_events(void) {
    static volatile long long variable;
    void *created;
    int set = watching("variable", 10);
    OK(papi_sde_register_counter(library, "variable", DELTA, PAPI_SDE_long_long, (void *)&variable));
    raise_three_times(set, &variable);
    set = watching("later", 10);
    OK(papi_sde_create_counter(library, "later", DELTA, &created));
    OK(papi_sde_inc_counter(created, 25));
    CHECK(overflows == 1 && values[1] == 25);
    OK(PAPI_stop(set, NULL));
}

static atomic_int is_inside, may_leave;

static long long slow(void *unused) {
    (void)unused;
    is_inside = 1;
    while (!may_leave) usleep(1000);
    return 1;
}

static void *read_slowly(void *unused) {
    OK(PAPI_stop(started("slow"), NULL));
    return unused;
}

static void *publish_busily(void *unused) {
    void *counter = papi_sde_get_counter_handle(library, "created");
    void *recorder = papi_sde_get_counter_handle(library, "sizes");
    for (int i = 0; i < 50000; i++) OK(papi_sde_inc_counter(counter, 1) | papi_sde_record(recorder, sizeof i, &i));
    return unused;
}

static void threads_and_forks(void) {
    pthread_t threads[3];
    int status, set = started("created sizes:CNT");
    OK(papi_sde_register_counter_cb(library, "slow", INSTANT, PAPI_SDE_long_long, slow, NULL));
    CHECK(!pthread_create(&threads[0], NULL, read_slowly, NULL));
    while (!is_inside) usleep(1000);
    for (int i = 1; i < 3; i++) CHECK(!pthread_create(&threads[i], NULL, publish_busily, NULL));
    for (int i = 0; i < 20; i++) {
        pid_t child = fork();
        if (child == 0) {
            alarm(20);
            _exit(PAPI_stop(started("sizes:CNT"), values));
        }
        CHECK(waitpid(child, &status, 0) == child && status == 0);
    }
    may_leave = 1;
    for (int i = 0; i < 3; i++) CHECK(!pthread_join(threads[i], NULL));
    OK(PAPI_stop(set, values));
    CHECK(values[0] == 100000 && values[1] == 100000);
}

int main(int argc, char **argv) {
    alarm(100);
    library = papi_sde_init("Lib");
    INIT();
    numbers();
    late();
    collections();
    listing();
    overflow();
    if (argc > 1 && !strcmp(argv[1], "ours")) {
        each_set_has_its_own_zero();
        withdrawn();
        groups();
        late_counts_begin_at_zero();
        late_members_bring_no_earlier_counts();
        read_only();
        a_misspelling_is_not_listed();
        bad_input();
        overflow_of_late_events();
        threads_and_forks();
        int set = started("count");
        OK(papi_sde_shutdown(library));
        CHECK_EQ(PAPI_read(set, values), PAPI_EINVAL);
    }
    return 0;
}
