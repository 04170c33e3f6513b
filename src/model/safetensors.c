#include "model/safetensors.h"
#include "base/output.h"
#include "kernels/statistics.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "safetensors files are little-endian");

enum { MAX_HEADER = 32 << 20 };

static const struct {
    const char *name;
    size_t size;
} types[] = {[RK_TENSOR_U64] = {"U64", 8}, [RK_TENSOR_U32] = {"U32", 4}, [RK_TENSOR_F32] = {"F32", 4}};

static size_t bytes_of(const rk_stored *array) {
    size_t size = types[array->type].size;
    for (size_t a = 0; a < array->n_axes; a++)
        size = rk_product(size, array->axes[a]);
    return size;
}

static json_t *describe(const rk_stored *array, size_t offset) {
    static const char *const shapes[] = {"[]", "[I]", "[II]", "[III]"};
    size_t end = offset + bytes_of(array);
    json_t *shape = json_pack(shapes[array->n_axes], (json_int_t)array->axes[0], (json_int_t)array->axes[1],
                              (json_int_t)array->axes[2]);
    return json_pack("{ss so s[II]}", "dtype", types[array->type].name, "shape", shape, "data_offsets",
                     (json_int_t)offset, (json_int_t)end);
}

static char *header_text(json_t *metadata, const rk_stored *arrays, size_t n_arrays) {
    json_t *header = json_pack("{sO}", "__metadata__", metadata);
    bool whole = header != NULL;
    for (size_t i = 0, offset = 0; whole && i < n_arrays; offset += bytes_of(&arrays[i++]))
        whole = json_object_set_new(header, arrays[i].name, describe(&arrays[i], offset)) == 0;
    char *text = whole ? json_dumps(header, JSON_COMPACT) : NULL;
    json_decref(header);
    return text;
}

rk_status rk_safetensors_write(const char *path, json_t *metadata, const rk_stored *arrays, size_t n_arrays) {
    char *header = header_text(metadata, arrays, n_arrays);
    if (!header)
        return RK_FAIL(RK_ERROR_MEMORY, "out of memory");
    rk_output output;
    rk_status status = rk_output_open(path, &output);
    if (status == RK_OK) {
        uint64_t length = rk_round_up(strlen(header), sizeof length);
        fwrite(&length, sizeof length, 1, output.stream);
        fprintf(output.stream, "%-*s", (int)length, header);
        for (size_t i = 0; i < n_arrays; i++)
            fwrite(arrays[i].items, 1, bytes_of(&arrays[i]), output.stream);
        status = rk_output_close(&output, RK_OK);
    }
    free(header);
    return status;
}

static rk_status read_part(FILE *stream, rk_arena *arena, size_t size, const unsigned char **part) {
    unsigned char *bytes = RK_NEW(arena, unsigned char, size);
    RK_TRY(rk_arena_check(arena));
    if (fread(bytes, 1, size, stream) != size)
        return RK_FAIL(RK_ERROR_IO, "%s", ferror(stream) ? strerror(errno) : "it shrank while it was read");
    *part = bytes;
    return RK_OK;
}

static rk_status read_stream(FILE *stream, rk_safetensors *file) {
    struct stat about;
    uint64_t length;
    if (fstat(fileno(stream), &about) != 0 || !S_ISREG(about.st_mode) ||
        fread(&length, sizeof length, 1, stream) != 1 || length > MAX_HEADER || getc(stream) != '{')
        return RK_FAIL(RK_ERROR_DATA,
                       "not a model file; `train` writes those, and `import` converts Keras's");
    ungetc('{', stream);
    if (sizeof length + length > (uint64_t)about.st_size)
        return RK_FAIL(RK_ERROR_DATA, "the file is truncated; copy it again");
    const unsigned char *text;
    json_error_t error;
    RK_TRY(read_part(stream, &file->arena, length, &text));
    file->header = json_loadb((const char *)text, length, JSON_REJECT_DUPLICATES, &error);
    if (!file->header)
        return RK_FAIL(RK_ERROR_DATA, "its header is damaged at byte %d; copy it again", error.position);
    if (!json_is_object(json_object_get(file->header, "__metadata__")))
        return RK_FAIL(RK_ERROR_DATA, "a safetensors file, but not a rankle model");
    file->size = (size_t)about.st_size - sizeof length - length;
    return read_part(stream, &file->arena, file->size, &file->data);
}

rk_status rk_safetensors_read(const char *path, rk_safetensors *file) {
    *file = (rk_safetensors){0};
    int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC); /* a pipe must not make this wait */
    FILE *stream = descriptor < 0 ? NULL : fdopen(descriptor, "rb");
    if (!stream) {
        rk_status status = RK_FAIL(RK_ERROR_IO, "%s", strerror(errno));
        if (descriptor >= 0)
            close(descriptor);
        return status;
    }
    rk_status status = read_stream(stream, file);
    fclose(stream);
    return status;
}

void rk_safetensors_close(rk_safetensors *file) {
    json_decref(file->header);
    rk_arena_free(&file->arena);
}

const char *rk_safetensors_metadata(const rk_safetensors *file, const char *name) {
    return json_string_value(json_object_get(json_object_get(file->header, "__metadata__"), name));
}

rk_status rk_safetensors_take(rk_safetensors *file, rk_stored *array) {
    json_t *entry = json_object_get(file->header, array->name);
    size_t size = bytes_of(array);
    size_t offset = (size_t)json_integer_value(json_array_get(json_object_get(entry, "data_offsets"), 0));
    json_t *expected = describe(array, offset);
    bool as_expected = json_equal(entry, expected) && offset % types[array->type].size == 0;
    json_decref(expected);
    if (!as_expected)
        return RK_FAIL(RK_ERROR_DATA, "its array %s is %s", array->name,
                       entry ? "not of the type and shape that the model needs" : "missing");
    /* Arrays that shared their bytes could make a small file fill memory. */
    if (offset > file->size || size > file->size - offset || size > file->size - file->n_taken)
        return RK_FAIL(RK_ERROR_DATA, "the file is truncated; copy it again");
    file->n_taken += size;
    array->items = file->data + offset;
    if (array->type == RK_TENSOR_F32 &&
        !rk_statistics_kernels_get()->all_finite(array->items, size / sizeof(float)))
        return RK_FAIL(RK_ERROR_DATA, "its array %s holds numbers that are not finite", array->name);
    return RK_OK;
}
