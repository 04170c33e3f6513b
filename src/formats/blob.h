/* Runs of bytes that any thread may read at any place: a file, a member of a zip, or scratch space. */
#ifndef RK_FORMATS_BLOB_H
#define RK_FORMATS_BLOB_H

#include "base/memory.h"

/* `count` strips of `size` bytes, `pitch` apart in the blob and `out_pitch` apart in memory. */
typedef struct {
    size_t offset, size, count, pitch;
    char *out;
    size_t out_pitch;
} rk_strips;

typedef struct rk_blob {
    const char *name; /* for messages */
    size_t size;
    rk_status (*read)(const struct rk_blob *blob, const rk_strips *strips); /* they lie within `size` */
    void *state;
} rk_blob;

/* The file is open only while it is read, so a set may have any number of them. */
rk_status rk_blob_file(rk_arena *arena, const char *path, const rk_blob **blob);

/* Fails, as a truncated file, unless the blob has `size` bytes from `offset`. */
rk_status rk_blob_require(const rk_blob *blob, size_t offset, size_t size);
rk_status rk_blob_read(const rk_blob *blob, size_t offset, size_t size, void *out);

/* pwrite, to the end. On failure errno says why. */
bool rk_write_at(int file, size_t offset, const void *bytes, size_t size);

/* A nameless temporary file for what cannot be read in place: inflated, parsed or transposed samples. It
 * starts as {0}, and only one thread at a time may append. */
typedef struct {
    rk_blob blob;
    int file;
} rk_spool;

rk_status rk_spool_append(rk_spool *spool, const void *bytes, size_t size);
void rk_spool_close(rk_spool *spool);

#endif
