/* The progress bar, and Ctrl-C. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include "rankle/options.h"

/* Shows the job's progress on standard error, if that is a terminal. The first SIGINT or SIGTERM then cancels
 * the job, which keeps what it can; a second ends the process. */
void cli_progress_watch(rk_options *options);

#endif
