#include "traces/traces.h"
#include "base/text.h"

#include <string.h>
#include <sys/stat.h>

const char *rk_field_name(rk_field field) {
    static const char *const names[] = {"plaintext", "ciphertext", "key", "masks", "labels", "desync"};
    return (size_t)field < RK_COUNT(names) ? names[field] : "unknown";
}

static rk_status check_shape(const char *name, size_t n_traces, size_t n_samples) {
    if (n_traces == 0 || n_samples == 0)
        return RK_FAIL(RK_ERROR_DATA, "%s is empty: it has %zu traces of %zu samples", name, n_traces,
                       n_samples);
    if (n_traces > RK_MAX_TRACES || n_samples > RK_MAX_SAMPLES)
        return RK_FAIL(RK_ERROR_DATA, "%s has %zu traces of %zu samples, but the limits are %d and %d", name,
                       n_traces, n_samples, RK_MAX_TRACES, RK_MAX_SAMPLES);
    return RK_OK;
}

static rk_status number_raw(rk_traces *traces) {
    uint32_t *rows = RK_NEW(&traces->arena, uint32_t, traces->n_traces);
    traces->windows = rk_arena_copy(&traces->arena, &(rk_span){0, traces->n_samples}, sizeof(rk_span));
    RK_TRY(rk_arena_check(&traces->arena));
    for (size_t i = 0; i < traces->n_traces; i++)
        rows[i] = (uint32_t)i;
    traces->rows = rows;
    traces->n_windows = 1;
    traces->n_raw_samples = traces->n_samples;
    return RK_OK;
}

rk_status rk_traces_create(const char *name, size_t n_traces, size_t n_samples, rk_dtype dtype,
                           rk_source source, rk_traces **traces) {
    rk_status status = check_shape(name, n_traces, n_samples);
    rk_traces *made = status == RK_OK ? rk_arena_object(sizeof *made) : NULL;
    if (!made) {
        if (source.close)
            source.close(source.state);
        return status == RK_OK ? RK_ERROR_MEMORY : status;
    }
    made->name = rk_arena_format(&made->arena, "%s", name);
    made->format = "arrays";
    made->n_traces = n_traces;
    made->n_samples = n_samples;
    made->dtype = dtype;
    made->source = source;
    atomic_init(&made->n_owners, 1);
    return rk_traces_finish(made, number_raw(made), traces);
}

rk_status rk_traces_finish(rk_traces *made, rk_status status, rk_traces **traces) {
    if (status == RK_OK)
        *traces = made;
    else
        rk_traces_free(made);
    return status;
}

bool rk_is_zero(const void *bytes, size_t size) {
    const char *first = bytes;
    return size == 0 || (*first == 0 && memcmp(first, first + 1, size - 1) == 0);
}

bool rk_field_admits(rk_field field, size_t width) {
    switch (field) {
    case RK_FIELD_KEY:
        return width == 16 || width == 24 || width == 32;
    case RK_FIELD_MASKS:
        return width > 0 && width <= RK_MAX_MASKS;
    case RK_FIELD_LABELS:
        return width == 1;
    case RK_FIELD_DESYNC:
        return width == sizeof(uint32_t);
    default:
        return width == 16;
    }
}

rk_status rk_traces_attach(rk_traces *traces, rk_field field, rk_bytes bytes) {
    static const char *const widths[] = {"16", "16", "16, 24 or 32", "1 to 1024", "1", "4"};
    if (!rk_field_admits(field, bytes.width))
        return RK_FAIL(RK_ERROR_DATA, "%s: the %s field has %zu bytes a trace, but must have %s",
                       traces->name, rk_field_name(field), bytes.width, widths[field]);
    bool shared = field == RK_FIELD_KEY && bytes.n_rows == 1;
    if (bytes.n_rows != traces->n_traces && !shared)
        return RK_FAIL(RK_ERROR_DATA, "%s has %zu traces, but its %s field has %zu rows%s", traces->name,
                       traces->n_traces, rk_field_name(field), bytes.n_rows,
                       bytes.n_rows == traces->n_samples ? "; transpose the samples, so that a trace is a row"
                                                         : "");
    /* Capture scripts that never read the ciphertext store zeros in its place. */
    if (field == RK_FIELD_CIPHERTEXT && rk_is_zero(bytes.bytes, bytes.n_rows * bytes.width))
        return RK_OK;
    uint8_t *copy = rk_arena_take(&traces->arena, traces->n_traces, bytes.width);
    RK_TRY(rk_arena_check(&traces->arena));
    for (size_t i = 0; i < traces->n_traces; i++)
        memcpy(copy + i * bytes.width, bytes.bytes + (shared ? 0 : i * bytes.width), bytes.width);
    traces->fields[field] = copy;
    traces->widths[field] = bytes.width;
    return RK_OK;
}

