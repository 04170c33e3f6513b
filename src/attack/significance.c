#include "attack/significance.h"
#include "attack/scores.h"
#include "base/random.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The share of scores that is clipped at each end. One overconfident logit would otherwise raise the rate at
 * which noise passes a hundredfold. */
static const double clipped_share = 0.001;

/* Replaces the least of a heap. */
static void sink(float *heap, size_t size, float value) {
    size_t at = 0;
    for (size_t child = 1; child < size; at = child, child = 2 * at + 1) {
        child += child + 1 < size && heap[child + 1] < heap[child];
        if (heap[child] >= value)
            break;
        heap[at] = heap[child];
    }
    heap[at] = value;
}

/* The size-th largest score, or with a sign of -1 the size-th smallest. */
static float find_extreme(const rk_scores *scores, float sign, float *heap, size_t size) {
    for (size_t i = 0; i < size; i++)
        heap[i] = -INFINITY;
    for (size_t i = 0; i < scores->n_traces * scores->n_classes; i++)
        if (sign * scores->values[i] > heap[0])
            sink(heap, size, sign * scores->values[i]);
    return fmaxf(sign * heap[0], scores->floor);
}

/* The traces in an order that puts those with one text and key next to each other. */
typedef struct {
    rk_scores scores;
    const uint8_t *texts;
    uint32_t *order;
    float low, high;
} grouping;

static int compare_texts(const grouping *groups, size_t i, size_t j) {
    int order = memcmp(groups->texts + 16 * i, groups->texts + 16 * j, 16);
    return order ? order : groups->scores.rivals->a[i] - groups->scores.rivals->a[j];
}

static int compare_traces(const void *one, const void *other, void *groups) {
    uint32_t i = *(const uint32_t *)one, j = *(const uint32_t *)other;
    int order = compare_texts(groups, i, j);
    return order ? order : (i > j) - (i < j);
}

/* The mean clipped scores of the group that starts at `first`. Returns where the next one starts. */
static size_t average_group(const grouping *groups, size_t first, double *restrict mean) {
    size_t n_classes = groups->scores.n_classes, end = first;
    float low = groups->low, high = groups->high;
    memset(mean, 0, n_classes * sizeof *mean);
    do {
        const float *row = groups->scores.values + groups->order[end++] * n_classes;
        for (size_t c = 0; c < n_classes; c++)
            mean[c] += row[c] < low ? low : row[c] > high ? high : row[c];
    } while (groups->texts && end < groups->scores.n_traces &&
             compare_texts(groups, groups->order[first], groups->order[end]) == 0);
    for (size_t c = 0; end > first + 1 && c < n_classes; c++)
        mean[c] /= (double)(end - first);
    return end;
}

/* Z = sum_i t_i[z_i] / sqrt(sum_i sum_c f_c t_i[c]^2), t being the scores centred by class, then by trace. */
static double find_z(const grouping *groups, size_t offset) {
    const rk_rivals *rivals = groups->scores.rivals;
    size_t n_classes = groups->scores.n_classes;
    double row[RK_N_VALUES], means[RK_N_VALUES] = {0}, f[RK_N_VALUES] = {0};
    double n_groups = 0, sum = 0, variance = 0;
    for (size_t at = 0; at < rivals->n_traces; n_groups++) {
        f[rk_rival_class(rivals, groups->order[at], offset)]++;
        at = average_group(groups, at, row);
        for (size_t c = 0; c < n_classes; c++)
            means[c] += row[c];
    }
    for (size_t c = 0; c < n_classes; c++) {
        means[c] /= n_groups;
        f[c] /= n_groups;
    }
    for (size_t at = 0; at < rivals->n_traces;) {
        size_t own = rk_rival_class(rivals, groups->order[at], offset);
        double centre = 0;
        at = average_group(groups, at, row);
        for (size_t c = 0; c < n_classes; c++) {
            row[c] -= means[c];
            centre += f[c] * row[c];
        }
        for (size_t c = 0; c < n_classes; c++)
            variance += f[c] * (row[c] - centre) * (row[c] - centre);
        sum += row[own] - centre;
    }
    double rounding = 1e-11 * fmaxf(fabsf(groups->low), fabsf(groups->high));
    return variance > n_groups * rounding * rounding ? sum / sqrt(variance) : 0;
}

