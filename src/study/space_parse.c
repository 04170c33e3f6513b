/* The syntax of spaces, and those that are built in. */
#include "base/text.h"
#include "study/space.h"

#include <string.h>

typedef struct {
    const char *name, *lines;
} built_in;

static const built_in built_ins[] = {
    {"default", "model=avgpool:2,dense:{4,10,32},selu|avgpool:2,dense:{10,32},selu,dense:{10,32},selu|"
                "conv:4x1,selu,bn,avgpool:2,dense:10,selu,dense:10,selu\n"
                "leakage=id,hw\nloss=nll,rkl,geea\nlr=1e-3..2e-2\nbatch=50,200"},
    /* Table III of Zhang, Ding and Fei. */
    {"zhang-grid", "optimizer=adam,rmsprop,adamax\ninit=he-uniform,random-uniform,random-normal\n"
                   "lr=1e-4,5e-4,1e-3\nbatch=20,50,200,500\nepochs=100\nschedule=constant\n"
                   "model=wouters-aeshd,wouters-ascad,wouters-ascad-desync50"},
};

/* What the study itself, or the reading of its data, depends on. */
static const char *const fixed_options[] = {
    "threads", "device",  "output", "json",          "shard",      "restart",   "memory",     "field",
    "layout",  "key",     "traces", "seed",          "seeds",      "vary",      "tune",       "trials",
    "rungs",   "members", "orders", "success-order", "validation", "choose-on", "partitions", "batch-bias"};

typedef struct {
    rk_arena *arena;
    const char *flag;
    const rk_options *options;
    rk_options *probe; /* values are checked by setting them here */
    rk_space *space;
} parser;

static rk_status check_name(const parser *in, const char *name) {
    const rk_option *option = rk_option_find(name);
    if (!option || !rk_option_applies(option, "compare"))
        return RK_FAIL(RK_ERROR_USAGE, "--%s names '%s', which is not an option of this command", in->flag,
                       name);
    if (RK_FIND(fixed_options, name))
        return RK_FAIL(RK_ERROR_USAGE, "--%s cannot change --%s%s", in->flag, name,
                       strcmp(name, "traces") == 0 ? "; vary `training` for the number of training traces"
                       : strcmp(name, "seed") == 0 ? "; a comparison repeats itself with --seeds"
                                                   : "");
    return RK_OK;
}

static rk_status add_value(const parser *in, rk_space_axis *axis, const char *value) {
    if (axis->n_values == RK_MAX_VALUES)
        return RK_FAIL(RK_ERROR_USAGE, "--%s gives %s over %d values", in->flag, axis->name, RK_MAX_VALUES);
    char *settings = rk_arena_format(in->arena, "%s=%s", axis->name, value);
    RK_TRY(rk_arena_check(in->arena));
    RK_TRY(rk_settings_apply(in->probe, settings));
    for (char *rest = settings, *word; (word = strsep(&rest, " "));)
        if (*word)
            RK_TRY(check_name(in, strsep(&word, "=")));
    /* The probe has the table's spelling of a choice, which is as long as the one given. */
    char *kept = rk_arena_format(in->arena, "%s", value);
    RK_TRY(rk_arena_check(in->arena));
    if (rk_option_find(axis->name)->type == RK_OPTION_CHOICE && !strchr(value, ' '))
        memcpy(kept, rk_options_get(in->probe, axis->name), strlen(kept));
    if (rk_find_named(axis->values, axis->n_values, sizeof *axis->values, kept))
        return RK_FAIL(RK_ERROR_USAGE, "--%s gives %s the value '%s' twice", in->flag, axis->name, kept);
    axis->values[axis->n_values++] = kept;
    return RK_OK;
}

/* Cuts the next piece off `*rest` at a `separator` outside braces. */
static char *next_piece(char **rest, char separator) {
    char *piece = *rest, *at = piece;
    for (int depth = 0; at && *at && (depth || *at != separator); at++)
        depth += (*at == '{') - (*at == '}');
    if (at) {
        *rest = *at ? at + 1 : NULL;
        *at = '\0';
    }
    return piece;
}

static rk_status expand(const parser *in, rk_space_axis *axis, const char *value) {
    const char *open = strchr(value, '{'), *close = strchr(value, '}');
    if (!open && !close)
        return add_value(in, axis, value);
    if (!open || !close || close < open || memchr(open + 1, '{', (size_t)(close - open)))
        return RK_FAIL(RK_ERROR_USAGE, "--%s: the braces of '%s' must pair up, and not nest", in->flag,
                       value);
    for (const char *at = open + 1; at <= close; at += strcspn(at, ",}") + 1) {
        const char *filled = rk_arena_format(in->arena, "%.*s%.*s%s", (int)(open - value), value,
                                             (int)strcspn(at, ",}"), at, close + 1);
        RK_TRY(rk_arena_check(in->arena));
        RK_TRY(expand(in, axis, filled));
    }
    return RK_OK;
}

