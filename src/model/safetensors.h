/* The safetensors container: the length of a JSON header, the header, and the arrays that it describes. */
#ifndef RK_MODEL_SAFETENSORS_H
#define RK_MODEL_SAFETENSORS_H

#include "base/memory.h"

#include <jansson.h>

typedef enum { RK_TENSOR_U64, RK_TENSOR_U32, RK_TENSOR_F32 } rk_tensor_type;

typedef struct {
    char name[64];
    rk_tensor_type type;
    size_t n_axes, axes[3];
    const void *items;
} rk_stored;

/* `metadata` is an object of strings. Arrays go in the order given: put the 8-byte ones first, so that all
 * are aligned. */
rk_status rk_safetensors_write(const char *path, json_t *metadata, const rk_stored *arrays, size_t n_arrays);

typedef struct {
    rk_arena arena;
    json_t *header;
    const unsigned char *data;
    size_t size, n_taken; /* bytes of data */
} rk_safetensors;

/* Close the file whatever this returns. Messages, here and below, do not name it. */
rk_status rk_safetensors_read(const char *path, rk_safetensors *file);
void rk_safetensors_close(rk_safetensors *file);

/* NULL if there is no such entry. */
const char *rk_safetensors_metadata(const rk_safetensors *file, const char *name);

/* Points `items` at the array of this name, type and shape, which lasts until the file is closed. Floats must
 * be finite. Each array may be taken once. */
rk_status rk_safetensors_take(rk_safetensors *file, rk_stored *array);

#endif
