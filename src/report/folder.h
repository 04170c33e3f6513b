/* Files of a folder of results, each written whole or not at all. */
#ifndef RK_REPORT_FOLDER_H
#define RK_REPORT_FOLDER_H

#include "base/error.h"

#include <jansson.h>
#include <limits.h>

rk_status rk_folder_path(const char *folder, const char *name, char path[PATH_MAX]);

/* Writes and frees the text that a call made with this status:
 *
 *   RK_TRY(rk_folder_text(folder, "result.json", rk_search_json(search, &text), &text));
 *
 * NULL text removes the file, which would be that of an earlier run. */
rk_status rk_folder_text(const char *folder, const char *name, rk_status status, char **text);

/* Takes over an array of flat objects, which may be NULL, and writes it as CSV. The first one's names are the
 * columns. */
rk_status rk_folder_table(const char *folder, const char *name, json_t *rows);

#endif
