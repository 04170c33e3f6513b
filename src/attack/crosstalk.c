#include "attack/crosstalk.h"
#include "attack/scores.h"
#include "attack/significance.h"

#include <math.h>
#include <string.h>

enum { N_BYTES = 16, N_WEIGHTS = 9, N_FITTING_SWEEPS = 6, MOST_SWEEPS = 20, LEAST_TRACES = 10 * N_BYTES };
static const double weight_variance = 2, least_gain = 1.5, least_noise = 1e-4;
static const double least_belief = 0.01, settled_change = 0.02;

/* One byte on the traces in hand. Arrays have a value for each. */
typedef struct {
    rk_rivals rivals; /* by weight */
    double *residues; /* the readings, less what `weights` of all bytes explain */
    double *weights;  /* expected, less their mean */
    double certainty; /* the chance that two draws from the belief agree */
} lane;

typedef struct {
    rk_arena arena;
    size_t n_traces;
    lane lanes[N_BYTES]; /* with no traces if the byte was not attacked */
    float *scores;       /* [n_traces][N_WEIGHTS] */
    double *fresh;       /* [n_traces] */
} chorus;

static void centre(double *values, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += values[i];
    for (size_t i = 0; i < count; i++)
        values[i] -= sum / (double)count;
}

static double mean_product(const double *one, const double *other, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += one[i] * other[i];
    return sum / (double)count;
}

static void take_off(double *values, double factor, const double *part, size_t count) {
    for (size_t i = 0; i < count; i++)
        values[i] -= factor * part[i];
}

/* A reading is the slope of a trace's scores along the weight. For a Gaussian model it is linear in the
 * trace.
 */
static rk_status open_lane(chorus *all, const rk_evidence *evidence, const uint32_t *rows, lane *made) {
    const rk_rivals *rivals = &evidence->rivals;
    size_t n = all->n_traces, n_classes = rivals->model->n_classes;
    uint8_t *a = RK_NEW(&all->arena, uint8_t, n), *b = RK_NEW(&all->arena, uint8_t, n);
    *made = (lane){{n, a, b, rivals->table, rk_leakage_model_find("hw")},
                   RK_NEW(&all->arena, double, n),
                   RK_NEW(&all->arena, double, n)};
    RK_TRY(rk_arena_check(&all->arena));
    double along[RK_N_VALUES] = {0};
    for (size_t v = 0; v < RK_N_VALUES; v++)
        along[rivals->model->class_of[v]] += made->rivals.model->class_of[v] - 4;
    for (size_t i = 0; i < n; i++) {
        size_t row = rows ? rows[i] : i;
        a[i] = rivals->a[row];
        b[i] = rivals->b[row];
        for (size_t c = 0; c < n_classes; c++)
            made->residues[i] += along[c] * evidence->scores[row * n_classes + c];
    }
    centre(made->residues, n);
    return rivals->frequencies ? rk_rivals_find_skew(&all->arena, &made->rivals) : RK_OK;
}

static rk_status open_chorus(const rk_evidence bytes[16], const uint32_t *rows, size_t n_rows, chorus *all) {
    *all = (chorus){.n_traces = n_rows};
    all->scores = RK_NEW(&all->arena, float, n_rows *N_WEIGHTS);
    all->fresh = RK_NEW(&all->arena, double, n_rows);
    for (size_t j = 0; j < N_BYTES; j++)
        if (bytes[j].scores)
            RK_TRY(open_lane(all, &bytes[j], rows, &all->lanes[j]));
    return rk_arena_check(&all->arena);
}

/* Least squares, a weight at a time: they are nearly independent. Returns the variance that is left. */
static double fit_slopes(const chorus *all, double *residues, double slopes[N_BYTES]) {
    size_t n = all->n_traces;
    double before = mean_product(residues, residues, n);
    for (size_t step = 0; step < (size_t)N_FITTING_SWEEPS * N_BYTES; step++) {
        const double *weights = all->lanes[step % N_BYTES].weights;
        double variance = weights ? mean_product(weights, weights, n) : 0;
        if (variance > 0) {
            double slope = mean_product(residues, weights, n) / variance;
            slopes[step % N_BYTES] += slope;
            take_off(residues, slope, weights, n);
        }
    }
    double left = mean_product(residues, residues, n) * (1 + 2.0 * N_BYTES / (double)n); /* on fresh traces */
    return before > 0 ? fmax(left, least_noise * before) : 1;
}

