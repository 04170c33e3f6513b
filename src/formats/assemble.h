/* From named arrays to a trace set. */
#ifndef RK_FORMATS_ASSEMBLE_H
#define RK_FORMATS_ASSEMBLE_H

#include "formats/search.h"

/* Files that each hold a whole set are joined; otherwise all the arrays make one set. */
rk_status rk_assemble(rk_catalog *catalog, const char *name, rk_part part, rk_traces **traces);

/* A set with no fields, whose traces are the array's lines or its columns. Types that rk_dtype lacks become
 * float64. It keeps the catalog alive. */
rk_status rk_array_samples(rk_catalog *catalog, const char *name, const rk_array *array, bool by_line,
                           rk_traces **traces);

/* The number of traces that the pieces of a field describe, going by their shapes; 0 if they do not fit. */
size_t rk_pieces_count_rows(const rk_pieces *pieces, rk_role role);

/* The bytes of a field, from numbers or hex text, for a set of `n_traces`. */
rk_status rk_pieces_decode(const rk_pieces *pieces, rk_role role, size_t n_traces, rk_arena *arena,
                           rk_bytes *bytes);

/* Attaches the fields that lie side by side in `data`: those placed by --field ROLE=@OFFSET, or else, if the
 * set has no texts yet, those that its width and AES itself point to. */
rk_status rk_unpack(rk_traces *traces, rk_bytes data, const rk_options *options);

#endif
