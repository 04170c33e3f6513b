#include "study/halving.h"
#include "attack/effort.h"
#include "attack/geea.h"
#include "traces/labels.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { FACTOR = 3, VALIDATION_ORDERS = 200 };

static const char MODEL_SUFFIX[] = "safetensors";

typedef struct {
    rk_contender candidate;
    size_t trial;
    double merits[2]; /* lower is better; the second breaks ties */
} entry;

typedef struct {
    const rk_halving *halving;
    const entry *entries; /* [n_groups][n_points] the best first */
    size_t n_running;     /* of each group */
    size_t divisor;       /* of the epochs */
    char name[32];
} rung;

rk_status rk_validation_score(const rk_model *model, const rk_bench *bench, const rk_options *options,
                              rk_arena *arena, float **scores, rk_rivals *rivals) {
    const rk_traces *set = bench->profiling.sets[RK_VALIDATION];
    rk_labelling labelling;
    RK_TRY(rk_traces_label(set, arena, model->target, model->byte, rk_leakage_model_find("id"), true,
                           &labelling));
    *rivals = labelling.rivals;
    *scores = RK_NEW(arena, float, rk_product(set->n_traces, RK_N_VALUES));
    RK_TRY(rk_arena_check(arena));
    return rk_model_score(model, set, options, bench->pool, *scores);
}

rk_status rk_validation_traces(const float *scores, const rk_rivals *rivals, const rk_options *options,
                               rk_pool *pool, double *traces_to_key, bool *estimated) {
    rk_effort effort;
    RK_TRY(
        rk_effort_sample(scores, rivals, VALIDATION_ORDERS, rk_options_size(options, "seed"), pool, &effort));
    *estimated = !(effort.traces_to_key <= (double)rivals->n_traces / 4);
    *traces_to_key = effort.traces_to_key;
    if (*estimated) {
        rk_geea geea;
        rk_geea_fit(scores, rivals, &geea);
        *traces_to_key = fmax(rk_geea_traces_to(&geea, 2), (double)rivals->n_traces / 4);
    }
    return RK_OK;
}

/* A trial keeps one model, so of several stopping rules the first decides. */
static rk_status shorten(const rung *round, rk_options *options) {
    rk_recipe recipe;
    if (rk_recipe_make(options, &recipe) != RK_OK)
        return RK_ERROR_FAILED;
    size_t n_epochs = rk_ceil_div(rk_options_size(recipe.options, "epochs"), round->divisor);
    const char *rule = rk_options_is(options, "choose-on", "loss") ? "loss" : recipe.rules[0]->name;
    rk_recipe_free(&recipe);
    RK_TRY(rk_options_set(options, "stop-on", rule));
    return rk_options_setf(options, "epochs", "%zu", n_epochs);
}

static rk_status train_point(const rung *round, const rk_trial *trial, rk_bench *bench) {
    const rk_halving *halving = round->halving;
    size_t group = trial->index / round->n_running, place = trial->index % round->n_running;
    RK_TRY(rk_settings_apply(trial->options, halving->groups[group]));
    RK_TRY(rk_settings_apply(trial->options,
                             round->entries[group * halving->n_points + place].candidate.settings));
    RK_TRY(shorten(round, trial->options));
    RK_TRY(rk_study_train(halving->study, trial->options, NULL, NULL, bench));

    const rk_kept *kept = &bench->training->kept[0];
    float *scores;
    rk_rivals rivals;
    double traces;
    bool estimated;
    RK_TRY(rk_validation_score(kept->model, bench, trial->options, &bench->arena, &scores, &rivals));
    RK_TRY(rk_validation_traces(scores, &rivals, trial->options, bench->pool, &traces, &estimated));
    json_t *record = json_pack(
        "{sI sI so sb so so so}", "epochs", (json_int_t)bench->training->n_epochs, "epoch",
        (json_int_t)kept->epoch, "traces", rk_record_number(traces), "estimated", estimated, "information",
        rk_record_number(kept->perceived_information), "cost", rk_record_number(kept->cost), "loss",
        rk_record_number(strcmp(kept->rule, "loss") == 0 ? kept->value : NAN));
    RK_TRY(rk_record_add(trial->record, record));
    if (!halving->keep_models || round->divisor > 1)
        return RK_OK;
    char path[PATH_MAX];
    rk_runner_path(halving->study->runner, round->name, trial->index, MODEL_SUFFIX, path);
    return rk_model_save(kept->model, path);
}

static rk_status run_trial(void *context, const rk_trial *trial) {
    rk_bench bench = {0};
    rk_status status = train_point(context, trial, &bench);
    rk_bench_free(&bench);
    return status;
}

