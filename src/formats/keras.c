/* The `import` job: a Keras network, with the target and the preprocessing that its file does not hold. */
#include "formats/keras.h"
#include "model/model.h"
#include "traces/labels.h"
#include "traces/load.h"

#include <string.h>

typedef struct {
    rk_arena arena;
    const rk_options *options;
    const char *scale;
    rk_member member;
    rk_model *model;
    rk_traces *opened, *selected, *view, *loaded;
} importer;

static rk_status read_network(const char *path, rk_member *member) {
    rk_keras_file *file;
    const json_t *config;
    bool ends_in_softmax = false;
    rk_status status = rk_keras_open(path, &file, &config);
    if (status == RK_OK) {
        status = rk_keras_network(file, config, &member->net, &ends_in_softmax);
        rk_keras_close(file);
    }
    member->calibration.kind = ends_in_softmax ? RK_SCORES_SOFTMAX : RK_SCORES_RAW;
    if (status == RK_OK || status == RK_ERROR_IO)
        return status;
    return RK_FAIL(status == RK_ERROR_USAGE ? RK_ERROR_DATA : status, "%s: %s", path, rk_last_error());
}

static rk_status choose_leakage(const char *path, const rk_options *options, rk_member *member) {
    size_t n_outputs = member->net->n_outputs;
    const char *name = rk_options_get(options, "leakage");
    member->leakage = rk_leakage_model_find(name ? name : n_outputs == 9 ? "hw" : "id");
    if (member->leakage->n_classes == n_outputs)
        return RK_OK;
    return RK_FAIL(name || n_outputs == 2 ? RK_ERROR_USAGE : RK_ERROR_DATA,
                   "%s has %zu outputs; --leakage id takes 256, hw takes 9, and bit0 to bit7 take 2", path,
                   n_outputs);
}

static rk_status choose_window(const char *path, const rk_options *options, rk_member *member) {
    size_t n_inputs = member->net->n_samples;
    rk_span window = rk_options_span(options, "window");
    if (window.end != SIZE_MAX && window.end - window.start != n_inputs)
        return RK_FAIL(RK_ERROR_USAGE, "--window has %zu samples, but %s takes %zu",
                       window.end - window.start, path, n_inputs);
    rk_preprocessing *steps = &member->preprocessing;
    *steps = (rk_preprocessing){rk_options_given(options, "window") ? 0 : n_inputs,
                                {window.start, window.start + n_inputs},
                                .n_windows = 1,
                                .windows = &steps->region};
    return rk_preprocess_check(steps);
}

/* These are taken to be the traces that the network was trained on. They need no keys. */
static rk_status note_profiling(importer *job) {
    const rk_traces *set = job->loaded;
    rk_round round;
    RK_TRY(rk_traces_round(set, &job->arena, job->model->target->last_round, &round));
    for (size_t i = 0; round.keys && i < set->n_traces; i++)
        job->model->key_seen[round.keys[16 * i + job->model->byte]] = true;
    return rk_model_add_fingerprint(
        job->model, &(rk_fingerprint){set->n_windows, set->n_traces, set->windows, set->hashes});
}

static rk_status fit_scaling(importer *job, rk_pool *pool) {
    const rk_options *options = job->options;
    rk_preprocessing *steps = &job->member.preprocessing;
    RK_TRY(rk_traces_open(rk_options_get(options, "fit-on"), RK_PART_PROFILING, options, &job->opened));
    RK_TRY(rk_traces_guard(job->opened, rk_options_get(options, "output")));
    RK_TRY(rk_traces_select(job->opened, options, RK_SELECT_TRACES | RK_SELECT_KEY, &job->selected));
    RK_TRY(rk_preprocess_view(steps, job->selected, &job->view));
    RK_TRY(rk_traces_load(job->view, options, pool, &job->loaded));
    const rk_traces *set = job->loaded;
    rk_mends_notice(set, &set->mends, options);
    RK_TRY(rk_scaling_fit(&job->arena, job->scale, set->samples, set->dtype, set->n_traces, set->n_samples,
                          set->stride, pool, &steps->scaling));
    return note_profiling(job);
}

static rk_status choose_scaling(importer *job) {
    if (!rk_options_given(job->options, "fit-on")) {
        job->member.preprocessing.scaling.per_trace = strcmp(job->scale, "trace") == 0;
        if (job->member.preprocessing.scaling.per_trace || strcmp(job->scale, "none") == 0)
            return RK_OK;
        return RK_FAIL(RK_ERROR_USAGE,
                       "--scale %s is fitted on traces; name the profiling ones with --fit-on", job->scale);
    }
    if (!rk_options_given(job->options, "scale"))
        return RK_FAIL(RK_ERROR_USAGE, "--fit-on needs the --scale that the network was trained with");
    rk_pool *pool;
    RK_TRY(rk_pool_create(rk_options_size(job->options, "threads"), &pool));
    rk_status status = fit_scaling(job, pool);
    rk_pool_free(pool);
    return status;
}

static rk_status run(const char *path, importer *job) {
    const rk_options *options = job->options;
    size_t byte;
    if (!rk_options_given(options, "target"))
        return RK_FAIL(RK_ERROR_USAGE,
                       "say what the network predicts with --target, such as sbox or last-round");
    RK_TRY(rk_options_one_byte(options, &byte));
    RK_TRY(rk_model_create(rk_target_find(rk_options_get(options, "target")), byte, &job->model));
    RK_TRY(read_network(path, &job->member));
    RK_TRY(choose_leakage(path, options, &job->member));
    RK_TRY(choose_window(path, options, &job->member));
    RK_TRY(choose_scaling(job));
    job->member.recipe = rk_arena_format(&job->arena, "scale=%s", job->scale);
    return rk_model_add(job->model, &job->member);
}

rk_status rk_model_import(const char *path, const rk_options *options, rk_model **model) {
    const char *scale = rk_options_given(options, "scale") ? rk_options_get(options, "scale") : "none";
    importer job = {.options = options, .scale = scale, .member.weight = 1};
    rk_status status = run(path, &job);
    if (status == RK_OK)
        *model = job.model;
    else
        rk_model_free(job.model);
    rk_traces_free(job.loaded);
    rk_traces_free(job.view);
    rk_traces_free(job.selected);
    rk_traces_free(job.opened);
    rk_net_free(job.member.net);
    rk_arena_free(&job.arena);
    return status;
}
