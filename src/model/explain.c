#include "rankle/explain.h"
#include "model/attribution.h"
#include "traces/labels.h"
#include "traces/load.h"

enum { USUAL_TRACES = 20000 };

typedef struct {
    rk_arena arena;
    rk_explanation explanation;
    rk_leakage *leakage;
} result;

typedef struct {
    const rk_model *model;
    const rk_options *options;
    rk_pool *pool;
    rk_span region;    /* all that any member reads */
    rk_traces *loaded; /* those samples */
    double *gradient, *weights;
} explainer;

void rk_explanation_free(rk_explanation *explanation) {
    if (!explanation)
        return;
    result *made = (result *)((char *)explanation - offsetof(result, explanation));
    rk_leakage_free(made->leakage);
    rk_arena_free(&made->arena);
}

static rk_status load_region(explainer *job, const rk_traces *traces) {
    const rk_model *model = job->model;
    job->region = model->members->preprocessing.region;
    for (const rk_member *member = model->members; member < model->members + model->n_members; member++)
        job->region = (rk_span){rk_min(job->region.start, member->preprocessing.region.start),
                                rk_max(job->region.end, member->preprocessing.region.end)};
    rk_traces *selected, *first = NULL, *view = NULL;
    RK_TRY(rk_traces_select(traces, job->options, RK_SELECT_ALL, &selected));
    size_t most = rk_options_given(job->options, "traces") ? SIZE_MAX : USUAL_TRACES;
    rk_status status = rk_traces_range(selected, 0, rk_min(most, selected->n_traces), &first);
    if (status == RK_OK)
        status = rk_preprocess_locate(first, model->members->preprocessing.n_samples, job->region,
                                      &job->region, 1, &view);
    if (status == RK_OK)
        status = rk_traces_load(view, job->options, job->pool, &job->loaded);
    rk_traces_free(view);
    rk_traces_free(first);
    rk_traces_free(selected);
    return status;
}

/* The member's region of the loaded samples, aligned as it would be. */
static rk_status align_for(const explainer *job, const rk_preprocessing *steps, rk_arena *scratch,
                           rk_feed *feed) {
    *feed = rk_feed_of(job->loaded);
    RK_TRY(rk_feed_cut(feed, job->region.start, &steps->region, 1, scratch));
    return rk_feed_align(feed, steps->region.end - steps->region.start, &steps->alignment, scratch,
                         job->pool);
}

static rk_status add_member(const explainer *job, const rk_member *member, double share, rk_arena *scratch) {
    const rk_preprocessing *steps = &member->preprocessing;
    size_t n_joined = rk_preprocess_n_joined(steps);
    double *gradient = RK_NEW(scratch, double, n_joined), *weights = RK_NEW(scratch, double, n_joined);
    rk_labelling labelling;
    rk_feed feed;
    RK_TRY(rk_arena_check(scratch));
    RK_TRY(rk_traces_label(job->loaded, scratch, job->model->target, job->model->byte, member->leakage, true,
                           &labelling));
    RK_TRY(align_for(job, steps, scratch, &feed));
    RK_TRY(rk_feed_cut(&feed, steps->region.start, steps->windows, steps->n_windows, scratch));
    RK_TRY(rk_member_attribute(member, &feed, &labelling.rivals, job->pool, gradient, weights));
    for (size_t t = 0; t < n_joined; t++) {
        size_t at = rk_preprocess_raw_sample(steps, t) - job->region.start;
        job->gradient[at] += share * gradient[t];
        job->weights[at] += share * weights[t];
    }
    return RK_OK;
}

static rk_status add_members(const explainer *job) {
    const rk_model *model = job->model;
    double total = 0;
    for (size_t m = 0; m < model->n_members; m++)
        total += model->members[m].weight;
    for (size_t m = 0; m < model->n_members; m++) {
        RK_TRY(rk_progress_report(job->options, "explaining", (double)m, (double)model->n_members));
        rk_arena scratch = {0};
        rk_status status = add_member(job, &model->members[m], model->members[m].weight / total, &scratch);
        rk_arena_free(&scratch);
        RK_TRY(status);
    }
    return RK_OK;
}