static void read_record(rk_arena *arena, const json_t *record, bool on_loss, entry *result) {
    rk_contender *candidate = &result->candidate;
    candidate->error = rk_record_error(arena, record);
    candidate->n_epochs = rk_record_size(record, "epochs");
    candidate->epoch = rk_record_size(record, "epoch");
    candidate->traces_to_key = rk_record_get(record, "traces");
    candidate->estimated = json_is_true(json_object_get(record, "estimated"));
    candidate->perceived_information = rk_record_get(record, "information");
    candidate->loss = rk_record_get(record, "loss");
    result->merits[0] = fmin(on_loss ? candidate->loss : candidate->traces_to_key, INFINITY);
    result->merits[1] = fmin(rk_record_get(record, "cost"), INFINITY);
}

static int by_merit(const void *left, const void *right) {
    const entry *a = left, *b = right;
    for (size_t i = 0; i < RK_COUNT(a->merits); i++)
        if (a->merits[i] != b->merits[i])
            return a->merits[i] < b->merits[i] ? -1 : 1;
    return a->candidate.number < b->candidate.number ? -1 : 1;
}

static void name_rung(size_t index, char name[32]) { snprintf(name, 32, "rung%zu", index); }

static rk_status run_rung(rk_arena *arena, rung *round, size_t index, size_t n_rungs, entry *entries) {
    const rk_halving *halving = round->halving;
    char stage[64];
    snprintf(stage, sizeof stage, "rung %zu of %zu", index + 1, n_rungs);
    name_rung(index, round->name);
    json_t *records;
    rk_trial_round trials = {round->name, stage, halving->n_groups * round->n_running, run_trial, round};
    RK_TRY(rk_runner_run(halving->study->runner, &trials, &records));
    for (size_t group = 0; group < halving->n_groups; group++) {
        entry *own = entries + group * halving->n_points;
        for (size_t i = 0; i < round->n_running; i++) {
            own[i].trial = group * round->n_running + i;
            own[i].candidate.rung = index;
            read_record(arena, json_array_get(records, own[i].trial),
                        rk_options_is(halving->study->options, "choose-on", "loss"), &own[i]);
        }
        qsort(own, round->n_running, sizeof *own, by_merit);
    }
    json_decref(records);
    return rk_arena_check(arena);
}

static size_t n_passed_on(const rk_halving *halving, size_t n_running) {
    return rk_min(n_running, rk_max(rk_ceil_div(n_running, FACTOR), halving->n_finalists));
}

/* A rung that would drop less than half of its points costs about as much as it saves. */
static size_t count_rungs(const rk_halving *halving) {
    size_t n_rungs = 1, most = rk_options_size(halving->study->options, "rungs");
    for (size_t n = halving->n_points; n_rungs < most && 2 * n_passed_on(halving, n) <= n; n_rungs++)
        n = n_passed_on(halving, n);
    return n_rungs;
}

rk_status rk_halving_check(const rk_space *space, const rk_options *options) {
    static const char *const task[] = {"target", "byte", "noise"};
    static const char *const loss[] = {"loss", "leakage", "alpha", "group", "q", "correlation"};
    for (size_t i = 0; i < RK_COUNT(task); i++)
        if (rk_space_sets(space, task[i]))
            return RK_FAIL(RK_ERROR_USAGE,
                           "the trials of a search must share --%s; `rankle compare --vary` can change it",
                           task[i]);
    for (size_t i = 0; i < RK_COUNT(loss) && rk_options_is(options, "choose-on", "loss"); i++)
        if (rk_space_sets(space, loss[i]))
            return RK_FAIL(RK_ERROR_USAGE, "losses under different --%s do not compare; choose on traces",
                           loss[i]);
    return RK_OK;
}

rk_status rk_halving_run(const rk_halving *halving, rk_arena *arena, rk_standings *standings) {
    size_t n_entries = halving->n_groups * halving->n_points, n_rungs = count_rungs(halving);
    entry *entries = RK_NEW(arena, entry, n_entries);
    *standings = (rk_standings){n_rungs, halving->n_points, RK_NEW(arena, rk_contender, n_entries),
                                RK_NEW(arena, size_t, n_entries)};
    RK_TRY(rk_arena_check(arena));
    for (size_t i = 0; i < n_entries; i++)
        entries[i].candidate = (rk_contender){i % halving->n_points, halving->points[i % halving->n_points]};

    for (size_t index = 0; index < n_rungs; index++) {
        if (index > 0)
            standings->n_finalists = n_passed_on(halving, standings->n_finalists);
        rung round = {halving, entries, standings->n_finalists,
                      (size_t)lround(pow(FACTOR, n_rungs - 1 - index))};
        RK_TRY(run_rung(arena, &round, index, n_rungs, entries));
    }
    for (size_t i = 0; i < n_entries; i++) {
        standings->candidates[i] = entries[i].candidate;
        standings->trials[i] = entries[i].trial;
    }
    return RK_OK;
}

void rk_halving_model_path(const rk_halving *halving, const rk_standings *standings, size_t place,
                           char path[PATH_MAX]) {
    char name[32];
    name_rung(standings->n_rungs - 1, name);
    rk_runner_path(halving->study->runner, name, standings->trials[place], MODEL_SUFFIX, path);
}
