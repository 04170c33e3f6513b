/* The readers. Each adds the arrays of one file to the catalog; open.c has the table that lists them. */
#ifndef RK_FORMATS_FORMATS_H
#define RK_FORMATS_FORMATS_H

#include "formats/catalog.h"

/* `stem` is the file's name without folder and extension, for formats whose array has no name of its own. */
typedef rk_status rk_reader(rk_catalog *catalog, const rk_blob *blob, const char *stem);

rk_reader rk_read_hdf5, rk_read_matlab_hdf5, rk_read_matlab, rk_read_npy, rk_read_zip, rk_read_trs;
rk_reader rk_read_project, rk_read_segment, rk_read_csv;

/* TRS has no magic number: this tells whether the first bytes parse as its header. */
bool rk_looks_like_trs(const uint8_t *head, size_t size);

/* A ChipWhisperer project in a folder or a zip. `open` gives a NULL blob for a file that does not exist. */
typedef struct {
    rk_status (*open)(void *context, const char *path, const rk_blob **blob);
    void *context;
} rk_tree;

rk_status rk_read_project_tree(rk_catalog *catalog, const rk_blob *project, const char *path, rk_tree tree);

#endif
