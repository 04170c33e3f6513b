/* The folder of a job's finished trials, as study/runner.h lays it out. Several processes may share it: every
 * file appears by a rename, and two writers of one name write the same bytes. */
#ifndef RK_STUDY_STORE_H
#define RK_STUDY_STORE_H

#include "base/options.h"

#include <jansson.h>
#include <limits.h>

typedef struct {
    char path[PATH_MAX - 128]; /* leaves room for the names within */
    bool temporary;
} rk_store;

/* The arguments are those of rk_runner_open. */
rk_status rk_store_open(const char *folder, const char *command, const char *digest,
                        const rk_options *options, rk_store *store);

void rk_store_path(const rk_store *store, const char *round, size_t index, const char *suffix,
                   char path[PATH_MAX]);

/* `record` receives NULL if the trial is not stored. */
rk_status rk_store_read(const rk_store *store, const char *round, size_t index, json_t **record);
rk_status rk_store_write(const rk_store *store, const char *round, size_t index, const json_t *record);

bool rk_store_holds_trials(const rk_store *store);

/* Removes what killed processes left half written. */
rk_status rk_store_tidy(const rk_store *store);

/* Removes the store's own files, and its folder if nothing else is in it. */
rk_status rk_store_remove(const rk_store *store);

#endif