rk_status rk_read_memory(void *state, const rk_region *region) {
    const rk_matrix *matrix = state;
    const char *from = matrix->base + region->first * matrix->pitch + region->start * matrix->item_size;
    for (size_t i = 0; i < region->n_traces; i++)
        memcpy(region->out + i * region->pitch, from + i * matrix->pitch,
               region->n_samples * matrix->item_size);
    return RK_OK;
}

static rk_status fill_wrapped(rk_traces *traces, const rk_arrays *arrays) {
    size_t size = rk_dtype_size(arrays->dtype);
    rk_matrix matrix = {arrays->samples, rk_max(arrays->stride, arrays->n_samples) * size, size};
    traces->source.state = rk_arena_copy(&traces->arena, &matrix, sizeof matrix);
    for (rk_field field = 0; field < RK_N_FIELDS; field++)
        if (arrays->fields[field].bytes)
            RK_TRY(rk_traces_attach(traces, field, arrays->fields[field]));
    return rk_arena_check(&traces->arena);
}

rk_status rk_traces_wrap(const rk_arrays *arrays, rk_traces **traces) {
    if (!arrays->samples || (size_t)arrays->dtype >= RK_N_DTYPES ||
        (arrays->stride && arrays->stride < arrays->n_samples))
        return RK_FAIL(RK_ERROR_USAGE, "arrays need samples, a known type, and a stride of 0 or a whole row");
    rk_traces *made;
    RK_TRY(rk_traces_create(arrays->name ? arrays->name : "the array", arrays->n_traces, arrays->n_samples,
                            arrays->dtype, (rk_source){rk_read_memory}, &made));
    return rk_traces_finish(made, fill_wrapped(made, arrays), traces);
}

rk_traces *rk_traces_retain(const rk_traces *traces) {
    rk_traces *shared = (rk_traces *)traces;
    shared->n_owners++;
    return shared;
}

void rk_traces_free(rk_traces *traces) {
    while (traces && --traces->n_owners == 0) {
        rk_traces *parent = (rk_traces *)traces->parent;
        if (traces->source.close)
            traces->source.close(traces->source.state);
        rk_arena_free(&traces->arena);
        traces = parent;
    }
}

const char *rk_traces_name(const rk_traces *traces) { return traces->name; }
size_t rk_traces_count(const rk_traces *traces) { return traces->n_traces; }
size_t rk_traces_length(const rk_traces *traces) { return traces->n_samples; }
rk_dtype rk_traces_dtype(const rk_traces *traces) { return traces->dtype; }
rk_part rk_traces_part(const rk_traces *traces) { return traces->part; }

rk_bytes rk_traces_field(const rk_traces *traces, rk_field field) {
    if ((size_t)field >= RK_N_FIELDS || !traces->fields[field])
        return (rk_bytes){0};
    return (rk_bytes){traces->fields[field], traces->n_traces, traces->widths[field]};
}

rk_status rk_traces_read(const rk_traces *traces, size_t first, size_t n_traces, size_t start,
                         size_t n_samples, void *out) {
    if (first > traces->n_traces || n_traces > traces->n_traces - first || start > traces->n_samples ||
        n_samples > traces->n_samples - start)
        return RK_FAIL(RK_ERROR_USAGE,
                       "cannot read traces %zu:%zu, samples %zu:%zu: %s has %zu traces of %zu samples", first,
                       first + n_traces, start, start + n_samples, traces->name, traces->n_traces,
                       traces->n_samples);
    rk_region region = {first, n_traces, start, n_samples, out, n_samples * rk_dtype_size(traces->dtype)};
    return n_traces && n_samples ? traces->source.read(traces->source.state, &region) : RK_OK;
}

rk_status rk_traces_guard(const rk_traces *traces, const char *path) {
    struct stat output, input;
    if (!traces || !path || stat(path, &output) != 0)
        return RK_OK;
    for (size_t i = 0; i < traces->n_files; i++)
        if (stat(traces->files[i], &input) == 0 && input.st_dev == output.st_dev &&
            input.st_ino == output.st_ino)
            return RK_FAIL(RK_ERROR_USAGE, "%s is an input; choose another -o", path);
    return RK_OK;
}

void rk_mends_describe(const rk_mends *mends, char *text, size_t size) {
    const struct {
        size_t count;
        const char *kind, *deed;
    } parts[] = {{mends->blank, "all-zero ", "left out"},
                 {mends->mismatched, "", "left out for a wrong ciphertext"},
                 {mends->clamped, "", "with infinite samples clamped"},
                 {mends->duplicates, "duplicate ", "kept on one side of each split"}};
    size_t used = (size_t)rk_format(text, size, "%s", "");
    for (size_t i = 0; i < RK_COUNT(parts) && used < size; i++)
        if (parts[i].count)
            used += (size_t)rk_format(text + used, size - used, "%s%zu %strace%s %s", used ? ", " : "",
                                      parts[i].count, parts[i].kind, parts[i].count == 1 ? "" : "s",
                                      parts[i].deed);
}
