/* The oracle's losses, each straight from its definition. */
#include "support/check.h"
#include "support/oracle.h"

#include <math.h>
#include <string.h>

/* Scores and their gradient, both [n_traces][n_classes]. */
typedef struct {
    const rk_rivals *rivals;
    size_t n_traces, n_classes;
    const double *scores;
    double *gradient;
} sheet;

void oracle_softmax(const double *scores, size_t count, double *probabilities) {
    double largest = -INFINITY, sum = 0;
    for (size_t c = 0; c < count; c++)
        largest = fmax(largest, scores[c]);
    for (size_t c = 0; c < count; c++)
        sum += probabilities[c] = exp(scores[c] - largest);
    for (size_t c = 0; c < count; c++)
        probabilities[c] /= sum;
}

static size_t cell(const sheet *s, size_t trace, size_t offset) {
    return trace * s->n_classes + rk_rival_class(s->rivals, trace, offset);
}

/* D_i(e), and its transpose. */
static double difference(const sheet *s, size_t i, size_t e) {
    return s->scores[cell(s, i, e)] - s->scores[cell(s, i, 0)];
}

static void add_to_difference(const sheet *s, size_t i, size_t e, double slope) {
    s->gradient[cell(s, i, e)] += slope;
    s->gradient[cell(s, i, 0)] -= slope;
}

/* Against the true classes, or against `shares` of each class. Adds `weight` times its gradient. */
static double cross_entropy(const sheet *s, const double *shares, double weight) {
    double total = 0, p[RK_N_VALUES], n = (double)s->n_traces;
    for (size_t i = 0; i < s->n_traces; i++) {
        oracle_softmax(s->scores + i * s->n_classes, s->n_classes, p);
        for (size_t c = 0; c < s->n_classes; c++) {
            double target = shares ? shares[c] : c == rk_rival_class(s->rivals, i, 0);
            total -= target > 0 ? target * log(p[c]) / n : 0;
            s->gradient[i * s->n_classes + c] += weight * (p[c] - target) / n;
        }
    }
    return total;
}

static double cross_entropy_ratio(const sheet *s) {
    double shares[RK_N_VALUES] = {0};
    for (size_t i = 0; i < s->n_traces; i++)
        shares[rk_rival_class(s->rivals, i, 0)] += 1 / (double)s->n_traces;
    double shuffled = cross_entropy(s, shares, 0), plain = cross_entropy(s, NULL, 1 / shuffled);
    cross_entropy(s, shares, -plain / (shuffled * shuffled));
    return plain / shuffled;
}

static double ranking_loss(const sheet *s, double alpha, size_t group) {
    double total = 0, weight = 1 / (log(2) * (double)rk_ceil_div(s->n_traces, group));
    for (size_t first = 0; first < s->n_traces; first += group)
        for (size_t e = 1; e < RK_N_VALUES; e++) {
            size_t end = rk_min(first + group, s->n_traces);
            double x = 0;
            for (size_t i = first; i < end; i++)
                x += alpha * difference(s, i, e);
            total += weight * (fmax(x, 0) + log1p(exp(-fabs(x))));
            for (size_t i = first; i < end; i++)
                add_to_difference(s, i, e, weight * alpha / (1 + exp(-x)));
        }
    return total;
}

/* How much more often class `c` occurs under offset `e` than under the true key. */
static double excess(const sheet *s, size_t e, size_t c) {
    const float *f = s->rivals->frequencies;
    return (double)f[e * s->n_classes + c] - f[c];
}

typedef struct {
    double mean, variance, lead;
} moments;

static moments moments_of(const sheet *s, size_t e) {
    double n = (double)s->n_traces, mean = 0, variance = 0, vote = 0;
    for (size_t i = 0; i < s->n_traces; i++)
        mean += difference(s, i, e) / n;
    for (size_t i = 0; i < s->n_traces; i++) {
        variance += (difference(s, i, e) - mean) * (difference(s, i, e) - mean) / n;
        for (size_t c = 0; s->rivals->frequencies && c < s->n_classes; c++)
            vote += excess(s, e, c) * s->scores[i * s->n_classes + c] / n;
    }
    return (moments){mean, variance, mean - vote};
}

