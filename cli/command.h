/* A command is one file in commands/, which defines `const cli_command NAME_command`. It parses and prints;
 * the library does the work. */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include "rankle/options.h"

typedef struct {
    rk_options *options;
    const char *const *operands;
    size_t n_operands;
    bool json;
    const char *output; /* NULL if -o was not given */
} cli_call;

typedef struct {
    const char *name;
    const char *operands; /* as help shows them: "MODEL [MODEL...] DATA" */
    const char *summary;  /* one line */
    const char *details;  /* paragraphs for its own help; may be NULL */
    const char *example;  /* whole command lines */
    size_t min_operands, max_operands;
    bool needs_output;
    rk_status (*run)(const cli_call *call);
} cli_command;

extern const cli_command *const cli_commands[]; /* ends with NULL */

/* Fails with a message of the command's own. */
__attribute__((format(printf, 2, 3))) rk_status cli_fail(rk_status status, const char *format, ...);

/* Clears the progress bar. Call it before printing a result. */
void cli_progress_clear(void);

/* Prints and frees the JSON text that a library call made with this status. */
rk_status cli_print_json(rk_status status, char **json);

#endif
