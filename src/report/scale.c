#include "report/scale.h"
#include "base/memory.h"
#include "report/page.h"

#include <math.h>

/* Beyond this, differences of values could overflow. */
static const double largest = 1e300;

rk_scale rk_scale_start(const rk_axis *axis, double from, double to) {
    return (rk_scale){axis, INFINITY, -INFINITY, from, to};
}

bool rk_scale_shows(const rk_scale *scale, double value) {
    return fabs(value) < largest && (!scale->axis->log || value > 1 / largest);
}

void rk_scale_include(rk_scale *scale, double value) {
    if (rk_scale_shows(scale, value)) {
        scale->min = fmin(scale->min, value);
        scale->max = fmax(scale->max, value);
    }
}

static double warp(const rk_scale *scale, double value) { return scale->axis->log ? log10(value) : value; }
static double unwarp(const rk_scale *scale, double value) {
    return scale->axis->log ? pow(10, value) : value;
}

void rk_scale_finish(rk_scale *scale, double margin) {
    const rk_axis *axis = scale->axis;
    if (axis->n_names) {
        scale->min = -0.5;
        scale->max = (double)axis->n_names - 0.5;
        return;
    }
    if (axis->min < axis->max && rk_scale_shows(scale, axis->min) && rk_scale_shows(scale, axis->max)) {
        scale->min = axis->min;
        scale->max = axis->max;
        return;
    }
    bool empty = scale->min > scale->max;
    double low = empty ? 0 : warp(scale, scale->min), high = empty ? 1 : warp(scale, scale->max);
    double room = margin * (high - low);
    if (!(high - low > 1e-9 * fabs(high) + 1 / largest))
        room = axis->log || fabs(high) < 1e-290 ? 0.5 : 0.1 * fabs(high);
    bool stays_positive = !axis->log && low >= 0 && low < room && high > low;
    scale->min = stays_positive ? 0 : unwarp(scale, fmax(low - room, axis->log ? -300 : -INFINITY));
    scale->max = unwarp(scale, fmin(high + room, axis->log ? 301 : INFINITY));
}

double rk_scale_pixel(const rk_scale *scale, double value) {
    double low = warp(scale, scale->min),
           share = (warp(scale, value) - low) / (warp(scale, scale->max) - low);
    return scale->from + fmin(fmax(share, -100), 100) * (scale->to - scale->from);
}

static size_t add_tick(const rk_scale *scale, double value, rk_tick *ticks, size_t n_ticks) {
    double pixel = rk_scale_pixel(scale, value), share = (pixel - scale->from) / (scale->to - scale->from);
    if (n_ticks == RK_MAX_TICKS || share < -1e-9 || share > 1 + 1e-9)
        return n_ticks;
    rk_tick *tick = &ticks[n_ticks];
    *tick = (rk_tick){pixel};
    double size = fabs(value), step = scale->max - scale->min;
    if (size >= 1000 && size < 1e9 && value == floor(value) && (size < 1e7 || step < size / 100))
        rk_format_count(tick->number, value);
    else
        rk_format(tick->number, sizeof tick->number, size >= 1e7 ? "%.4g" : "%.10g", value);
    return n_ticks + 1;
}

static size_t linear_ticks(const rk_scale *scale, double wanted, rk_tick *ticks) {
    double rough = (scale->max - scale->min) / wanted, power = pow(10, floor(log10(rough)));
    double step = power * (rough < 1.4 * power ? 1 : rough < 3.2 * power ? 2 : rough < 7 * power ? 5 : 10);
    size_t n_ticks = 0;
    for (int i = 0; i < RK_MAX_TICKS; i++)
        n_ticks = add_tick(scale, (floor(scale->min / step) + i) * step + 0.0, ticks, n_ticks);
    return n_ticks;
}

static size_t log_ticks(const rk_scale *scale, double wanted, rk_tick *ticks) {
    static const double within[] = {1, 2, 5};
    double decades = log10(scale->max) - log10(scale->min);
    if (decades < 0.9)
        return linear_ticks(scale, wanted, ticks);
    int stride = (int)ceil(decades / (1.3 * wanted));
    size_t n_ticks = 0, each = 3 * decades <= 1.7 * wanted || decades < 2 ? 3 : 1;
    for (int power = stride * (int)floor(log10(scale->min) / stride); power <= log10(scale->max);
         power += stride)
        for (size_t i = 0; i < each; i++)
            n_ticks = add_tick(scale, within[i] * pow(10, power), ticks, n_ticks);
    return n_ticks;
}

size_t rk_scale_ticks(const rk_scale *scale, double spacing, rk_tick ticks[RK_MAX_TICKS]) {
    const rk_axis *axis = scale->axis;
    double wanted = fmax(fabs(scale->to - scale->from) / spacing, 2);
    if (!axis->n_names)
        return axis->log ? log_ticks(scale, wanted, ticks) : linear_ticks(scale, wanted, ticks);
    size_t n_ticks = 0;
    for (size_t i = 0; i < axis->n_names; i += rk_ceil_div(axis->n_names, RK_MAX_TICKS))
        ticks[n_ticks++] = (rk_tick){rk_scale_pixel(scale, (double)i), axis->names[i] ? axis->names[i] : ""};
    return n_ticks;
}