/* The chance that offset `e` outscores the true key after `q` traces. */
static double chance_to_outscore(const sheet *s, size_t e, double q) {
    moments d = moments_of(s, e);
    if (d.variance == 0)
        return d.lead > 0 ? 1 : d.lead < 0 ? 0 : 0.5;
    double gain = sqrt(q / d.variance), u = gain * d.lead;
    double slope = exp(-u * u / 2) / sqrt(2 * M_PI) * gain / (double)s->n_traces;
    for (size_t i = 0; i < s->n_traces; i++) {
        add_to_difference(s, i, e, slope * (1 - d.lead * (difference(s, i, e) - d.mean) / d.variance));
        for (size_t c = 0; s->rivals->frequencies && c < s->n_classes; c++)
            s->gradient[i * s->n_classes + c] -= slope * excess(s, e, c);
    }
    return erfc(-u / sqrt(2)) / 2;
}

/* It puts the rivals' root-mean-square u at 2, unless that takes more traces than the batch has. */
static double automatic_q(const sheet *s) {
    double squares = 0;
    for (size_t e = 1; e < RK_N_VALUES; e++) {
        moments d = moments_of(s, e);
        squares += d.variance > 0 ? d.lead * d.lead / d.variance : 0;
    }
    return fmin((double)s->n_traces, 4 * 255 / squares);
}

/* An automatic q counts as a constant in the gradient. */
static double guessing_entropy(const sheet *s, double q) {
    double entropy = 1;
    q = q > 0 ? q : automatic_q(s);
    for (size_t e = 1; e < RK_N_VALUES; e++)
        entropy += chance_to_outscore(s, e, q);
    return entropy;
}

static double *centred(rk_arena *arena, const double *values, size_t count) {
    double mean = 0, *result = oracle_array(arena, count);
    for (size_t i = 0; i < count; i++)
        mean += values[i] / (double)count;
    for (size_t i = 0; i < count; i++)
        result[i] = values[i] - mean;
    return result;
}

/* GEEA of the correlation attack. Centring is its own transpose. */
static double guessing_entropy_of_one_output(rk_arena *arena, const sheet *s, double q) {
    size_t n = s->n_traces, n_classes = s->rivals->model->n_classes;
    double *y = centred(arena, s->scores, n), *dy = oracle_array(arena, n), middle = 0;
    double *scores = oracle_array(arena, n * n_classes), *gradient = oracle_array(arena, n * n_classes);
    for (size_t c = 0; c < n_classes; c++)
        middle += s->rivals->model->prior[c] * (double)c;
    for (size_t at = 0; at < n * n_classes; at++)
        scores[at] = y[at / n_classes] * ((double)(at % n_classes) - middle);
    double entropy = guessing_entropy(&(sheet){s->rivals, n, n_classes, scores, gradient}, q);
    for (size_t at = 0; at < n * n_classes; at++)
        dy[at / n_classes] += gradient[at] * ((double)(at % n_classes) - middle);
    dy = centred(arena, dy, n);
    for (size_t i = 0; i < n; i++)
        s->gradient[i] += dy[i];
    return entropy;
}

static double correlation_loss(rk_arena *arena, const sheet *s) {
    double *y = centred(arena, s->scores, s->n_traces), *h = oracle_array(arena, s->n_traces);
    double yy = 0, hh = 0, yh = 0;
    for (size_t i = 0; i < s->n_traces; i++)
        h[i] = rk_rival_class(s->rivals, i, 0);
    h = centred(arena, h, s->n_traces);
    for (size_t i = 0; i < s->n_traces; i++) {
        yy += y[i] * y[i];
        hh += h[i] * h[i];
        yh += y[i] * h[i];
    }
    for (size_t i = 0; i < s->n_traces; i++)
        s->gradient[i] -= (h[i] - y[i] * yh / yy) / sqrt(yy * hh);
    return 1 - yh / sqrt(yy * hh);
}

double oracle_loss(rk_arena *arena, const rk_loss *loss, const double *outputs, size_t n_outputs,
                   const rk_rivals *rivals, double *d_outputs) {
    sheet s = {rivals, rivals->n_traces, n_outputs, outputs, d_outputs};
    if (strcmp(loss->name, "nll") == 0)
        return cross_entropy(&s, NULL, 1);
    if (strcmp(loss->name, "cer") == 0)
        return cross_entropy_ratio(&s);
    if (strcmp(loss->name, "rkl") == 0)
        return ranking_loss(&s, loss->alpha, rk_max(loss->group, 1));
    if (strcmp(loss->name, "cor") == 0)
        return correlation_loss(arena, &s);
    assert_string_equal(loss->name, "geea");
    return n_outputs == 1 ? guessing_entropy_of_one_output(arena, &s, loss->q)
                          : guessing_entropy(&s, loss->q);
}
