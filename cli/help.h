/* Help texts, made from the command list and the option table. */
#ifndef CLI_HELP_H
#define CLI_HELP_H

#include "command.h"

#include <stdio.h>

void cli_help_overview(FILE *stream);
void cli_help_command(const cli_command *command);

#endif
