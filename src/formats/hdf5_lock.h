/* Calls into HDF5 go between these two. Not every build of it is thread-safe, and by default it prints its
 * errors. */
#ifndef RK_FORMATS_HDF5_LOCK_H
#define RK_FORMATS_HDF5_LOCK_H

#include <hdf5.h>

void rk_hdf5_enter(void);
void rk_hdf5_leave(void);

/* New access properties: closing the file closes its objects, and it takes no lock, which NFS may refuse. */
hid_t rk_hdf5_access(void);

/* The deepest cause of the call that just failed. Valid until rk_hdf5_leave. */
const char *rk_hdf5_cause(void);

#endif
