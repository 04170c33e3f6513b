/* The result of a command that writes a trace file. */
#ifndef CLI_WRITTEN_H
#define CLI_WRITTEN_H

#include "command.h"
#include "rankle/convert.h"

rk_status cli_print_written(rk_status status, const cli_call *call, const rk_written *written);

#endif
