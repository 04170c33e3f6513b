/* The points of a space. */
#include "study/space.h"
#include "base/random.h"

#include <jansson.h>
#include <math.h>
#include <string.h>

const rk_space_axis *rk_space_find(const rk_space *space, const char *name) {
    for (size_t i = 0; i < space->n_axes; i++)
        if (strcmp(space->axes[i].name, name) == 0)
            return &space->axes[i];
    return NULL;
}

bool rk_space_sets(const rk_space *space, const char *name) {
    char setting[80];
    snprintf(setting, sizeof setting, " %s=", name);
    for (size_t i = 0; i < space->n_axes; i++)
        for (size_t j = 0; j < space->axes[i].n_values; j++)
            if (strstr(space->axes[i].values[j], setting))
                return true;
    return rk_space_find(space, name) != NULL;
}

size_t rk_space_size(const rk_space *space) {
    size_t size = 1;
    for (size_t i = 0; i < space->n_axes; i++)
        size = rk_product(size, space->axes[i].n_values ? space->axes[i].n_values : SIZE_MAX);
    return size;
}

size_t rk_space_place(const rk_space *space, size_t point, size_t axis) {
    for (size_t i = 0; i < axis; i++)
        point /= space->axes[i].n_values;
    return point % space->axes[axis].n_values;
}

static const char *extend(rk_arena *arena, const char *settings, const char *name, const char *value) {
    return settings && value
               ? rk_arena_format(arena, "%s%s%s=%s", settings, *settings ? " " : "", name, value)
               : NULL;
}

const char *rk_space_point(rk_arena *arena, const rk_space *space, size_t point) {
    const char *settings = "";
    for (size_t i = 0; i < space->n_axes; i++)
        settings = extend(arena, settings, space->axes[i].name,
                          space->axes[i].values[rk_space_place(space, point, i)]);
    return settings;
}

/* Three digits keep a drawn value short enough to type again. */
static const char *draw_value(rk_arena *arena, const rk_space_axis *axis, rk_random *random) {
    if (axis->n_values)
        return axis->values[rk_random_below(random, axis->n_values)];
    double u = rk_random_uniform(random);
    double value =
        axis->low > 0 ? axis->low * pow(axis->high / axis->low, u) : axis->low + u * (axis->high - axis->low);
    return rk_arena_format(arena, rk_option_find(axis->name)->type == RK_OPTION_INT ? "%.0f" : "%.3g", value);
}

/* A narrow range may hold fewer distinct points than were asked for, so the attempts are bounded. */
static size_t draw_points(rk_arena *arena, const rk_space *space, size_t n_wanted, uint64_t seed,
                          const char **points) {
    enum { ATTEMPTS_A_POINT = 30 };
    json_t *seen = json_object();
    rk_random random = rk_random_stream(seed, "search space", 0);
    size_t n_points = 0;
    for (size_t attempt = 0; n_points < n_wanted && attempt < ATTEMPTS_A_POINT * n_wanted; attempt++) {
        rk_arena scratch = {0};
        const char *point = "";
        for (size_t i = 0; i < space->n_axes; i++)
            point =
                extend(&scratch, point, space->axes[i].name, draw_value(&scratch, &space->axes[i], &random));
        if (!point) {
            arena->refused = scratch.refused;
        } else if (!json_object_get(seen, point)) {
            json_object_set_new(seen, point, json_true());
            points[n_points++] = rk_arena_format(arena, "%s", point);
        }
        rk_arena_free(&scratch);
    }
    json_decref(seen);
    return n_points;
}

rk_status rk_space_draw(rk_arena *arena, const rk_space *space, const rk_options *options,
                        const char ***points, size_t *n_points) {
    enum { WHOLE_GRID = 1000, DRAWN = 36 };
    size_t size = rk_space_size(space), n_wanted = rk_options_size(options, "trials");
    if (n_wanted == 0)
        n_wanted = size <= WHOLE_GRID ? size : DRAWN;
    *n_points = rk_min(size, n_wanted);
    *points = RK_NEW(arena, const char *, *n_points);
    RK_TRY(rk_arena_check(arena));
    if (size > n_wanted)
        *n_points = draw_points(arena, space, n_wanted, rk_options_size(options, "seed"), *points);
    else
        for (size_t i = 0; i < size; i++)
            (*points)[i] = rk_space_point(arena, space, i);
    return rk_arena_check(arena);
}

rk_status rk_settings_apply(rk_options *options, const char *settings) {
    for (const char *at = settings + strspn(settings, " "); *at; at += strspn(at, " ")) {
        char name[64];
        int name_length = (int)strcspn(at, "= "), length = (int)strcspn(at, " ");
        snprintf(name, sizeof name, "%.*s", name_length, at);
        if (at[name_length] != '=')
            return RK_FAIL(RK_ERROR_USAGE, "'%.*s' is not OPTION=VALUE", length, at);
        RK_TRY(rk_options_setf(options, name, "%.*s", length - name_length - 1, at + name_length + 1));
        at += length;
    }
    return RK_OK;
}

const char *rk_settings_join(rk_arena *arena, const char *settings, const char *more) {
    if (!settings || !more)
        return NULL;
    return rk_arena_format(arena, "%s%s%s", settings, *settings && *more ? " " : "", more);
}

bool rk_settings_hold(const char *settings, const char *setting) {
    size_t length = strlen(setting);
    for (const char *at = strstr(settings, setting); at; at = strstr(at + 1, setting))
        if ((at == settings || at[-1] == ' ') && (at[length] == '\0' || at[length] == ' '))
            return true;
    return false;
}
