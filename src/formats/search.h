/* Finding the arrays that play a role. */
#ifndef RK_FORMATS_SEARCH_H
#define RK_FORMATS_SEARCH_H

#include "formats/catalog.h"
#include "formats/roles.h"

/* The arrays that make one set, or one part of it. */
typedef struct {
    rk_catalog *catalog;
    const char *name; /* of the set */
    rk_array *const *arrays;
    size_t n_arrays;
    rk_part part;           /* arrays of the other part are passed over */
    const rk_array *traces; /* once found: arrays in its group are preferred */
} rk_scope;

/* Numbered pieces of one array, in order. */
typedef struct {
    const rk_array **arrays;
    size_t count;
    bool chosen; /* by --field, even if that says "none" or an offset */
} rk_pieces;

/* Finding none is no failure. Two that fit equally well are. */
rk_status rk_search(const rk_scope *scope, rk_role role, rk_pieces *pieces);

/* Whether the scope has traces that are marked as this part. */
bool rk_search_has_part(const rk_scope *scope, rk_part part);

/* Whether a line of the array holds one trace's bytes of this role; else a column does, or neither. */
bool rk_array_fits(const rk_array *array, rk_role role, bool by_line);

/* "name (rows x columns), ..." for messages. */
void rk_arrays_describe(const rk_array *const *arrays, size_t count, char *text, size_t size);

#endif
