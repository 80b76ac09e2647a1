/* Whatever is listed can be added, and query, info, listing and add agree. Prints each component's
 * state, the available presets with their makings, and the native and user's events. */
#include "check.h"
#include <papirus.h>

static PAPI_event_info_t info;

static int add_alone(int code) {
    int set = PAPI_NULL, status;
    OK(PAPI_create_eventset(&set));
    status = PAPI_add_event(set, code);
    OK(PAPI_cleanup_eventset(set));
    OK(PAPI_destroy_eventset(&set));
    return status;
}

static void check_listed(int code, int component) {
    int again = 0;
    OK(PAPI_get_event_info(code, &info));
    OK(PAPI_event_name_to_code(info.symbol, &again));
    CHECK_EQ(again, code);
    CHECK_EQ(PAPI_get_event_component(code), component);
    CHECK_EQ(info.component_index, component);
    if (add_alone(code) != PAPI_OK) FAIL("%s", papirus_last_error());
}

static void print_derived(const char *kind) {
    unsigned term;
    printf("%s %s %s %s", kind, info.symbol, info.derived, info.postfix);
    for (term = 0; term < info.count; term++) {
        printf(" %s", info.name[term]);
        if (add_alone((int)info.code[term]) != PAPI_OK) FAIL("%s: %s", info.name[term], papirus_last_error());
    }
    printf(" (%s)\n", info.note);
}

static int presets(void) {
    int code = PAPI_PRESET_MASK, listed = code, all = 0, available = 0;
    OK(PAPI_enum_event(&code, PAPI_ENUM_FIRST));
    do {
        int status = add_alone(code);
        all++;
        CHECK_EQ(PAPI_query_event(code), status);
        OK(PAPI_get_event_info(code, &info));
        CHECK_EQ(info.count > 0, status == PAPI_OK);
        CHECK(info.short_descr[0] && info.long_descr[0] && info.note[0] && info.event_type);
        if (status != PAPI_OK) continue;
        available++;
        CHECK(papirus_event_accuracy(code) >= PAPIRUS_EXACT);
        print_derived("preset");
        if (code != PAPI_PRESET_MASK) OK(PAPI_enum_event(&listed, PAPI_PRESET_ENUM_AVAIL));
        CHECK_EQ(listed, code);
    } while (PAPI_enum_event(&code, PAPI_ENUM_EVENTS) == PAPI_OK);
    CHECK_EQ(all, 108);
    CHECK_EQ(PAPI_enum_event(&listed, PAPI_PRESET_ENUM_AVAIL), PAPI_EINVAL);
    return available;
}

static int natives(int component) {
    int code = PAPI_NATIVE_MASK, count = 0, status = PAPI_enum_cmp_event(&code, PAPI_ENUM_FIRST, component);
    for (; status == PAPI_OK; status = PAPI_enum_cmp_event(&code, PAPI_ENUM_EVENTS, component)) {
        int qualified = code;
        check_listed(code, component);
        printf("native %s [%s]\n", info.symbol, info.units);
        int is_sample = count++ % 16 == 0;
        while (PAPI_enum_cmp_event(&qualified, PAPI_NTV_ENUM_UMASKS, component) == PAPI_OK) {
            int after_mask = qualified, after_event = code;
            CHECK_EQ(PAPI_enum_event(&after_mask, PAPI_ENUM_EVENTS), PAPI_enum_event(&after_event, PAPI_ENUM_EVENTS));
            CHECK(after_mask == after_event || after_event == code);
            check_listed(qualified, component);
            /* The modifiers are much the same for all, so a sample of the events will do. */
            if (strchr(info.symbol, '=') && !is_sample) break;
            CHECK_CONTAINS(info.long_descr, "masks:");
            printf("qualified %s\n", info.symbol);
        }
    }
    CHECK_EQ(status, count ? PAPI_EINVAL : PAPI_ENOCMP);
    return count;
}

int main(void) {
    int component, unlisted_natives = 0, code = PAPI_UE_MASK, modifier = PAPI_ENUM_FIRST;
    INIT();
    for (component = 0; component < PAPI_num_components(); component++) {
        const PAPI_component_info_t *about = PAPI_get_component_info(component);
        printf("component %s %d counters, disabled %d: %s%s\n", about->name, about->num_cntrs,
               about->disabled, about->disabled_reason, about->partially_disabled_reason);
        CHECK_EQ(PAPI_get_component_index(about->name), component);
        CHECK_EQ(PAPI_num_cmp_hwctrs(component), about->num_cntrs);
        if (!strcmp(about->name, "sysdetect")) continue;
        int unlisted = about->num_native_events - natives(component);
        if (component == 0) unlisted_natives = unlisted;
        else CHECK_EQ(unlisted, 0);
        CHECK_EQ(about->num_native_events == 0, about->disabled != 0);
    }
    /* With a PMU, the CPU's two numbers are given without trying any event. The caller knows how many are too many. */
    int unlisted_presets = PAPI_get_component_info(0)->num_preset_events - presets();
    printf("unlisted %d and %d\n", unlisted_natives, unlisted_presets);
    CHECK(unlisted_natives >= 0 && unlisted_presets >= 0);
    if (PAPI_get_component_info(0)->num_cntrs == 0) CHECK(unlisted_natives == 0 && unlisted_presets == 0);
    for (; PAPI_enum_event(&code, modifier) == PAPI_OK; modifier = PAPI_ENUM_EVENTS) {
        CHECK(IS_USER_DEFINED(code));
        check_listed(code, 0);
        print_derived("user");
    }
    return 0;
}
