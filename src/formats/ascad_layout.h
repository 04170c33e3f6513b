/* The skeleton of an ASCAD file. HDF5 only lays it out; the caller writes the values to their places, in
 * parallel, and so a full disk is an ordinary failed write. */
#ifndef RK_FORMATS_ASCAD_LAYOUT_H
#define RK_FORMATS_ASCAD_LAYOUT_H

#include "traces/traces.h"

typedef struct {
    const rk_traces *traces;
    const char *group;                /* NULL for the root */
    size_t samples, metadata, labels; /* offsets in the file; 0 for what the set lacks */
} rk_ascad_part;

/* Bytes of a row of `metadata`: all fields but the labels, in order and with no gaps. */
size_t rk_ascad_metadata_size(const rk_traces *traces);

/* Creates the file and sets the offsets. `name` is for messages. */
rk_status rk_ascad_lay_out(const char *path, const char *name, rk_ascad_part *parts, size_t n_parts);

#endif
