#include "net/cpu/pace.h"

#include <math.h>

/* A spell spans several of the scheduler's time slices. Steps longer than LONG_STEP wait too little at
 * barriers to matter. */
static const double SPELL = 0.012, LONG_STEP = 0.02, PROBE_COST = 0.01;

void rk_pace_count(rk_pace *pace, rk_pool *pool, size_t n_traces, double seconds) {
    bool first = pace->n_traces == 0;
    pace->seconds += seconds;
    pace->n_traces += (double)n_traces;
    if (pace->seconds >= SPELL) {
        double speed = pace->n_traces / pace->seconds;
        if (pace->probing) {
            /* The more a probe loses, the rarer it is. */
            double loss = 1 - fmin(speed, pace->speed) / fmax(speed, pace->speed);
            pace->n_spells_left = 8 + (size_t)(loss / PROBE_COST);
            pace->alone ^= speed > pace->speed;
            pace->speed = fmax(speed, pace->speed);
            pace->probing = false;
        } else {
            bool slumped = speed < 0.5 * pace->speed;
            pace->speed = pace->speed > 0 && !slumped ? 0.75 * pace->speed + 0.25 * speed : speed;
            pace->probing =
                (pace->n_spells_left == 0 || slumped) && (pace->alone || !first || seconds < LONG_STEP);
            pace->n_spells_left -= pace->n_spells_left > 0;
        }
        pace->seconds = pace->n_traces = 0;
    }
    rk_pool_work_alone(pool, pace->alone != pace->probing);
}
