/* Every format is read as a list of named two-dimensional arrays. One set of rules (assemble.h) then finds
 * the traces and fields among them, so all formats share their aliases, options and messages. */
#ifndef RK_FORMATS_CATALOG_H
#define RK_FORMATS_CATALOG_H

#include "formats/blob.h"
#include "traces/traces.h"

enum {
    RK_MAX_ARRAYS = 100000,
    RK_MAX_INFLATION = 1100 /* deflate packs at most 1032 bytes into one */
};

typedef struct {
    char kind;    /* 'i', 'u', 'f', or 't' for text */
    size_t size;  /* in bytes */
    size_t unit;  /* of text: the bytes a character */
    bool swapped; /* in the other byte order */
} rk_element;

typedef struct rk_array {
    const char *name; /* with its groups: "Attack_traces/metadata/key" */
    const char *file, *format;
    size_t unit;        /* the file, or segment of a project, that it came from */
    const char *defect; /* why it cannot be read, to follow its name: "is a pickle"; else NULL */

    size_t n_lines, line_length; /* as stored, one line after another */
    bool column_major;           /* a line is a column of the array that its author saw */
    rk_element element;

    /* Elements as they are stored; a region's traces are lines. Called from several threads at once. */
    rk_status (*read)(const struct rk_array *array, const rk_region *region);
    const rk_blob *blob; /* if `read` is NULL: the lines start at `offset`, `pitch` bytes apart */
    size_t offset, pitch;
    void *state;
} rk_array;

typedef struct {
    rk_arena arena;
    const rk_options *options; /* only while the set is being opened */
    size_t memory_limit;
    const char *file, *format; /* what is being read */
    size_t unit;
    bool placed; /* a reader has made arrays of what --field ROLE=@OFFSET points to */

    rk_array **arrays;
    size_t n_arrays;
    const char **files;
    size_t n_files;
    rk_spool spool;
    struct rk_closer *closers;
    atomic_size_t n_owners;
} rk_catalog;

rk_status rk_catalog_create(const rk_options *options, rk_catalog **catalog);
void rk_catalog_release(rk_catalog *catalog);

/* Room for one more item in a list of `count` that only this function has made; NULL if memory is out. */
void *rk_catalog_grow(rk_catalog *catalog, void *list, size_t count, size_t item_size);

/* Has `close` called on release, or at once on failure. */
rk_status rk_catalog_defer(rk_catalog *catalog, void (*close)(void *), void *state);

/* Opens a file and lists it among the inputs. */
rk_status rk_catalog_open(rk_catalog *catalog, const char *path, const rk_blob **blob);

/* Copies the array and its name, and fills in where it came from. A `pitch` of 0 means no gaps. Fails if its
 * blob is too short. */
rk_status rk_catalog_add(rk_catalog *catalog, rk_array array);

/* Sets the lines from dimensions in storage order, leaving out those of 1; with over two left, sets `defect`.
 * `axes`, which may be NULL, receives the places of the two in `dims`, or `rank` for one that is absent. */
void rk_array_shape(rk_array *array, const size_t *dims, size_t rank, size_t axes[2]);

rk_status rk_array_read(const rk_array *array, const rk_region *region);

/* Makes a numeric array's columns its lines. */
rk_status rk_array_turn(rk_catalog *catalog, rk_array *array);

/* An array's `read` for lines that lie in memory at `state`. */
rk_status rk_array_read_memory(const rk_array *array, const rk_region *region);

/* The value of a numeric element. */
double rk_element_value(rk_element element, const void *stored);

#endif
