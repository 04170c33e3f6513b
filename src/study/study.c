#include "study/study.h"

#include <fnmatch.h>
#include <string.h>
#include <xxhash.h>

void rk_bench_free(rk_bench *bench) {
    rk_training_free(bench->training);
    for (size_t side = 0; side < RK_N_SIDES; side++)
        rk_traces_free(bench->sets[side]);
    rk_pool_free(bench->pool);
    rk_arena_free(&bench->arena);
    *bench = (rk_bench){0};
}

static rk_status load(const rk_traces *traces, const rk_options *options, rk_bench *bench) {
    RK_TRY(rk_profiling_load(traces, options, bench->pool, bench->sets));
    if (!bench->sets[RK_VALIDATION])
        return RK_FAIL(RK_ERROR_USAGE, "this job needs validation traces; raise --validation above 0");
    bench->profiling = rk_profiling_view(bench->sets[RK_TRAINING], bench->sets[RK_VALIDATION]);
    return rk_profiling_prepare(&bench->profiling, options, &bench->arena, bench->pool);
}

rk_status rk_study_load(rk_study *study) {
    RK_TRY(rk_pool_create(rk_options_size(study->options, "threads"), &study->bench.pool));
    return load(study->traces, study->options, &study->bench);
}

static uint64_t add_digest(uint64_t digest, const rk_traces *set) {
    digest = XXH3_64bits_withSeed(set->hashes, set->n_traces * sizeof *set->hashes, digest);
    for (size_t field = 0; field < RK_N_FIELDS; field++)
        if (set->fields[field])
            digest = XXH3_64bits_withSeed(set->fields[field], set->n_traces * set->widths[field], digest);
    return digest;
}

/* Results include CSV tables, and traces may come as CSV. */
static rk_status guard_inputs(const rk_traces *set, const char *folder) {
    for (size_t i = 0; set && folder && i < set->n_files; i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", folder, basename(set->files[i]));
        if (fnmatch("*.csv", path, FNM_CASEFOLD) == 0)
            RK_TRY(rk_traces_guard(set, path));
    }
    return RK_OK;
}

rk_status rk_study_open(rk_study *study, const char *command, const rk_traces *attack) {
    const char *folder = rk_options_get(study->options, "output");
    RK_TRY(guard_inputs(study->traces, folder));
    RK_TRY(guard_inputs(attack, folder));
    rk_mends_notice(study->traces, &study->bench.sets[RK_TRAINING]->mends, study->options);
    if (attack)
        rk_mends_notice(attack, &attack->mends, study->options);
    uint64_t digest =
        add_digest(add_digest(0, study->bench.sets[RK_TRAINING]), study->bench.sets[RK_VALIDATION]);
    char text[17];
    snprintf(text, sizeof text, "%016llx",
             (unsigned long long)(attack ? add_digest(digest, attack) : digest));
    return rk_runner_open(folder, command, text, study->options, &study->runner);
}

size_t rk_study_n_training(const rk_study *study) {
    size_t n_traces = rk_options_size(study->options, "training");
    return n_traces ? n_traces : study->bench.profiling.feeds[RK_TRAINING].n_traces;
}

void rk_study_free(rk_study *study) {
    rk_runner_free(study->runner);
    rk_bench_free(&study->bench);
}

/* Whether the study's own traces are those that these options would load. */
static bool shares_traces(const rk_study *study, const rk_options *options) {
    static const char *const names[] = {"window", "windows", "align"};
    for (size_t i = 0; i < RK_COUNT(names); i++) {
        const char *value = rk_options_get(options, names[i]);
        if (value && !rk_options_is(study->options, names[i], value))
            return false;
    }
    return true;
}

static rk_status limit_size(const rk_options *options, rk_feed *training) {
    size_t n_traces = rk_options_size(options, "training");
    if (n_traces > training->n_traces)
        return RK_FAIL(RK_ERROR_USAGE,
                       "--training is %zu, but %zu traces are left beside the validation ones", n_traces,
                       training->n_traces);
    training->n_traces = n_traces ? n_traces : training->n_traces;
    return RK_OK;
}

static rk_status check_options(const rk_study *study, const rk_options *options) {
    rk_feed training = study->bench.profiling.feeds[RK_TRAINING];
    RK_TRY(limit_size(options, &training));
    rk_recipe recipe;
    RK_TRY(rk_recipe_make(options, &recipe));
    rk_net *net = NULL;
    rk_status status = RK_OK;
    if (shares_traces(study, options) && !recipe.started)
        status = rk_recipe_net(&recipe, rk_preprocess_n_inputs(&study->bench.profiling.preprocessing), &net);
    rk_net_free(net);
    rk_recipe_free(&recipe);
    return status;
}

static rk_status check_settings(const rk_study *study, const char *settings) {
    rk_options *options;
    RK_TRY(rk_options_clone(study->options, &options));
    rk_status status = rk_settings_apply(options, settings);
    if (status == RK_OK)
        status = check_options(study, options);
    rk_options_free(options);
    return status;
}

/* Whether some point that holds `setting` can be trained; any point, if that is NULL. Else the last cause. */
static rk_status check_any(const rk_study *study, const char *setting, const char *const *points,
                           size_t n_points) {
    rk_status status = RK_OK;
    for (size_t i = 0; i < n_points; i++) {
        if (setting && !rk_settings_hold(points[i], setting))
            continue;
        status = check_settings(study, points[i]);
        if (status != RK_ERROR_USAGE)
            break;
    }
    return status;
}

static rk_status check_value(const rk_study *study, const char *name, const char *value,
                             const char *const *points, size_t n_points) {
    rk_arena arena = {0};
    const char *setting = rk_arena_format(&arena, "%s=%s", name, value);
    rk_status status = rk_arena_check(&arena);
    if (status == RK_OK && check_settings(study, setting) != RK_OK)
        status = check_any(study, setting, points, n_points);
    if (status == RK_ERROR_USAGE)
        rk_error_set("%s: %s", setting, rk_last_error());
    rk_arena_free(&arena);
    return status;
}

rk_status rk_study_check(const rk_study *study, const rk_space *space, const char *const *points,
                         size_t n_points) {
    RK_TRY(check_any(study, NULL, points, n_points));
    for (const rk_space_axis *axis = space->axes; axis < space->axes + space->n_axes; axis++)
        for (size_t i = 0; i < axis->n_values; i++)
            RK_TRY(check_value(study, axis->name, axis->values[i], points, n_points));
    return RK_OK;
}

rk_status rk_study_train(const rk_study *study, const rk_options *options, rk_epoch_fn on_epoch,
                         void *context, rk_bench *bench) {
    RK_TRY(rk_pool_create(rk_options_size(options, "threads"), &bench->pool));
    if (shares_traces(study, options))
        bench->profiling = study->bench.profiling;
    else
        RK_TRY(load(study->traces, options, bench));
    RK_TRY(limit_size(options, &bench->profiling.feeds[RK_TRAINING]));
    rk_fit_setup setup = {&bench->profiling, bench->pool, .on_epoch = on_epoch, .context = context};
    rk_status status = rk_fit(&setup, options, &bench->training);
    return status == RK_ERROR_USAGE ? RK_ERROR_FAILED : status;
}