rk_status rk_significance(const float *scores, const rk_rivals *rivals, size_t offset, const uint8_t *texts,
                          double *z) {
    rk_arena arena = {0};
    size_t n_traces = rivals->n_traces;
    size_t n_clipped = 1 + (size_t)(clipped_share * (double)(n_traces * rivals->model->n_classes) + 0.5);
    grouping groups = {.texts = texts, .order = RK_NEW(&arena, uint32_t, n_traces)};
    float *heap = RK_NEW(&arena, float, n_clipped);
    rk_status status = rk_arena_check(&arena);
    if (status == RK_OK) {
        rk_scores_survey(scores, rivals, &groups.scores);
        groups.low = find_extreme(&groups.scores, -1, heap, n_clipped);
        groups.high = find_extreme(&groups.scores, 1, heap, n_clipped);
        for (size_t i = 0; i < n_traces; i++)
            groups.order[i] = (uint32_t)i;
        if (texts)
            qsort_r(groups.order, n_traces, sizeof *groups.order, compare_traces, &groups);
        *z = find_z(&groups, offset);
    }
    rk_arena_free(&arena);
    return status;
}

typedef struct {
    rk_scores scores;
    size_t offset;
    uint64_t seed;
    uint32_t *scratch; /* [workers][2][n_traces] */
    bool first[RK_N_SHUFFLES];
} shuffling;

/* Each trace takes the text of the next in a random cycle, so that none keeps its own. */
static void run_shuffle(void *context, size_t task, size_t worker) {
    shuffling *job = context;
    size_t n_traces = job->scores.n_traces;
    uint32_t *cycle = job->scratch + 2 * worker * n_traces, *partners = cycle + n_traces;
    rk_random random = rk_random_stream(job->seed, "shuffle control", task);
    rk_random_order(&random, cycle, n_traces);
    for (size_t i = 0; i < n_traces; i++)
        partners[cycle[i]] = cycle[(i + 1) % n_traces];
    double totals[RK_N_VALUES];
    rk_scores_total_centred(&job->scores, partners, totals);
    job->first[task] = rk_rank_of(totals, job->offset) == 1;
}

rk_status rk_shuffle_control(const float *scores, const rk_rivals *rivals, size_t offset, uint64_t seed,
                             rk_pool *pool, size_t *n_first) {
    rk_arena arena = {0};
    shuffling job = {
        .offset = offset, seed, RK_NEW(&arena, uint32_t, 2 * rk_pool_size(pool) * rivals->n_traces)};
    RK_TRY(rk_arena_check(&arena));
    rk_scores_survey(scores, rivals, &job.scores);
    rk_pool_run(pool, RK_N_SHUFFLES, run_shuffle, &job);
    *n_first = 0;
    for (size_t i = 0; i < RK_N_SHUFFLES; i++)
        *n_first += job.first[i];
    rk_arena_free(&arena);
    return RK_OK;
}

/* log2 of the true class's posterior over its prior. */
static double information_of(const float *row, size_t own, const double *prior, size_t n_classes) {
    if (row[own] == -INFINITY)
        return -INFINITY;
    float largest = row[own];
    for (size_t c = 0; c < n_classes; c++)
        largest = row[c] > largest && prior[c] > 0 ? row[c] : largest;
    double evidence = 0;
    for (size_t c = 0; c < n_classes; c++)
        evidence += prior[c] > 0 ? prior[c] * expf(row[c] - largest) : 0;
    return ((double)row[own] - largest - log(evidence)) / M_LN2;
}

/* A mean over traces, so resampling them gives the normal interval. */
rk_figure rk_perceived_information(const float *scores, const rk_rivals *rivals, size_t offset) {
    size_t n_classes = rivals->model->n_classes;
    double prior[RK_N_VALUES], sum = 0, squares = 0, n_traces = (double)rivals->n_traces;
    for (size_t c = 0; c < n_classes; c++)
        prior[c] =
            rivals->frequencies ? rivals->frequencies[offset * n_classes + c] : rivals->model->prior[c];
    for (size_t i = 0; i < rivals->n_traces; i++) {
        double bits =
            information_of(scores + i * n_classes, rk_rival_class(rivals, i, offset), prior, n_classes);
        sum += bits;
        squares += bits * bits;
    }
    double mean = sum / n_traces, margin = 1.96 * sqrt(fmax(squares / n_traces - mean * mean, 0) / n_traces);
    return (rk_figure){mean, mean - margin, mean + margin};
}
