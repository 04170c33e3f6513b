/* Each setting against the reference: trace ratios (Zhang et al.) and the estimation error gap (Zaid et al.).
 */
#include "base/text.h"
#include "study/comparison.h"

#include <math.h>

/* The count from which the curve stays at or below `level`, interpolated; infinity if it ends above. */
static double traces_to_level(const rk_comparison *comparison, const double *entropy, double level) {
    size_t at = comparison->n_counts;
    while (at > 0 && entropy[at - 1] <= level)
        at--;
    if (at == comparison->n_counts)
        return INFINITY;
    if (at == 0)
        return comparison->counts[0];
    double share = (entropy[at - 1] - level) / (entropy[at - 1] - entropy[at]);
    return comparison->counts[at - 1] + share * (comparison->counts[at] - comparison->counts[at - 1]);
}

/* The settings that differ only in the profiling size, which may be listed in any order. */
typedef struct {
    const rk_setting *first;
    size_t axis, stride, n_sizes;
} size_line;

static double size_at(const size_line *line, size_t i) {
    return rk_strtod(line->first[i * line->stride].values[line->axis], NULL);
}

/* What a trace tells is about proportional to this. It is 0, not infinite, for a setting that fails. */
static double power_at(const size_line *line, size_t i) {
    return 1 / line->first[i * line->stride].nt_ge.median;
}

/* The size from which the line keeps this power; NaN unless that lies within the sizes that were run. */
static double size_for(const size_line *line, double power) {
    size_t none = line->n_sizes, weak = none, strong = none;
    for (size_t i = 0; i < none; i++)
        if (power_at(line, i) < power && (weak == none || size_at(line, i) > size_at(line, weak)))
            weak = i;
    for (size_t i = 0; i < none; i++)
        if ((weak == none || size_at(line, i) > size_at(line, weak)) &&
            (strong == none || size_at(line, i) < size_at(line, strong)))
            strong = i;
    if (strong == none || power == 0)
        return NAN;
    if (weak == none)
        return power_at(line, strong) == power ? size_at(line, strong) : NAN;
    double share = (power - power_at(line, weak)) / (power_at(line, strong) - power_at(line, weak));
    return size_at(line, weak) + share * (size_at(line, strong) - size_at(line, weak));
}

static double gap_of(const rk_space *space, const rk_setting *settings, size_t point) {
    const rk_space_axis *sizes = rk_space_find(space, "training");
    if (!sizes || sizes == space->axes)
        return NAN;
    size_line own = {NULL, (size_t)(sizes - space->axes), 1, sizes->n_values};
    for (size_t axis = 0; axis < own.axis; axis++)
        own.stride *= space->axes[axis].n_values;
    size_t place = rk_space_place(space, point, own.axis);
    own.first = &settings[point - place * own.stride];
    size_line reference = own;
    reference.first -= rk_space_place(space, point, 0);
    double power = power_at(&reference, place);
    return size_for(&own, power) - size_for(&reference, power);
}

void rk_comparison_contrast(const rk_comparison *comparison, const rk_space *space, rk_setting *settings) {
    for (size_t point = 0; point < comparison->n_settings; point++) {
        rk_setting *setting = &settings[point];
        const rk_setting *reference = setting - rk_space_place(space, point, 0);
        for (size_t i = 0; i < RK_N_LEVELS; i++) {
            double level = comparison->levels[i];
            double base = traces_to_level(comparison, reference->entropy.value, level);
            setting->ratios[i] =
                isfinite(base) ? traces_to_level(comparison, setting->entropy.value, level) / base : NAN;
        }
        setting->gap = gap_of(space, settings, point);
    }
}
