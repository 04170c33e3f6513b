/* One candidate of one byte: its recipe, its training and its record. */
#include "study/evaluation.h"
#include "study/record.h"
#include "train/fit.h"

#include <string.h>

enum { NETWORK_SAMPLES = 700, NETWORK_MARGIN = 60 };

/* What users give to shape the networks; closed forms keep their own. */
static const char *const network_options[] = {"leakage", "loss",     "stop-on",   "epochs",      "batch",
                                              "lr",      "schedule", "optimizer", "correlation", "patience",
                                              "shift",   "average",  "ensemble"};

typedef struct {
    const rk_evaluator *study;
    const rk_byte_study *byte;
    rk_options *options;
    rk_pool *pool;
    rk_site site;
    rk_recipe recipe;
    rk_start *start;
    rk_training *training;
} attempt;

static rk_status write_recipe(attempt *job, const rk_contender *kind, size_t epochs) {
    rk_options *options = job->options;
    for (size_t i = 0; kind->budget == 0 && i < RK_COUNT(network_options); i++)
        RK_TRY(rk_options_set(options, network_options[i], NULL));
    RK_TRY(rk_options_set(options, "target", job->study->target->name));
    RK_TRY(rk_options_setf(options, "byte", "%zu", job->byte->result->byte));
    RK_TRY(rk_options_suggest(options, kind->settings));
    if (kind->input != RK_ON_SAMPLES) {
        bool masked = rk_leaks_found(&job->byte->second) && !job->byte->proven;
        bool shares = kind->input == RK_ON_SHARES || (kind->input == RK_ON_FEATURES && masked);
        RK_TRY(rk_options_set(options, "start", shares ? "shares" : "regression"));
        RK_TRY(rk_options_set(options, "shift", NULL));
    }
    if (epochs)
        RK_TRY(rk_options_setf(options, "epochs", "%zu", epochs));
    return rk_recipe_make(options, &job->recipe);
}

/* Networks on samples get those around the leaks, unless there are none to go by. */
static rk_status narrow(rk_site *site) {
    const rk_traces *traces = site->aligned[RK_TRAINING];
    rk_span *windows;
    size_t n_windows, margin = rk_leaks_found(&site->both) ? NETWORK_MARGIN : NETWORK_SAMPLES;
    if (traces->n_samples <= NETWORK_SAMPLES || traces->n_windows > 1)
        return RK_OK;
    RK_TRY(rk_leaks_windows(&site->arena, &site->both, NETWORK_SAMPLES, margin, &windows, &n_windows));
    size_t first = traces->windows->start;
    for (size_t w = 0; w < n_windows; w++)
        windows[w] = (rk_span){first + windows[w].start, first + windows[w].end};
    return rk_profiling_cut(&site->profiling, windows, n_windows, &site->arena);
}

static rk_status fit(attempt *job) {
    rk_site *site = &job->site;
    RK_TRY(rk_pool_create(rk_options_size(job->options, "threads"), &job->pool));
    RK_TRY(rk_site_open(job->study, job->byte, job->options, job->pool, site));
    if (job->recipe.started) {
        const char *kind = rk_options_get(job->recipe.options, "start");
        const rk_leaks *leaks = strcmp(kind, "shares") == 0 ? &site->second : &site->first;
        RK_TRY(rk_start_fit_at(kind, leaks->n_samples ? leaks : NULL, site->aligned[RK_TRAINING],
                               &site->labellings[RK_TRAINING].rivals, job->options, job->pool, &job->start));
    } else {
        RK_TRY(narrow(site));
    }
    return rk_fit(&(rk_fit_setup){&site->profiling, job->pool, job->start}, job->options, &job->training);
}

static rk_status record_training(const rk_training *training, const rk_recipe *recipe, json_t *record) {
    const rk_kept *kept = training->kept;
    return rk_record_add(record,
                         json_pack("{ss ss sI sI so so}", "layers", kept->model->members->net->text, "loss",
                                   recipe->loss.name, "n_parameters", (json_int_t)training->n_parameters,
                                   "epochs", (json_int_t)training->n_epochs, "traces_to_key",
                                   rk_record_number(kept->traces_to_key), "information",
                                   rk_record_number(kept->perceived_information)));
}

rk_status rk_portfolio_fit(const rk_evaluator *study, const rk_byte_study *byte, const rk_contender *kind,
                           size_t epochs, const rk_trial *trial, const char *path) {
    attempt job = {study, byte, trial->options};
    rk_status status = write_recipe(&job, kind, epochs);
    if (status == RK_OK)
        status = fit(&job);
    if (status == RK_OK)
        status = rk_model_save(job.training->kept->model, path);
    if (status == RK_OK)
        status = record_training(job.training, &job.recipe, trial->record);
    rk_training_free(job.training);
    rk_start_free(job.start);
    rk_recipe_free(&job.recipe);
    rk_site_close(&job.site);
    rk_pool_free(job.pool);
    return status;
}

static const char *copy_text(rk_arena *arena, const json_t *record, const char *name) {
    const char *text = json_string_value(json_object_get(record, name));
    return rk_arena_format(arena, "%s", text ? text : "");
}

rk_candidate rk_portfolio_read(rk_arena *arena, const char *name, const json_t *record) {
    return (rk_candidate){rk_arena_format(arena, "%s", name),   copy_text(arena, record, "layers"),
                          copy_text(arena, record, "loss"),     rk_record_size(record, "n_parameters"),
                          rk_record_size(record, "epochs"),     rk_record_get(record, "traces_to_key"),
                          rk_record_get(record, "information"), .error = rk_record_error(arena, record)};
}

rk_status rk_portfolio_check(const rk_options *options) {
    rk_options *trial;
    rk_recipe recipe = {0};
    RK_TRY(rk_options_clone(options, &trial));
    rk_status status = rk_options_suggest(trial, "target=sbox");
    if (status == RK_OK)
        status = rk_options_set(trial, "byte", "0");
    if (status == RK_OK)
        status = rk_recipe_make(trial, &recipe);
    rk_recipe_free(&recipe);
    rk_options_free(trial);
    return status;
}
