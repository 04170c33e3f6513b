/* The reference and the shell completion, made from the command list and the option table. */
#include "command.h"

#include <stdio.h>
#include <string.h>

/* What tells roff from Markdown. A pair stands before and after its text. */
typedef struct {
    const char *head;
    const char *section[2], *subsection[2], *paragraph[2], *code[2], *literal[2];
    const char *table_head, *row[3]; /* before an option, between it and its meaning, and after */
    const char *specials;            /* characters that take a backslash in text */
    const char *literal_specials, *code_specials;
} markup;

static const markup roff = {
    ".TH RANKLE 1\n.SH NAME\nrankle \\- how many power or EM traces give away an AES key?\n",
    {".SH \"", "\"\n"},
    {".SS ", "\n"},
    {".PP\n\\&", "\n"},
    {".PP\n.RS 4\n.EX\n", "\n.EE\n.RE\n"},
    {"\\fB", "\\fR"},
    "",
    {".TP\n", "\n\\&", "\n"},
    "-\\",
    "-\\",
    "-\\"};

static const markup markdown = {"# Commands\n\n<!-- Written by `make docs` from the option table. -->\n",
                                {"\n## ", "\n"},
                                {"\n### ", "\n"},
                                {"\n", "\n"},
                                {"\n```sh\n", "\n```\n"},
                                {"`", "`"},
                                "\n| Option | Meaning |\n|---|---|\n",
                                {"| ", " | ", " |\n"},
                                "|*<",
                                "|",
                                ""};

static void escape(const char *text, const char *specials) {
    for (; *text; text++)
        printf("%s%c", strchr(specials, *text) ? "\\" : "", *text);
}

static void enclose(const char *const pair[2], const char *text, const char *specials) {
    fputs(pair[0], stdout);
    escape(text, specials);
    fputs(pair[1], stdout);
}

static void print_flag(const markup *style, const rk_option *option, bool with_form) {
    char flag[256];
    with_form &= option->type != RK_OPTION_FLAG;
    snprintf(flag, sizeof flag, "--%s%s%s", option->name, with_form ? " " : "",
             with_form ? option->form : "");
    enclose(style->literal, flag, style->literal_specials);
}

static void print_command(const markup *style, const cli_command *command) {
    char usage[256];
    snprintf(usage, sizeof usage, "rankle %s %s%s [OPTIONS]", command->name, command->operands,
             command->needs_output ? " -o PATH" : "");
    enclose(style->subsection, command->name, "");
    enclose(style->paragraph, command->summary, style->specials);
    enclose(style->code, usage, style->code_specials);
    if (command->details)
        enclose(style->paragraph, command->details, style->specials);
    printf("%sOptions:", style->paragraph[0]);
    for (size_t i = 0; i < rk_option_count(); i++) {
        if (rk_option_applies(rk_option_at(i), command->name)) {
            putchar(' ');
            print_flag(style, rk_option_at(i), false);
        }
    }
    fputs(style->paragraph[1], stdout);
    enclose(style->paragraph, "Example:", "");
    enclose(style->code, command->example, style->code_specials);
}

static void print_option(const markup *style, const rk_option *option) {
    fputs(style->row[0], stdout);
    print_flag(style, option, true);
    fputs(style->row[1], stdout);
    escape(option->help, style->specials);
    if (option->fallback && option->type != RK_OPTION_FLAG) {
        fputs(" (default: ", stdout);
        enclose(style->literal, option->fallback, style->literal_specials);
        putchar(')');
    }
    fputs(style->row[2], stdout);
}

static void print_reference(const markup *style) {
    fputs(style->head, stdout);
    enclose(style->section, "Conventions", "");
    enclose(style->paragraph,
            "DATA is a trace file or folder, and -o is short for --output. Results go to standard output,\n"
            "progress to standard error. An output is written whole or not at all, and never over an input.\n"
            "The exit status is 0 if the job ran, whatever its verdict; 1 for bad data or a failed job;\n"
            "2 for a wrong call; 130 after Ctrl-C. RANKLE_ISA forces an instruction set: avx512, avx2, neon\n"
            "or portable.",
            style->specials);
    enclose(style->section, "Commands", "");
    for (const cli_command *const *command = cli_commands; *command; command++)
        print_command(style, *command);
    enclose(style->section, "Options", "");
    fputs(style->table_head, stdout);
    for (size_t i = 0; i < rk_option_count(); i++)
        print_option(style, rk_option_at(i));
}

/* Where the function offers nothing, bash offers file names. */
static void print_completion(void) {
    fputs("_rankle() {\n    local word=${COMP_WORDS[COMP_CWORD]} words=\n"
          "    case $COMP_CWORD:${COMP_WORDS[1]}:${COMP_WORDS[COMP_CWORD - 1]}:$word in\n"
          "    1:*) words='--help --version",
          stdout);
    for (const cli_command *const *command = cli_commands; *command; command++)
        printf(" %s", (*command)->name);
    puts("' ;;");
    for (size_t i = 0; i < rk_option_count(); i++)
        if (rk_option_at(i)->type == RK_OPTION_CHOICE)
            printf("    *:*:--%s:*) words='%s' ;;\n", rk_option_at(i)->name, rk_option_at(i)->form);
    for (const cli_command *const *command = cli_commands; *command; command++) {
        printf("    *:%s:*:-*) words='--help", (*command)->name);
        for (size_t i = 0; i < rk_option_count(); i++)
            if (rk_option_applies(rk_option_at(i), (*command)->name))
                printf(" --%s", rk_option_at(i)->name);
        puts("' ;;");
    }
    puts("    esac\n    COMPREPLY=($(compgen -W \"${words//|/ }\" -- \"$word\"))\n}\n"
         "complete -o default -F _rankle rankle");
}

static rk_status run(const cli_call *call) {
    const char *format = call->operands[0];
    if (strcmp(format, "man") == 0)
        print_reference(&roff);
    else if (strcmp(format, "markdown") == 0)
        print_reference(&markdown);
    else if (strcmp(format, "bash") == 0)
        print_completion();
    else
        return cli_fail(RK_ERROR_USAGE, "there is no format '%s'; choose man, markdown or bash", format);
    return RK_OK;
}

const cli_command manual_command = {.name = "manual",
                                    .operands = "man|markdown|bash",
                                    .summary = "Print the reference of all commands, or the shell completion",
                                    .example = "rankle manual man | man -l -\nsource <(rankle manual bash)",
                                    .min_operands = 1,
                                    .max_operands = 1,
                                    .run = run};
