#include "kernels/statistics.h"
#include "kernels/vec/samples.h"

#include <math.h>

INLINE void add_typed_rows(const char *rows, size_t n_rows, size_t pitch, size_t n_samples,
                           const rk_position_sums *to, rk_dtype dtype) {
    size_t size = rk_dtype_size(dtype);
    for (size_t at = 0; at < n_samples; at += LANES) {
        size_t ahead =
            n_rows * pitch + at * size; /* the next call's rows: columns defeat the processor's guess */
        vf origin = vload(to->origin + at), lowest = vload(to->lowest + at),
           highest = vload(to->highest + at);
        vf sum = vzero(), square = vzero();
        for (size_t i = 0; i < n_rows; i++) {
            const char *row = rows + i * pitch;
            __builtin_prefetch(row + ahead);
            vf x = at + LANES <= n_samples ? vload_samples(row, at, dtype)
                                           : vload_last_samples(row, at, n_samples - at, dtype);
            lowest = vmin(lowest, x);
            highest = vmax(highest, x);
            sum += x - origin;
            square += (x - origin) * (x - origin);
        }
        vstore(to->lowest + at, lowest);
        vstore(to->highest + at, highest);
        for (size_t lane = 0; lane < LANES; lane++) {
            to->sums[at + lane] += sum[lane];
            to->squares[at + lane] += square[lane];
        }
    }
}

static void add_rows(const void *rows, size_t n_rows, size_t pitch, size_t n_samples,
                     const rk_position_sums *sums, rk_dtype dtype) {
    FOR_DTYPE(dtype, add_typed_rows, rows, n_rows, pitch, n_samples, sums);
}

static float softmax(const float *scores, size_t count, float *p) {
    size_t whole = count / LANES * LANES;
    vf tops = vset(scores[0]), sums = vzero();
    for (size_t at = 0; at < whole; at += LANES)
        tops = vmax(tops, vload(scores + at));
    float top = vlargest(tops);
    for (size_t at = whole; at < count; at++)
        top = scores[at] > top ? scores[at] : top;
    for (size_t at = 0; at < count; at += LANES) {
        vf power = vfirst(count - at, vexp(vload_first(scores + at, count - at) - top), vzero());
        vstore_first(p + at, power, count - at);
        sums += power;
    }
    float sum = vsum(sums), share = 1 / sum;
    for (size_t at = 0; at < count; at++)
        p[at] *= share;
    return top + logf(sum);
}

static float weighted_dot(const float *p, const float *x, const float *y, size_t count) {
    vf sums = vzero();
    for (size_t at = 0; at < count; at += LANES) {
        size_t left = count - at;
        sums = vfma(vload_first(p + at, left) * vload_first(x + at, left), vload_first(y + at, left), sums);
    }
    return vsum(sums);
}

static void scale_add(float scale, const float *x, const float *y, size_t count, float *out) {
    for (size_t at = 0; at < count; at += LANES)
        vstore_first(out + at, scale * vload_first(x + at, count - at) + vload_first(y + at, count - at),
                     count - at);
}

static void shift(float *x, size_t count, float amount) {
    for (size_t at = 0; at < count; at++)
        x[at] += amount;
}

/* Zero times anything but a finite number is NaN. */
static bool all_finite(const float *x, size_t count) {
    vf zeros = vzero();
    for (size_t at = 0; at < count; at += LANES)
        zeros += vload_first(x + at, count - at) * 0;
    return vsum(zeros) == 0;
}

RK_DEFINE_FAMILY(rk_statistics_kernels) = {add_rows, softmax, weighted_dot, scale_add, shift, all_finite};
