/* Scoring traces with a model, a block of traces and a member at a time. */
#include "gpu/gpu.h"
#include "kernels/statistics.h"
#include "model/model.h"
#include "rankle/npy.h"
#include "traces/load.h"

#include <string.h>

enum { CHUNK_TRACES = 4096, FILE_BLOCK_TRACES = 8 * CHUNK_TRACES };

rk_status rk_engine_open(rk_net *net, const rk_engine_setup *setup, const rk_options *options,
                         rk_engine **engine) {
    bool on_gpu = rk_options_is(options, "device", "gpu");
    return on_gpu ? rk_gpu_engine_create(net, setup, engine) : rk_engine_create(net, setup, engine);
}

void rk_mends_notice(const rk_traces *traces, const rk_mends *mends, const rk_options *options) {
    char text[RK_ERROR_SIZE / 2];
    rk_mends_describe(mends, text, sizeof text);
    if (*text)
        rk_progress_notice(options, "%s: %s", traces->name, text);
}

typedef struct {
    rk_arena arena;
    const rk_options *options;
    rk_pool *pool;
    float *outputs, *own_scores; /* [CHUNK_TRACES][256] */
    const rk_member *member;
    rk_engine *engine;
    float *scores;      /* of the first trace that is streamed */
    bool adds;          /* the member's weighted scores are added to them */
    double done, total; /* traces times members, for progress */
    size_t n_clamped;   /* traces with infinite samples, by the member that met most in each block */
} scorer;

/* Free its arena whatever this returns. */
static rk_status open_scorer(size_t n_traces, size_t n_members, const rk_options *options, rk_pool *pool,
                             scorer *job) {
    size_t n_scores = rk_min(CHUNK_TRACES, n_traces) * RK_N_VALUES;
    *job = (scorer){.options = options, .pool = pool, .total = (double)n_traces * (double)n_members};
    job->outputs = RK_NEW(&job->arena, float, n_scores);
    job->own_scores = RK_NEW(&job->arena, float, n_scores);
    return rk_arena_check(&job->arena);
}

static rk_status score_feed(const scorer *job, rk_feed feed, float *scores) {
    const rk_statistics_kernels *kernels = rk_statistics_kernels_get();
    const rk_member *member = job->member;
    size_t n_scores = feed.n_traces * RK_N_VALUES;
    float *own = job->adds ? job->own_scores : scores;
    RK_TRY(rk_engine_predict(job->engine, &feed, job->outputs));
    rk_calibration_apply(&member->calibration, member->leakage, job->outputs, feed.n_traces, job->pool, own);
    if (!kernels->all_finite(own, n_scores))
        return RK_FAIL(RK_ERROR_DATA,
                       "the model's outputs overflow on these traces; they must be on the scale "
                       "of those it was trained on");
    if (job->adds)
        kernels->scale_add((float)member->weight, own, scores, n_scores, scores);
    return RK_OK;
}

static rk_status open_engine(scorer *job) {
    return rk_engine_open(job->member->net, &(rk_engine_setup){.pool = job->pool}, job->options,
                          &job->engine);
}

rk_status rk_member_add_scores(const rk_member *member, const rk_feed *inputs, const rk_options *options,
                               rk_pool *pool, float *scores) {
    scorer job;
    rk_status status = open_scorer(inputs->n_traces, 1, options, pool, &job);
    job.member = member;
    job.adds = true;
    if (status == RK_OK)
        status = open_engine(&job);
    for (size_t i = 0; status == RK_OK && i < inputs->n_traces; i += CHUNK_TRACES)
        status = score_feed(&job, rk_feed_slice(inputs, i, rk_min(CHUNK_TRACES, inputs->n_traces - i)),
                            scores + i * RK_N_VALUES);
    rk_engine_free(job.engine);
    rk_arena_free(&job.arena);
    return status;
}

typedef struct {
    scorer *job;
    const rk_traces *view;
} streaming;

static rk_status score_chunk(void *context, const rk_chunk *chunk) {
    const streaming *stream = context;
    scorer *job = stream->job;
    rk_arena scratch = {0};
    rk_feed feed = {chunk->samples, stream->view->dtype, chunk->n_traces, stream->view->n_samples};
    rk_status status = rk_preprocess_join(&job->member->preprocessing, rk_options_real(job->options, "noise"),
                                          &scratch, job->pool, &feed);
    if (status == RK_OK)
        status = rk_preprocess_finish(&job->member->preprocessing, &scratch, job->pool, &feed);
    if (status == RK_OK)
        status = score_feed(job, feed, job->scores + (size_t)chunk->indices[0] * RK_N_VALUES);
    rk_arena_free(&scratch);
    job->done += (double)chunk->n_traces;
    return status == RK_OK ? rk_progress_report(job->options, "predicting", job->done, job->total) : status;
}

