/* The `train` job: from a trace set to model files. */
#include "base/cpu.h"
#include "base/output.h"
#include "base/text.h"
#include "train/fit.h"

#include <limits.h>
#include <string.h>

/* Learning only afterwards that a model cannot be written would lose it. */
static rk_status check_output(const rk_traces *traces, const char *path, const char *rule) {
    char own[PATH_MAX];
    rk_output trial;
    rk_training_path(path, rule, own, sizeof own);
    RK_TRY(rk_traces_guard(traces, own));
    RK_TRY(rk_output_open(own, &trial));
    rk_output_close(&trial, RK_CANCELLED);
    return RK_OK;
}

/* Refuses a wrong call before any trace is read. */
static rk_status check_call(const rk_traces *traces, const rk_options *options) {
    rk_recipe recipe;
    RK_TRY(rk_recipe_make(options, &recipe));
    const char *path = rk_options_get(options, "output");
    rk_status status = RK_OK;
    for (size_t r = 0; path && status == RK_OK && r < recipe.n_rules; r++)
        status = check_output(traces, path, r ? recipe.rules[r]->name : NULL);
    rk_recipe_free(&recipe);
    return status;
}

static rk_status fit_sets(rk_traces *const sets[RK_N_SIDES], const rk_options *options, rk_pool *pool,
                          rk_training **training) {
    rk_arena arena = {0};
    rk_profiling profiling = rk_profiling_view(sets[RK_TRAINING], sets[RK_VALIDATION]);
    rk_status status = rk_profiling_prepare(&profiling, options, &arena, pool);
    if (status == RK_OK)
        status = rk_fit(&(rk_fit_setup){&profiling, pool, .keep_interrupted = true}, options, training);
    rk_arena_free(&arena);
    return status;
}

static rk_status load_and_fit(const rk_traces *traces, const rk_options *options, rk_training **training) {
    rk_traces *sets[RK_N_SIDES] = {0};
    rk_pool *pool;
    RK_TRY(check_call(traces, options));
    RK_TRY(rk_pool_create(rk_options_size(options, "threads"), &pool));
    rk_status status = rk_profiling_load(traces, options, pool, sets);
    if (status == RK_OK) {
        status = fit_sets(sets, options, pool, training);
        rk_traces_free(sets[RK_TRAINING]);
        rk_traces_free(sets[RK_VALIDATION]);
    }
    rk_pool_free(pool);
    return status;
}

rk_status rk_train(const rk_traces *traces, const rk_options *options, rk_training **training) {
    double start = rk_seconds();
    rk_options *own;
    rk_status status = rk_profiling_options(traces, options, &own);
    if (status == RK_OK)
        status = load_and_fit(traces, own, training);
    rk_options_free(own);
    if (status == RK_OK)
        (*training)->seconds = rk_seconds() - start;
    return status;
}

void rk_training_path(const char *path, const char *rule, char *own, size_t size) {
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path, *dot = strrchr(name, '.');
    const char *end = dot && dot != name ? dot : strchr(name, '\0');
    rk_format(own, size, "%.*s%s%s%s", (int)(end - path), path, rule ? "." : "", rule ? rule : "", end);
}

rk_status rk_training_save(const rk_training *training, const char *path) {
    for (size_t r = 0; r < training->n_rules; r++) {
        char own[PATH_MAX + 16];
        rk_training_path(path, r ? training->kept[r].rule : NULL, own, sizeof own);
        if (training->kept[r].model)
            RK_TRY(rk_model_save(training->kept[r].model, own));
    }
    return RK_OK;
}

rk_model *rk_training_take(rk_training *training, size_t rule) {
    if (rule >= training->n_rules)
        return NULL;
    rk_model *model = training->kept[rule].model;
    training->kept[rule].model = NULL;
    return model;
}