rk_status rk_crosstalk_fit(const rk_evidence bytes[16], size_t n_traces, rk_crosstalk *crosstalk) {
    chorus all;
    rk_status status = open_chorus(bytes, NULL, n_traces, &all);
    for (lane *byte = all.lanes; status == RK_OK && byte < all.lanes + N_BYTES; byte++) {
        for (size_t i = 0; i < byte->rivals.n_traces; i++)
            byte->weights[i] = rk_rival_class(&byte->rivals, i, 0);
        centre(byte->weights, byte->rivals.n_traces);
    }
    *crosstalk = (rk_crosstalk){0};
    double together = 0, alone = 0, linear = 0; /* bits a trace */
    for (size_t j = 0; status == RK_OK && j < N_BYTES; j++) {
        if (!bytes[j].scores)
            continue;
        double *residues = all.lanes[j].residues, variance = mean_product(residues, residues, n_traces);
        crosstalk->noise[j] = fit_slopes(&all, residues, crosstalk->slopes[j]);
        double signal = weight_variance * crosstalk->slopes[j][j] * crosstalk->slopes[j][j];
        together += log2(1 + signal / crosstalk->noise[j]) / 2;
        linear += log2(1 + signal / fmax(variance - signal, crosstalk->noise[j])) / 2;
        alone += rk_perceived_information(bytes[j].scores, &bytes[j].rivals, 0).value;
    }
    crosstalk->helps = n_traces >= LEAST_TRACES && together > least_gain * fmax(alone, linear);
    rk_arena_free(&all.arena);
    return status;
}

/* What is not believed of the other bytes counts as noise. */
static void score_byte(const chorus *all, const rk_crosstalk *crosstalk, size_t j,
                       double totals[RK_N_VALUES]) {
    const lane *byte = &all->lanes[j];
    const double *slopes = crosstalk->slopes[j];
    double variance = crosstalk->noise[j];
    for (size_t m = 0; m < N_BYTES; m++)
        variance += m == j ? 0 : weight_variance * slopes[m] * slopes[m] * (1 - all->lanes[m].certainty);
    for (size_t i = 0; i < all->n_traces; i++) {
        for (int weight = 0; weight < N_WEIGHTS; weight++) {
            double miss = byte->residues[i] + slopes[j] * (byte->weights[i] - (weight - 4));
            all->scores[i * N_WEIGHTS + (size_t)weight] = (float)(-miss * miss / (2 * variance));
        }
    }
    rk_scores scores;
    rk_scores_survey(all->scores, &byte->rivals, &scores);
    rk_scores_total(&scores, totals);
}

/* Takes the byte's new expected weights off all readings. Returns their mean squared change. */
static double believe(chorus *all, const rk_crosstalk *crosstalk, size_t j,
                      const double totals[RK_N_VALUES]) {
    lane *byte = &all->lanes[j];
    size_t n = all->n_traces;
    double best = -INFINITY, sum = 0, chances[RK_N_VALUES],
           *change = memset(all->fresh, 0, n * sizeof(double));
    for (size_t e = 0; e < RK_N_VALUES; e++)
        best = fmax(best, totals[e]);
    for (size_t e = 0; e < RK_N_VALUES; e++)
        sum += chances[e] = exp(totals[e] - best);
    byte->certainty = 0;
    for (size_t e = 0; e < RK_N_VALUES; e++) {
        double chance = chances[e] / sum;
        byte->certainty += chance * chance;
        for (size_t i = 0; chance > least_belief && i < n; i++)
            change[i] += chance * rk_rival_class(&byte->rivals, i, e);
    }
    centre(change, n);
    take_off(change, 1, byte->weights, n);
    take_off(byte->weights, -1, change, n);
    for (size_t m = 0; m < N_BYTES; m++)
        take_off(all->lanes[m].residues, crosstalk->slopes[m][j], change, all->lanes[m].rivals.n_traces);
    return mean_product(change, change, n);
}

rk_status rk_crosstalk_attack(const rk_crosstalk *crosstalk, const rk_evidence bytes[16],
                              const uint32_t *rows, size_t n_rows, double *totals) {
    chorus all;
    rk_status status = open_chorus(bytes, rows, n_rows, &all);
    memset(totals, 0, sizeof(double[N_BYTES][RK_N_VALUES]));
    double change = INFINITY;
    for (size_t sweep = 0; status == RK_OK && sweep < MOST_SWEEPS && change > settled_change; sweep++) {
        change = 0;
        for (size_t j = 0; j < N_BYTES; j++) {
            if (!bytes[j].scores)
                continue;
            score_byte(&all, crosstalk, j, totals + j * RK_N_VALUES);
            change += believe(&all, crosstalk, j, totals + j * RK_N_VALUES);
        }
    }
    rk_arena_free(&all.arena);
    return status;
}