/* The loaded traces, with the first member's region moved as that member would move it. */
static rk_status wrap_aligned(const explainer *job, rk_arena *scratch, rk_traces **aligned) {
    const rk_traces *set = job->loaded;
    const rk_preprocessing *steps = &job->model->members->preprocessing;
    rk_alignment alignment = steps->alignment;
    alignment.start += steps->region.start - job->region.start;
    rk_feed feed = rk_feed_of(set);
    RK_TRY(rk_feed_align(&feed, set->n_samples, &alignment, scratch, job->pool));
    return rk_feed_wrap(&feed, set->n_samples, set, aligned);
}

static rk_status measure_leakage(const explainer *job, rk_leakage **leakage) {
    rk_arena scratch = {0};
    rk_traces *aligned = NULL;
    rk_options *options;
    RK_TRY(rk_options_create(&options));
    rk_status status = rk_options_setf(options, "byte", "%zu", job->model->byte);
    if (status == RK_OK)
        status = rk_options_set(options, "target", job->model->target->name);
    if (status == RK_OK)
        status = rk_options_set(options, "leakage", rk_model_leakage(job->model)->name);
    if (status == RK_OK)
        status = rk_options_set(options, "threads", rk_options_get(job->options, "threads"));
    if (status == RK_OK)
        status = wrap_aligned(job, &scratch, &aligned);
    if (status == RK_OK)
        status = rk_leakage_run(aligned, options, leakage);
    rk_traces_free(aligned);
    rk_options_free(options);
    rk_arena_free(&scratch);
    return status;
}

static size_t find_peak(const double *curve, size_t count) {
    size_t peak = 0;
    for (size_t t = 1; t < count; t++)
        peak = curve[t] > curve[peak] ? t : peak;
    return peak;
}

static rk_status run(explainer *job, const rk_traces *traces, result *made) {
    RK_TRY(rk_traces_guard(traces, rk_options_get(job->options, "output")));
    RK_TRY(rk_pool_create(rk_options_size(job->options, "threads"), &job->pool));
    RK_TRY(load_region(job, traces));
    rk_mends_notice(traces, &job->loaded->mends, job->options);
    size_t n_samples = job->loaded->n_samples, first = job->region.start;
    job->gradient = RK_NEW(&made->arena, double, n_samples);
    job->weights = RK_NEW(&made->arena, double, n_samples);
    RK_TRY(rk_arena_check(&made->arena));
    RK_TRY(add_members(job));
    RK_TRY(measure_leakage(job, &made->leakage));

    const rk_byte_leakage *leak = made->leakage->bytes;
    rk_snr_curve *curves = RK_NEW(&made->arena, rk_snr_curve, 1 + leak->n_shares);
    RK_TRY(rk_arena_check(&made->arena));
    for (size_t c = 0; c <= leak->n_shares; c++) {
        curves[c] = c ? leak->shares[c - 1] : leak->value;
        curves[c].peak_sample += first;
    }
    made->explanation = (rk_explanation){job->model->target->name,
                                         job->model->byte,
                                         job->loaded->n_traces,
                                         first,
                                         n_samples,
                                         job->gradient,
                                         job->weights,
                                         first + find_peak(job->gradient, n_samples),
                                         first + find_peak(job->weights, n_samples),
                                         1 + leak->n_shares,
                                         curves};
    return RK_OK;
}

rk_status rk_explain(const rk_model *model, const rk_traces *traces, const rk_options *options,
                     rk_explanation **explanation) {
    result *made = rk_arena_object(sizeof *made);
    if (!made)
        return RK_ERROR_MEMORY;
    explainer job = {model, options};
    rk_status status = run(&job, traces, made);
    rk_traces_free(job.loaded);
    rk_pool_free(job.pool);
    if (status == RK_OK)
        *explanation = &made->explanation;
    else
        rk_explanation_free(&made->explanation);
    return status;
}
