/* Spaces of options, as `vary` and `tune` give them: a line for each axis.
 *
 *   loss=nll,rkl,geea batch=200           values; each may bring further settings after a space
 *   lr=1e-4..1e-2                         a range, drawn from evenly on a log scale (linear if it reaches 0)
 *   model=zaid-ascad|dense:{8,32},selu    layer lists hold commas, so | splits them; braces give alternatives
 *   zhang-grid                            a built-in space, less the axes that the caller has settled
 *
 * A point of a space is a text of settings, "loss=geea batch=200 lr=0.00031". */
#ifndef RK_STUDY_SPACE_H
#define RK_STUDY_SPACE_H

#include "base/memory.h"
#include "base/options.h"

enum { RK_MAX_AXES = 16, RK_MAX_VALUES = 4096, RK_MAX_TRIALS = 100000 };

typedef struct {
    const char *name; /* of the option */
    const char **values;
    size_t n_values; /* 0 for a range */
    double low, high;
} rk_space_axis;

typedef struct {
    size_t n_axes;
    rk_space_axis axes[RK_MAX_AXES];
} rk_space;

/* Reads `lines`, which may be NULL, and checks every value. `flag` names the option in messages. Built-in
 * spaces leave alone what is given in `options`. */
rk_status rk_space_parse(rk_arena *arena, const char *flag, const char *lines, const rk_options *options,
                         rk_space *space);

/* The axis of this option, or NULL. */
const rk_space_axis *rk_space_find(const rk_space *space, const char *name);

/* Whether any point sets this option, on its own axis or beside another's value. */
bool rk_space_sets(const rk_space *space, const char *name);

/* The number of points; SIZE_MAX if an axis is a range. */
size_t rk_space_size(const rk_space *space);

/* Points of a grid are numbered with the first axis turning fastest. This is a point's place on one axis. */
size_t rk_space_place(const rk_space *space, size_t point, size_t axis);

/* A grid point's settings. NULL if the arena refuses. */
const char *rk_space_point(rk_arena *arena, const rk_space *space, size_t point);

/* As many distinct points as `trials` says: the whole grid if it has no more, else a draw from `seed`. */
rk_status rk_space_draw(rk_arena *arena, const rk_space *space, const rk_options *options,
                        const char ***points, size_t *n_points);

/* Sets each of "name=value name=value", over whatever was given. */
rk_status rk_settings_apply(rk_options *options, const char *settings);

/* The settings of both, those of `more` last. NULL if the arena refuses. */
const char *rk_settings_join(rk_arena *arena, const char *settings, const char *more);

/* Whether `settings` holds this one, as in "loss=rkl". */
bool rk_settings_hold(const char *settings, const char *setting);

#endif
