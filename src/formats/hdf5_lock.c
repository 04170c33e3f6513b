#include "formats/hdf5_lock.h"

#include <pthread.h>
#include <stdio.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static H5E_auto2_t host_handler;
static void *host_context;
static char cause[200];

void rk_hdf5_enter(void) {
    pthread_mutex_lock(&lock);
    /* After a damaged file or a failed write, the library's own clean-up at exit can crash or print. */
    H5dont_atexit();
    H5Eget_auto2(H5E_DEFAULT, &host_handler, &host_context);
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
}

void rk_hdf5_leave(void) {
    H5Eclear2(H5E_DEFAULT);
    H5Eset_auto2(H5E_DEFAULT, host_handler, host_context);
    pthread_mutex_unlock(&lock);
}

hid_t rk_hdf5_access(void) {
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_fclose_degree(access, H5F_CLOSE_STRONG);
#if H5_VERSION_GE(1, 10, 7)
    H5Pset_file_locking(access, false, true);
#endif
    return access;
}

static herr_t note_cause(unsigned depth, const H5E_error2_t *error, void *context) {
    (void)context;
    if (depth == 0)
        snprintf(cause, sizeof cause, "%s", error->desc);
    return 0;
}

const char *rk_hdf5_cause(void) {
    snprintf(cause, sizeof cause, "no cause given");
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, note_cause, NULL);
    return cause;
}