static rk_status check_size(const parser *in, const char *value) {
    enum { MAX_BRACES = 32, MAX_LENGTH = 4000 };
    size_t n_braces = 0, length = 0;
    for (; value[length]; length++)
        n_braces += value[length] == '{';
    if (n_braces > MAX_BRACES || length > MAX_LENGTH)
        return RK_FAIL(RK_ERROR_USAGE, "--%s has a value with over %d braces or %d characters", in->flag,
                       MAX_BRACES, MAX_LENGTH);
    return RK_OK;
}

static rk_status parse_range(const parser *in, rk_space_axis *axis, char *low, char *dots) {
    *dots = '\0';
    RK_TRY(rk_options_set(in->probe, axis->name, low));
    RK_TRY(rk_options_set(in->probe, axis->name, dots + 2));
    axis->low = rk_strtod(low, NULL);
    axis->high = rk_strtod(dots + 2, NULL);
    if (!(axis->low < axis->high))
        return RK_FAIL(RK_ERROR_USAGE, "--%s: the range of %s must rise", in->flag, axis->name);
    return RK_OK;
}

static rk_status parse_axis(const parser *in, const char *name, char *values) {
    RK_TRY(check_name(in, name));
    if (rk_space_find(in->space, name))
        return RK_FAIL(RK_ERROR_USAGE, "--%s names %s twice; list its values together", in->flag, name);
    if (rk_options_given(in->options, name))
        return RK_FAIL(RK_ERROR_USAGE, "--%s is given, but --%s also changes it; drop one", name, in->flag);
    if (in->space->n_axes == RK_MAX_AXES)
        return RK_FAIL(RK_ERROR_USAGE, "--%s names over %d options", in->flag, RK_MAX_AXES);
    const rk_option *option = rk_option_find(name);
    rk_space_axis *axis = &in->space->axes[in->space->n_axes++];
    *axis = (rk_space_axis){option->name, RK_NEW(in->arena, const char *, RK_MAX_VALUES)};
    RK_TRY(rk_arena_check(in->arena));

    char *dots = strstr(values, "..");
    if (dots && (option->type == RK_OPTION_INT || option->type == RK_OPTION_REAL))
        return parse_range(in, axis, values, dots);
    bool layers = strcmp(name, "model") == 0 && strchr(values, ':');
    char separator = layers || strchr(values, '|') ? '|' : ',';
    for (const char *value; (value = next_piece(&values, separator));) {
        RK_TRY(check_size(in, value));
        RK_TRY(expand(in, axis, value));
    }
    return RK_OK;
}

/* Spaces only part one setting from the next. */
static void squeeze(char *text) {
    char *to = text;
    for (const char *at = text; *at; at++)
        if (*at != ' ' || (to > text && !strchr(",|={\n", to[-1]) && !strchr(",|=} \n", at[1])))
            *to++ = *at;
    *to = '\0';
}

static rk_status parse_lines(const parser *in, const char *lines, const built_in **named) {
    char *rest = rk_arena_format(in->arena, "%s", lines);
    RK_TRY(rk_arena_check(in->arena));
    squeeze(rest);
    for (char *line; (line = strsep(&rest, "\n"));) {
        const char *name = strsep(&line, "=");
        name += strspn(name, "-");
        if (!named && (rk_options_given(in->options, name) || rk_space_sets(in->space, name)))
            continue;
        if (line)
            RK_TRY(parse_axis(in, name, line));
        else if (!named || *named || !(*named = RK_FIND(built_ins, name)))
            return RK_FAIL(RK_ERROR_USAGE, "--%s is '%s', but must be OPTION=VALUES or, once, %s or %s",
                           in->flag, name, built_ins[0].name, built_ins[1].name);
    }
    return RK_OK;
}

rk_status rk_space_parse(rk_arena *arena, const char *flag, const char *lines, const rk_options *options,
                         rk_space *space) {
    parser in = {arena, flag, options, NULL, space};
    const built_in *named = NULL;
    space->n_axes = 0;
    RK_TRY(rk_options_create(&in.probe));
    rk_status status = lines ? parse_lines(&in, lines, &named) : RK_OK;
    if (status == RK_OK && named)
        status = parse_lines(&in, named->lines, NULL);
    rk_options_free(in.probe);
    return status;
}
