#include "formats/roles.h"
#include "base/memory.h"
#include "base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

enum { NAME_SIZE = 512 };

/* Words are split by spaces; a plural counts too. A stem may stand inside a word, as in "testtraces". */
static const struct {
    const char *words, *stems, *hints;
} aliases[RK_N_ROLES] = {
    [RK_FIELD_PLAINTEXT] = {"plaintext plain pt ptxt ptext textin input indata", "plaintext textin",
                            "text message msg in p"},
    [RK_FIELD_CIPHERTEXT] = {"ciphertext cyphertext cipher ct ctxt ctext textout output outdata",
                             "ciphertext textout", "out c"},
    [RK_FIELD_KEY] = {"key keylist", "keylist", "knownkey k"},
    [RK_FIELD_MASKS] = {"mask", "", ""},
    [RK_FIELD_LABELS] = {"label", "label", "y"},
    [RK_FIELD_DESYNC] = {"desync", "", ""},
    [RK_ROLE_TRACES] = {"trace sample wave waveform", "trace", "power measurement leakage x"},
    [RK_ROLE_DATA] = {"data metadata", "", ""},
};

static const char profiling_words[] = "profiling profile prof train training";
static const char attack_words[] = "attack attacking test testing";

const char *rk_role_name(rk_role role) {
    return role == RK_ROLE_TRACES ? "traces" : role == RK_ROLE_DATA ? "data" : rk_field_name((rk_field)role);
}

/* "TestKeys_2" becomes "test keys". */
static void split_words(const char *name, char words[NAME_SIZE]) {
    size_t length = 0;
    for (const char *at = name; *at && length + 2 < NAME_SIZE; at++) {
        unsigned char c = (unsigned char)*at, before = at > name ? (unsigned char)at[-1] : ' ';
        if (!isalpha(c))
            continue;
        if (length && (!isalpha(before) || (islower(before) && isupper(c))))
            words[length++] = ' ';
        words[length++] = (char)tolower(c);
    }
    words[length] = '\0';
}

static const char *next_word(const char *word) {
    word += strcspn(word, " ");
    return word + (*word == ' ');
}

static bool is_listed(const char *list, const char *word, size_t length) {
    for (; *list; list = next_word(list)) {
        size_t listed = strcspn(list, " ");
        if ((length == listed || (length == listed + 1 && word[listed] == 's')) &&
            strncmp(list, word, listed) == 0)
            return true;
    }
    return false;
}

static bool has_word(const char *words, const char *list) {
    for (; *words; words = next_word(words))
        if (is_listed(list, words, strcspn(words, " ")))
            return true;
    return false;
}

static bool has_stem(const char *joined, const char *stems) {
    for (; *stems; stems = next_word(stems))
        if (memmem(joined, strlen(joined), stems, strcspn(stems, " ")))
            return true;
    return false;
}

/* The words run together, less those that name a part. */
static size_t join_words(const char *words, char joined[NAME_SIZE]) {
    size_t length = 0;
    for (; *words; words = next_word(words)) {
        size_t size = strcspn(words, " ");
        if (is_listed(profiling_words, words, size) || is_listed(attack_words, words, size))
            continue;
        memcpy(joined + length, words, size);
        length += size;
    }
    joined[length] = '\0';
    return length;
}

rk_name_fit rk_name_role(const char *name, rk_role role) {
    const char *slash = strrchr(name, '/');
    char words[NAME_SIZE], joined[NAME_SIZE];
    split_words(slash ? slash + 1 : name, words);
    size_t length = join_words(words, joined);
    if (is_listed(aliases[role].words, joined, length))
        return RK_NAME_IS;
    if (has_word(words, aliases[role].words) || has_stem(joined, aliases[role].stems))
        return RK_NAME_CONTAINS;
    return is_listed(aliases[role].hints, joined, length) ? RK_NAME_HINTS : RK_NAME_UNRELATED;
}

bool rk_name_is_telling(const char *name) {
    for (rk_role role = 0; role <= RK_ROLE_TRACES; role++)
        if (rk_name_role(name, role) >= RK_NAME_CONTAINS)
            return true;
    return false;
}

rk_part rk_name_part(const char *name) {
    char words[NAME_SIZE];
    split_words(name, words);
    bool profiling = has_word(words, profiling_words), attack = has_word(words, attack_words);
    return profiling == attack ? RK_PART_WHOLE : profiling ? RK_PART_PROFILING : RK_PART_ATTACK;
}

bool rk_names_are_serial(const char *one, const char *other) {
    char first[NAME_SIZE], second[NAME_SIZE];
    split_words(one, first);
    split_words(other, second);
    return strcmp(first, second) == 0;
}

static bool ends_with_components(const char *name, const char *wanted, size_t length) {
    size_t total = strlen(name);
    return length <= total && strncasecmp(name + total - length, wanted, length) == 0 &&
           (length == total || name[total - length - 1] == '/');
}

bool rk_name_answers(const char *name, const char *wanted) {
    wanted += *wanted == '/';
    const char *dot = strrchr(wanted, '.');
    return ends_with_components(name, wanted, strlen(wanted)) ||
           (dot && ends_with_components(name, wanted, (size_t)(dot - wanted)));
}

rk_status rk_role_setting(const rk_options *options, rk_role role, char text[256], const char **setting) {
    *setting = NULL;
    const char *line = rk_options_get(options, "field");
    for (size_t length; line && *line; line += length + (line[length] == '\n')) {
        length = strcspn(line, "\n");
        int name_length = (int)strcspn(line, "=\n");
        char name[32];
        snprintf(name, sizeof name, "%.*s", name_length, line);
        rk_role named = 0;
        while (named < RK_N_ROLES && rk_name_role(name, named) != RK_NAME_IS)
            named++;
        if (named == RK_N_ROLES || (size_t)name_length + 1 >= length || length > 255)
            return RK_FAIL(RK_ERROR_USAGE,
                           "--field is '%.*s', but must be ROLE=WHERE, where ROLE is traces, plaintext, "
                           "ciphertext, key, masks, labels or data",
                           (int)length, line);
        if (named == role) {
            snprintf(text, 256, "%.*s", (int)length - name_length - 1, line + name_length + 1);
            *setting = text;
        }
    }
    return RK_OK;
}

rk_status rk_field_place(const rk_options *options, rk_field field, rk_span *span) {
    char text[256];
    const char *setting;
    *span = (rk_span){0};
    RK_TRY(rk_role_setting(options, (rk_role)field, text, &setting));
    if (!setting || *setting != '@')
        return RK_OK;
    const char *at = setting + 1;
    size_t length = field == RK_FIELD_LABELS ? 1 : 16;
    if (!rk_scan_size(&at, &span->start) || (*at == '+' && (at++, !rk_scan_size(&at, &length))) || *at ||
        !length || __builtin_add_overflow(span->start, length, &span->end))
        return RK_FAIL(RK_ERROR_USAGE, "--field %s=%s must be an offset such as @16, or @16+32 with a length",
                       rk_field_name(field), setting);
    return RK_OK;
}