static rk_status stream_member(scorer *job, const rk_traces *traces, rk_mends *mends) {
    rk_traces *view;
    RK_TRY(rk_preprocess_view(&job->member->preprocessing, traces, &view));
    rk_status status = open_engine(job);
    if (status == RK_OK) {
        rk_stream stream = {.n_traces = rk_min(CHUNK_TRACES, 64 + (1 << 22) / view->n_samples),
                            .keep_all = true,
                            .visit = score_chunk,
                            .context = &(streaming){job, view}};
        status = rk_traces_stream(view, &stream, job->options, job->pool, mends);
        rk_engine_free(job->engine);
    }
    rk_traces_free(view);
    return status;
}

static rk_status score_block(scorer *job, const rk_model *model, const rk_traces *traces) {
    job->adds = model->n_members > 1 || model->members->weight != 1;
    if (job->adds)
        memset(job->scores, 0, traces->n_traces * RK_N_VALUES * sizeof *job->scores);
    size_t n_clamped = 0;
    for (job->member = model->members; job->member < model->members + model->n_members; job->member++) {
        rk_mends mends = {0};
        RK_TRY(stream_member(job, traces, &mends));
        n_clamped = rk_max(n_clamped, mends.clamped);
    }
    job->n_clamped += n_clamped;
    if (job->adds)
        rk_scores_normalise(job->scores, traces->n_traces, job->pool);
    return RK_OK;
}

rk_status rk_model_score(const rk_model *model, const rk_traces *traces, const rk_options *options,
                         rk_pool *pool, float *scores) {
    scorer job;
    rk_status status = open_scorer(traces->n_traces, model->n_members, options, pool, &job);
    job.scores = scores;
    if (status == RK_OK)
        status = score_block(&job, model, traces);
    rk_arena_free(&job.arena);
    return status;
}

static rk_status append_blocks(scorer *job, const rk_model *model, const rk_traces *traces,
                               rk_npy_writer *writer) {
    for (size_t i = 0; i < traces->n_traces; i += FILE_BLOCK_TRACES) {
        rk_traces *block;
        size_t n_traces = rk_min(FILE_BLOCK_TRACES, traces->n_traces - i);
        RK_TRY(rk_traces_range(traces, i, n_traces, &block));
        rk_status status = score_block(job, model, block);
        rk_traces_free(block);
        RK_TRY(status);
        RK_TRY(rk_npy_append(writer, job->scores, n_traces));
    }
    return RK_OK;
}

static rk_status write_scores(scorer *job, const rk_model *model, const rk_traces *traces, const char *path) {
    rk_npy_writer *writer;
    job->scores = RK_NEW(&job->arena, float, rk_min(FILE_BLOCK_TRACES, traces->n_traces) * RK_N_VALUES);
    RK_TRY(rk_arena_check(&job->arena));
    RK_TRY(rk_npy_create(path, RK_N_VALUES, &writer));
    return rk_npy_finish(writer, append_blocks(job, model, traces, writer));
}

/* To `path` if there is one, else to `scores`. */
static rk_status predict(const rk_model *model, const rk_traces *traces, const rk_options *options,
                         float *scores, const char *path) {
    rk_traces *view;
    rk_pool *pool = NULL;
    scorer job = {0};
    RK_TRY(rk_traces_select(traces, options, RK_SELECT_TRACES | RK_SELECT_WINDOW, &view));
    rk_status status = rk_pool_create(rk_options_size(options, "threads"), &pool);
    if (status == RK_OK)
        status = open_scorer(view->n_traces, model->n_members, options, pool, &job);
    job.scores = scores;
    if (status == RK_OK)
        status = path ? write_scores(&job, model, view, path) : score_block(&job, model, view);
    if (status == RK_OK)
        rk_mends_notice(traces, &(rk_mends){.clamped = job.n_clamped}, options);
    rk_arena_free(&job.arena);
    rk_pool_free(pool);
    rk_traces_free(view);
    return status;
}

rk_status rk_model_predict(const rk_model *model, const rk_traces *traces, const rk_options *options,
                           float *scores) {
    return predict(model, traces, options, scores, NULL);
}

rk_status rk_model_predict_file(const rk_model *model, const rk_traces *traces, const rk_options *options,
                                const char *path) {
    RK_TRY(rk_traces_guard(traces, path));
    return predict(model, traces, options, NULL, path);
}
