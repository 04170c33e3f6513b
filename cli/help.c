#include "help.h"

#include <string.h>

enum { INDENT = 28, WIDTH = 100 };

/* Prints words from `column` on, wrapped to the indent. Returns the column reached. */
static int wrap(const char *text, int column, int indent) {
    while (*text) {
        int length = (int)strcspn(text, " \n");
        if (column > indent)
            column = column + 1 + length > WIDTH ? printf("\n%*s", indent, "") - 1 : column + printf(" ");
        column += printf("%.*s", length, text);
        text += length;
        if (*text && *text++ == '\n')
            column = printf("\n%*s", indent, "") - 1;
    }
    return column;
}

static void print_option(const rk_option *option) {
    bool flag = option->type == RK_OPTION_FLAG;
    int column = printf("  %s--%s %s", strcmp(option->name, "output") == 0 ? "-o, " : "", option->name,
                        flag ? "" : option->form);
    if (column >= INDENT)
        column = printf("\n") - 1;
    printf("%*s", INDENT - column, "");
    column = wrap(option->help, INDENT, INDENT);
    if (option->fallback && !flag) {
        char fallback[WIDTH];
        snprintf(fallback, sizeof fallback, "(default: %s)", option->fallback);
        wrap(fallback, column, INDENT);
    }
    putchar('\n');
}

void cli_help_overview(FILE *stream) {
    fputs("rankle: how many power or EM traces give away an AES key?\n\n"
          "Usage: rankle COMMAND [ARGUMENTS] [OPTIONS]\n\nCommands:\n",
          stream);
    for (const cli_command *const *command = cli_commands; *command; command++)
        fprintf(stream, "  %-10s %s\n", (*command)->name, (*command)->summary);
    fputs("\n`rankle COMMAND --help` lists a command's options; `rankle --version` prints the version.\n\n"
          "Example:\n  rankle simulate masked -o device.h5\n  rankle evaluate device.h5 -o results\n",
          stream);
}

void cli_help_command(const cli_command *command) {
    printf("Usage: rankle %s %s%s [OPTIONS]\n\n%s\n", command->name, command->operands,
           command->needs_output ? " -o PATH" : "", command->summary);
    if (command->details) {
        putchar('\n');
        wrap(command->details, 0, 0);
        putchar('\n');
    }
    puts("\nOptions:");
    for (size_t i = 0; i < rk_option_count(); i++)
        if (rk_option_applies(rk_option_at(i), command->name))
            print_option(rk_option_at(i));
    puts("\nExample:");
    for (const char *line = command->example; *line; line += *line == '\n') {
        int length = (int)strcspn(line, "\n");
        printf("  %.*s\n", length, line);
        line += length;
    }
}
