/* Finds the command, parses its options from the option table, runs it, and turns its status into an exit
 * code: 0 if the job ran, 1 for bad data or a failed job, 2 for a wrong call, 130 after Ctrl-C. */
#include "help.h"
#include "progress.h"
#include "rankle/gpu.h"

#include <errno.h>
#include <popt.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define COMMAND(name) extern const cli_command name##_command;
#include "commands.def"
#undef COMMAND

const cli_command *const cli_commands[] = {
#define COMMAND(name) &name##_command,
#include "commands.def"
    NULL};

static char own_message[1024];

rk_status cli_fail(rk_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(own_message, sizeof own_message, format, arguments);
    va_end(arguments);
    return status;
}

rk_status cli_print_json(rk_status status, char **json) {
    if (status == RK_OK) {
        cli_progress_clear();
        puts(*json);
        rk_free(*json);
    }
    return status;
}

/* Each flag returns its row's index plus one. Flags of other commands are there to be refused by name. */
static struct poptOption *make_flags(void) {
    struct poptOption *flags = calloc(rk_option_count() + 1, sizeof *flags);
    for (size_t i = 0; flags && i < rk_option_count(); i++) {
        const rk_option *option = rk_option_at(i);
        flags[i] = (struct poptOption){option->name, strcmp(option->name, "output") == 0 ? 'o' : '\0',
                                       option->type == RK_OPTION_FLAG ? POPT_ARG_NONE : POPT_ARG_STRING,
                                       .val = (int)i + 1};
    }
    return flags;
}

static rk_status parse_options(const cli_command *command, poptContext parser, rk_options *options) {
    rk_status status = RK_OK;
    int code = -1;
    while (status == RK_OK && (code = poptGetNextOpt(parser)) > 0) {
        const rk_option *option = rk_option_at((size_t)code - 1);
        char *value = poptGetOptArg(parser);
        if (rk_option_applies(option, command->name))
            status = rk_options_set(options, option->name, option->type == RK_OPTION_FLAG ? "true" : value);
        else
            status = cli_fail(RK_ERROR_USAGE, "--%s does not apply to this command", option->name);
        free(value);
    }
    if (code < -1)
        return cli_fail(RK_ERROR_USAGE, "%s: %s", poptBadOption(parser, 0), poptStrerror(code));
    return status;
}

static bool same_file(const char *one, const char *other) {
    struct stat a, b;
    return one && other && stat(one, &a) == 0 && stat(other, &b) == 0 && S_ISREG(a.st_mode) &&
           a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static rk_status check_call(const cli_command *command, const cli_call *call) {
    bool too_many = call->n_operands > command->max_operands;
    if (call->n_operands < command->min_operands || too_many)
        return cli_fail(RK_ERROR_USAGE, "expected %s, but got %zu argument%s%s", command->operands,
                        call->n_operands, call->n_operands == 1 ? "" : "s",
                        too_many && strstr(command->operands, "DATA")
                            ? "; for several files as one set, quote the pattern or join them with commas"
                            : "");
    if (command->needs_output && !call->output)
        return cli_fail(RK_ERROR_USAGE, "say where to write with -o PATH");
    bool overwrites = false;
    for (size_t i = 0; call->operands && i < call->n_operands; i++)
        overwrites |= same_file(call->output, call->operands[i]);
    for (size_t i = 0; i < rk_option_count(); i++) {
        const rk_option *option = rk_option_at(i);
        if (option->type == RK_OPTION_PATH && strcmp(option->name, "output") != 0)
            overwrites |= same_file(call->output, rk_options_get(call->options, option->name));
    }
    return overwrites ? cli_fail(RK_ERROR_USAGE, "%s is an input; choose another -o", call->output) : RK_OK;
}

static rk_status announce_gpu(const rk_options *options) {
    const char *name;
    if (strcmp(rk_options_get(options, "device"), "gpu") != 0)
        return RK_OK;
    rk_status status = rk_gpu_name(&name);
    if (status == RK_OK)
        fprintf(stderr, "Networks run on %s\n", name);
    return status;
}

static rk_status run(const cli_command *command, int argc, const char **argv) {
    cli_call call = {0};
    struct poptOption *flags = make_flags();
    if (!flags)
        return cli_fail(RK_ERROR_MEMORY, "out of memory");
    poptContext parser = poptGetContext(NULL, argc, argv, flags, POPT_CONTEXT_NO_EXEC);
    rk_status status = rk_options_create(&call.options);
    if (status == RK_OK)
        status = parse_options(command, parser, call.options);
    if (status == RK_OK) {
        call.operands = poptGetArgs(parser);
        while (call.operands && call.operands[call.n_operands])
            call.n_operands++;
        call.json = strcmp(rk_options_get(call.options, "json"), "true") == 0;
        call.output = rk_options_get(call.options, "output");
        status = check_call(command, &call);
    }
    if (status == RK_OK)
        status = announce_gpu(call.options);
    if (status == RK_OK) {
        cli_progress_watch(call.options);
        status = command->run(&call);
        cli_progress_clear();
    }
    rk_options_free(call.options);
    poptFreeContext(parser);
    free(flags);
    return status;
}

static bool is_help(const char *word) { return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0; }

static int dispatch(const cli_command *command, int argc, const char **argv) {
    for (int i = 1; i < argc; i++) {
        if (is_help(argv[i])) {
            cli_help_command(command);
            return 0;
        }
    }
    rk_status status = run(command, argc, argv);
    if (status == RK_OK && fflush(stdout) != 0)
        status = cli_fail(RK_ERROR_IO, "cannot write the result: %s", strerror(errno));
    if (status == RK_OK)
        return 0;
    fprintf(stderr, "rankle %s: %s\n", command->name, *own_message ? own_message : rk_last_error());
    if (status == RK_ERROR_USAGE)
        fprintf(stderr, "See `rankle %s --help`.\n", command->name);
    return status == RK_UNFINISHED ? 0 : status == RK_ERROR_USAGE ? 2 : status == RK_CANCELLED ? 130 : 1;
}

int main(int argc, const char **argv) {
    signal(SIGXFSZ, SIG_IGN); /* a file over the size limit is then an ordinary failed write */
    if (argc < 2 || is_help(argv[1]) || strcmp(argv[1], "help") == 0) {
        cli_help_overview(argc < 2 ? stderr : stdout);
        return argc < 2 ? 2 : 0;
    }
    if (strcmp(argv[1], "--version") == 0) {
        printf("rankle %s (%s)\n", rk_version(), rk_instruction_set());
        return 0;
    }
    for (const cli_command *const *command = cli_commands; *command; command++)
        if (strcmp(argv[1], (*command)->name) == 0)
            return dispatch(*command, argc - 1, argv + 1);
    fprintf(stderr, "rankle: there is no command '%s'\nSee `rankle --help`.\n", argv[1]);
    return 2;
}
