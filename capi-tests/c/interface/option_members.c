/* Programs pass one member's structure cast to PAPI_option_t, at that structure's own alignment. */
#include "check.h"

int main(void) {
    struct {
        long long aligned;
        int before;
        PAPI_domain_option_t option;
        int after;
    } memory = {.before = 1, .after = 2};
    void *member = &memory.option;
    int set = PAPI_NULL;

    INIT();
    OK(PAPI_create_eventset(&set));
    OK(PAPI_assign_eventset_component(set, 0));
    memory.option.eventset = set;
    memory.option.domain = PAPI_DOM_USER;
    OK(PAPI_set_opt(PAPI_DOMAIN, member));
    memory.option.domain = 0;
    OK(PAPI_get_opt(PAPI_DOMAIN, member));
    CHECK_EQ(memory.option.domain, PAPI_DOM_USER);
    CHECK(memory.before == 1 && memory.after == 2);
    return 0;
}
