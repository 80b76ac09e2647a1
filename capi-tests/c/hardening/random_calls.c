/* Seeded sequences of calls and work on two sets, against the model's truth. Arguments: the first
 * seed, and how many. */
#include "shadow.h"

static struct shadow sets[2], *chosen;


static int counters_of(const struct shadow *s) {
    int counters = 0;
    for (int i = 0; i < s->count; i++) counters += s->events[i] == FLOPS ? 4 : 1;
    return counters;
}

static int has_slots(const struct shadow *s) {
    return position_of(s, SLOTS) >= 0 || position_of(s, RETIRING) >= 0 || position_of(s, BACKEND) >= 0;
}

/* Any four counters fit together but two of slots, and a multiplexed set on its own takes anything. */
static int is_starting, counters_added, wants_exact;
static int lacks_room(int code) {
    const struct shadow *other = &sets[chosen == sets];
    if (is_starting && other->running)
        return code == PAPI_EISRUN &&
               (counters_of(chosen) + counters_of(other) > 4 || (has_slots(chosen) && has_slots(other)));
    return code == PAPI_ECNFLCT && wants_exact && counters_of(chosen) + counters_added > 4;
}

static void one_call(struct shadow *s) {
    int event = rand() % EVENTS, on = rand() % 2, choice = rand() % 20;
    /* Few changes are tried on a running set, which refuses them all. */
    if (s->running && choice < 10 && rand() % 8) choice += 10;
    chosen = s, is_starting = counters_added = 0, wants_exact = !s->multiplexed;
    switch (choice) {
    case 0 ... 4: counters_added = event == FLOPS ? 4 : 1, checked_add(s, event); break;
    case 5: checked_remove(s, s->count && on ? s->events[rand() % s->count] : event); break;
    case 6: wants_exact = !on, checked_multiplex(s, on); break;
    case 7: checked_direct(s, on); break;
    case 8: checked_overflow(s, on ? INSTRUCTIONS : LOADS, 40000000); break;
    case 9: case 10: is_starting = 1, checked_start(s); break;
    case 11: checked_stop(s); break;
    case 12: checked_reset(s); break;
    case 13: checked_accum(s); break;
    case 14: case 15: checked_read(s); break;
    /* A real thread runs some code between a read and a move. */
    case 16: work(40, 0), pmu_model_move(on); break;
    case 17: touch_pages(100); break;
    default: work(40 + rand() % 40, rand() % 100 / 100.0);
    }
}

int main(int argc, char **argv) {
    int descriptors;
    CHECK_EQ(argc, 3);
    INIT();
    find_codes();
    is_excused = lacks_room;
    descriptors = open_descriptors();
    for (int seed = atoi(argv[1]); seed < atoi(argv[1]) + atoi(argv[2]); seed++) {
        printf("seed %d\n", seed);
        srand(seed);
        pmu_model_set("watchdog", seed % 2);
        create(&sets[0]), create(&sets[1]);
        for (int step = 0; step < 200; step++) one_call(&sets[rand() % 4 == 0]);
        for (int i = 0; i < 2; i++) checked_stop(&sets[i]), discard(sets[i].set);
        CHECK_EQ(open_descriptors(), descriptors);
        CHECK_EQ(pmu_model_get("pages"), 0);
    }
    return 0;
}
