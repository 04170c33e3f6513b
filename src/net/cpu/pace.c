#include "net/cpu/pace.h"

#include <math.h>

/* A spell spans several of the scheduler's time slices. Steps longer than LONG_STEP wait too little at
 * barriers to matter. Probes may cost PROBE_COST of the time. */
static const double SPELL = 0.012, LONG_STEP = 0.02, PROBE_COST = 0.01;
enum { WARM_UP_SPELLS = 3, LEAST_SPELLS = 8 };

static void end_probe(rk_pace *pace, double speed) {
    double loss = 1 - fmin(speed, pace->speed) / fmax(speed, pace->speed);
    bool better = speed > pace->speed;
    /* One bad spell is enough to change ways, so a change is soon checked again. */
    pace->interval =
        better ? 1 : (size_t)fmin(4.0 * (double)pace->interval + 4, LEAST_SPELLS + loss / PROBE_COST);
    pace->next_probe = pace->n_spells + pace->interval;
    pace->alone ^= better;
    pace->speed = fmax(speed, pace->speed);
    pace->probing = false;
}

static void end_spell(rk_pace *pace, double speed, double step_seconds) {
    bool warm = pace->n_spells > WARM_UP_SPELLS, slumped = speed < 0.5 * pace->speed;
    pace->speed = warm && !slumped ? 0.75 * pace->speed + 0.25 * speed : speed;
    pace->probing =
        warm && (pace->n_spells >= pace->next_probe || slumped) && (pace->alone || step_seconds < LONG_STEP);
}

void rk_pace_count(rk_pace *pace, rk_pool *pool, size_t n_traces, double seconds) {
    pace->seconds += seconds;
    pace->n_traces += (double)n_traces;
    pace->n_steps++;
    if (pace->seconds >= SPELL) {
        pace->n_spells++;
        if (pace->probing)
            end_probe(pace, pace->n_traces / pace->seconds);
        else
            end_spell(pace, pace->n_traces / pace->seconds, pace->seconds / pace->n_steps);
        pace->seconds = pace->n_traces = pace->n_steps = 0;
    }
    rk_pool_work_alone(pool, pace->alone != pace->probing);
}
