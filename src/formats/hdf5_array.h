/* One dataset of an HDF5 file, or one member of a compound dataset, as an array. */
#ifndef RK_FORMATS_HDF5_ARRAY_H
#define RK_FORMATS_HDF5_ARRAY_H

#include "formats/catalog.h"
#include "formats/hdf5_lock.h"

/* The `state` of an array that is read through the library. The identifiers close with their file. */
typedef struct {
    hid_t dataset;
    hid_t type; /* of what is read: the dataset's own, or a compound of the one member */
    size_t rank, axes[2];
    bool whole_lines; /* one value of `type` is a whole line */
    bool variable;    /* values are pointers to strings */
} rk_hdf5_source;

/* Sets the array's element, or its defect. Returns the elements in one value of the type. */
size_t rk_hdf5_element(hid_t type, rk_array *array, bool *variable);

/* Takes the lock. */
rk_status rk_hdf5_read(const rk_array *array, const rk_region *region);

#endif
