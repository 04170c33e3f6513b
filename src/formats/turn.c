/* A trace that is a stored column would cost a read for each sample, so such an array is turned over once,
 * into the spool. It is read in its own order, a band of lines at a time, and so no compressed chunk is
 * inflated twice. Each band becomes a panel: a few samples of every trace. */
#include "formats/catalog.h"

#include <string.h>

enum { PANEL_BYTES = 32 << 20, TILE = 32 };

typedef struct {
    const rk_blob *spool;
    size_t width;     /* samples in each panel but the last */
    size_t offsets[]; /* in the spool */
} panels;

static inline void transpose_as(const char *from, size_t n_lines, size_t length, char *to, size_t size) {
    for (size_t tile = 0; tile < n_lines; tile += TILE)
        for (size_t column = 0; column < length; column++)
            for (size_t line = tile; line < rk_min(tile + TILE, n_lines); line++)
                memcpy(to + (column * n_lines + line) * size, from + (line * length + column) * size, size);
}

/* A constant size makes each copy one instruction. */
static void transpose(const char *from, size_t n_lines, size_t length, char *to, size_t size) {
    if (size == 1)
        transpose_as(from, n_lines, length, to, 1);
    else if (size == 2)
        transpose_as(from, n_lines, length, to, 2);
    else if (size == 4)
        transpose_as(from, n_lines, length, to, 4);
    else
        transpose_as(from, n_lines, length, to, 8);
}

static rk_status read_panels(const rk_array *array, const rk_region *region) {
    const panels *all = array->state;
    size_t size = array->element.size, end = region->start + region->n_samples;
    for (size_t start = region->start / all->width * all->width; start < end; start += all->width) {
        size_t width = rk_min(all->width, array->line_length - start);
        size_t from = rk_max(start, region->start), to = rk_min(start + width, end);
        size_t before = region->first * width + from - start;
        rk_strips strips = {all->offsets[start / all->width] + before * size,
                            (to - from) * size,
                            region->n_traces,
                            width * size,
                            region->out + (from - region->start) * size,
                            region->pitch};
        RK_TRY(all->spool->read(all->spool, &strips));
    }
    return RK_OK;
}

static rk_status spool_panels(rk_catalog *catalog, const rk_array *array, panels *all, rk_arena *scratch) {
    size_t size = array->element.size, length = array->line_length, width = all->width;
    char *band = rk_arena_take(scratch, width, length * size);
    char *panel = rk_arena_take(scratch, width, length * size);
    RK_TRY(rk_arena_check(scratch));
    for (size_t first = 0; first < array->n_lines; first += width) {
        size_t count = rk_min(width, array->n_lines - first);
        RK_TRY(rk_progress_report(catalog->options, "reading", (double)first, (double)array->n_lines));
        RK_TRY(rk_array_read(array, &(rk_region){first, count, 0, length, band, length * size}));
        transpose(band, count, length, panel, size);
        all->offsets[first / width] = catalog->spool.blob.size;
        RK_TRY(rk_spool_append(&catalog->spool, panel, count * length * size));
    }
    return RK_OK;
}

rk_status rk_array_turn(rk_catalog *catalog, rk_array *array) {
    size_t budget = rk_min(PANEL_BYTES, catalog->memory_limit / 4);
    size_t width = rk_min(rk_max(budget / (array->line_length * array->element.size), 1), array->n_lines);
    panels *all =
        rk_arena_take(&catalog->arena, 1, sizeof *all + rk_ceil_div(array->n_lines, width) * sizeof(size_t));
    RK_TRY(rk_arena_check(&catalog->arena));
    *all = (panels){&catalog->spool.blob, width};
    rk_arena scratch = {0};
    rk_status status = spool_panels(catalog, array, all, &scratch);
    rk_arena_free(&scratch);
    *array = (rk_array){.n_lines = array->line_length,
                        .line_length = array->n_lines,
                        .element = array->element,
                        .read = read_panels,
                        .state = all};
    return status;
}
