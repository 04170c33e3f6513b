/* Several sets as one. */
#include "kernels/convert.h"
#include "traces/traces.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    rk_dtype dtype;
    size_t n_sets;
    rk_traces *sets[];
} chain;

/* Text files get the narrowest type that holds them, so the parts of one capture may differ. */
static rk_status read_as_floats(const rk_traces *set, const rk_region *region) {
    void *row = malloc(region->n_samples * rk_dtype_size(set->dtype));
    rk_status status = row ? RK_OK : RK_FAIL(RK_ERROR_MEMORY, "out of memory");
    for (size_t i = 0; status == RK_OK && i < region->n_traces; i++) {
        status = rk_traces_read(set, region->first + i, 1, region->start, region->n_samples, row);
        if (status == RK_OK)
            rk_convert_kernels_get()->to_float(row, set->dtype, region->n_samples,
                                               (float *)(region->out + i * region->pitch));
    }
    free(row);
    return status;
}

static rk_status read_chain(void *state, const rk_region *region) {
    const chain *all = state;
    rk_region rest = *region;
    for (size_t s = 0; rest.n_traces; s++) {
        const rk_traces *set = all->sets[s];
        if (rest.first >= set->n_traces) {
            rest.first -= set->n_traces;
            continue;
        }
        rk_region part = rest;
        part.n_traces = rk_min(rest.n_traces, set->n_traces - rest.first);
        RK_TRY(set->dtype == all->dtype ? set->source.read(set->source.state, &part)
                                        : read_as_floats(set, &part));
        rest.first = 0;
        rest.n_traces -= part.n_traces;
        rest.out += part.n_traces * rest.pitch;
    }
    return RK_OK;
}

static void close_chain(void *state) {
    chain *all = state;
    for (size_t s = 0; s < all->n_sets; s++)
        rk_traces_free(all->sets[s]);
    free(all);
}

static void join_field(rk_traces *joined, rk_traces *const *sets, size_t n_sets, rk_field field) {
    size_t width = sets[0]->widths[field];
    for (size_t s = 0; s < n_sets; s++)
        if (!sets[s]->fields[field] || sets[s]->widths[field] != width)
            return;
    uint8_t *bytes = rk_arena_take(&joined->arena, joined->n_traces, width);
    joined->fields[field] = bytes;
    joined->widths[field] = width;
    for (size_t s = 0; bytes && s < n_sets; s++)
        bytes = mempcpy(bytes, sets[s]->fields[field], sets[s]->n_traces * width);
}

rk_status rk_traces_join(const char *name, rk_traces *const *sets, size_t n_sets, rk_traces **joined) {
    size_t n_traces = 0;
    rk_dtype dtype = sets[0]->dtype;
    for (size_t s = 0; s < n_sets; s++) {
        if (sets[s]->n_samples != sets[0]->n_samples)
            return RK_FAIL(
                RK_ERROR_DATA,
                "%s has %zu samples a trace and %s has %zu, so they cannot be one set; cut them to "
                "one length with `rankle convert --window`",
                sets[0]->name, sets[0]->n_samples, sets[s]->name, sets[s]->n_samples);
        dtype = sets[s]->dtype == dtype ? dtype : RK_FLOAT32;
        n_traces += sets[s]->n_traces;
    }
    chain *all = malloc(sizeof *all + n_sets * sizeof(rk_traces *));
    if (!all)
        return RK_FAIL(RK_ERROR_MEMORY, "out of memory");
    all->dtype = dtype;
    all->n_sets = n_sets;
    for (size_t s = 0; s < n_sets; s++)
        all->sets[s] = rk_traces_retain(sets[s]);
    rk_traces *made;
    RK_TRY(rk_traces_create(name, n_traces, sets[0]->n_samples, dtype,
                            (rk_source){read_chain, close_chain, all}, &made));
    made->format = sets[0]->format;
    for (rk_field field = 0; field < RK_N_FIELDS; field++)
        join_field(made, sets, n_sets, field);
    return rk_traces_finish(made, rk_arena_check(&made->arena), joined);
}
