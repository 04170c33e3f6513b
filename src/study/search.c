#include "rankle/search.h"
#include "study/halving.h"

enum { MAX_MEMBERS = 64 };

typedef struct {
    rk_arena arena;
    rk_search search;
} result;

static result *owner_of(rk_search *search) { return (result *)((char *)search - offsetof(result, search)); }

/* The best trials, as the ensemble is made from them. */
typedef struct {
    rk_arena arena;
    size_t n_models;
    rk_model *models[MAX_MEMBERS];
    float *scores[MAX_MEMBERS];
    double weights[MAX_MEMBERS];
    rk_rivals rivals;
} finalists;

static rk_status plan(const rk_options *options, rk_arena *arena, rk_space *space, rk_halving *halving) {
    const char *lines = rk_options_get(options, "vary"), **points;
    RK_TRY(rk_space_parse(arena, "vary", lines ? lines : "default", options, space));
    RK_TRY(rk_halving_check(space, options));
    RK_TRY(rk_space_draw(arena, space, options, &points, &halving->n_points));
    halving->points = points;
    return RK_OK;
}

static rk_status load_finalists(const rk_halving *halving, const rk_standings *standings, finalists *best) {
    const rk_study *study = halving->study;
    size_t most = rk_min(halving->n_finalists, standings->n_finalists);
    for (size_t i = 0; i < most && !standings->candidates[i].error; i++) {
        char path[PATH_MAX];
        rk_halving_model_path(halving, standings, i, path);
        RK_TRY(rk_model_load(path, &best->models[i]));
        best->n_models++;
        RK_TRY(rk_validation_score(best->models[i], &study->bench, study->options, &best->arena,
                                   &best->scores[i], &best->rivals));
    }
    if (best->n_models == 0)
        return RK_FAIL(RK_ERROR_FAILED, "every trial failed, the first with: %s",
                       standings->candidates[0].error);
    return RK_OK;
}

/* A member of next to no weight would only slow prediction. Where none has any, nothing was learned, and the
 * best stands alone. */
static rk_status combine(const rk_study *study, finalists *best, rk_contender *candidates,
                         rk_search *search) {
    static const double LEAST_SHARE = 0.01;
    RK_TRY(rk_ensemble_fit((const float *const *)best->scores, best->n_models, &best->rivals,
                           study->bench.pool, best->weights));
    double total = 0;
    for (size_t i = 0; i < best->n_models; i++)
        total += best->weights[i];
    if (!(total > 0))
        total = best->weights[0] = 1;
    const rk_model *members[MAX_MEMBERS];
    double weights[MAX_MEMBERS];
    for (size_t i = 0; i < best->n_models; i++) {
        if (best->weights[i] < LEAST_SHARE * total)
            continue;
        members[search->n_members] = best->models[i];
        weights[search->n_members++] = candidates[i].weight = best->weights[i];
    }
    RK_TRY(rk_model_combine(members, weights, search->n_members, &search->model));
    float *scores;
    RK_TRY(rk_validation_score(search->model, &study->bench, study->options, &best->arena, &scores,
                               &best->rivals));
    return rk_validation_traces(scores, &best->rivals, study->options, study->bench.pool,
                                &search->traces_to_key, &search->estimated);
}

static rk_status make_ensemble(const rk_halving *halving, const rk_standings *standings, rk_search *search) {
    finalists best = {0};
    rk_status status = load_finalists(halving, standings, &best);
    if (status == RK_OK)
        status = combine(halving->study, &best, standings->candidates, search);
    for (size_t i = 0; i < best.n_models; i++)
        rk_model_free(best.models[i]);
    rk_arena_free(&best.arena);
    return status;
}

static rk_status run(rk_study *study, rk_arena *arena, rk_search *search) {
    static const char *const one_group[] = {""};
    const rk_options *options = study->options;
    rk_halving halving = {study, one_group, .n_groups = 1, .n_finalists = rk_options_size(options, "members"),
                          .keep_models = true};
    rk_space space;
    rk_standings standings;
    RK_TRY(plan(options, arena, &space, &halving));
    RK_TRY(rk_study_load(study));
    RK_TRY(rk_study_check(study, &space, halving.points, halving.n_points));
    RK_TRY(rk_study_open(study, "search", NULL));
    RK_TRY(rk_halving_run(&halving, arena, &standings));
    RK_TRY(rk_runner_gather(study->runner));

    *search = (rk_search){rk_arena_format(arena, "%s", rk_traces_name(study->traces)),
                          rk_study_n_training(study),
                          study->bench.profiling.feeds[RK_VALIDATION].n_traces,
                          standings.n_rungs,
                          halving.n_points,
                          standings.candidates};
    RK_TRY(rk_arena_check(arena));
    RK_TRY(make_ensemble(&halving, &standings, search));
    const char *folder = rk_options_get(options, "output");
    return folder ? rk_search_save(search, folder) : RK_OK;
}

rk_status rk_search_run(const rk_traces *traces, const rk_options *options, rk_search **search) {
    result *made = rk_arena_object(sizeof *made);
    if (!made)
        return RK_ERROR_MEMORY;
    rk_options *own;
    rk_status status = rk_profiling_options(traces, options, &own);
    rk_study study = {traces, own};
    if (status == RK_OK)
        status = run(&study, &made->arena, &made->search);
    rk_study_free(&study);
    rk_options_free(own);
    if (status == RK_OK)
        *search = &made->search;
    else
        rk_search_free(&made->search);
    return status;
}

rk_status rk_search_file(const char *data, const rk_options *options, rk_search **search) {
    rk_traces *traces;
    RK_TRY(rk_traces_open(data, RK_PART_PROFILING, options, &traces));
    rk_status status = rk_search_run(traces, options, search);
    rk_traces_free(traces);
    return status;
}

void rk_search_free(rk_search *search) {
    if (!search)
        return;
    rk_model_free(search->model);
    rk_arena_free(&owner_of(search)->arena);
}

rk_model *rk_search_take(rk_search *search) {
    rk_model *model = search->model;
    search->model = NULL;
    return model;
}
