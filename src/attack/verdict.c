#include "attack/attack.h"
#include "base/text.h"

const char *rk_verdict_name(rk_verdict verdict) {
    static const char *const names[] = {"not-recovered", "unproven", "recovered"};
    return names[verdict];
}

const char *rk_control_name(rk_control control) {
    static const char *const names[] = {"unknown", "not-needed", "missing", "failed", "passed"};
    return names[control];
}

RK_PRINTF(3) static void decide(rk_attack *attack, rk_verdict verdict, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    attack->verdict = verdict;
    rk_vformat(attack->reason, sizeof attack->reason, format, arguments);
    va_end(arguments);
}

/* One byte cannot be checked against an encryption, so it is never more than unproven. */
static void judge_guess(rk_attack *attack) {
    if (attack->best_guess < 0)
        decide(attack, RK_NOT_RECOVERED, "The key is unknown, and several guesses tie for the best score.");
    else if (!attack->significant)
        decide(attack, RK_NOT_RECOVERED,
               "The key is unknown, and no guess stands out from noise (Z = %.1f, needs %.1f).", attack->z,
               attack->z_needed);
    else if (!attack->shuffle_passed)
        decide(
            attack, RK_NOT_RECOVERED,
            "The key is unknown, and the best guess also wins with the traces shuffled against their texts.");
    else
        decide(
            attack, RK_UNPROVEN,
            "The best guess stands out (Z = %.1f), but the key is unknown: only a whole key that encrypts a "
            "known plaintext to its ciphertext can confirm it.",
            attack->z);
}

static void judge_first(rk_attack *attack) {
    if (!attack->significant)
        decide(attack, RK_UNPROVEN,
               "The key ranks first, but noise could have put it there (Z = %.1f, needs %.0f); attack more "
               "traces.",
               attack->z, attack->z_needed);
    else if (!attack->shuffle_passed)
        decide(attack, RK_UNPROVEN,
               "The key ranks first, but also does in %zu of %zu shuffles of the traces against their texts.",
               attack->n_shuffles_first, attack->n_shuffles);
    else if (attack->wrong_key_control == RK_CONTROL_MISSING)
        decide(attack, RK_UNPROVEN,
               "The key ranks first, but profiling saw this same key byte and few or no others, so the model "
               "may have learnt the text's own leakage. Profile with other keys, or run `rankle evaluate` "
               "for the wrong-key control.");
    else if (attack->wrong_key_control == RK_CONTROL_FAILED)
        decide(attack, RK_UNPROVEN,
               "The key ranks first, but profiling saw this same key byte and few or no others, and the "
               "wrong-key control could not tell its leakage from the text's own. Profile with other keys, "
               "or with more traces.");
    else if (attack->simulated_texts)
        decide(
            attack, RK_RECOVERED,
            "The labels' key ranks first, is significant (Z = %.1f) and passes the shuffle control. The set "
            "has no texts, so their own leakage cannot be ruled out.",
            attack->z);
    else if (attack->wrong_key_control == RK_CONTROL_UNKNOWN)
        decide(attack, RK_RECOVERED,
               "The key ranks first, is significant (Z = %.1f) and passes the shuffle control. That holds "
               "unless the model was fitted on these traces or on this key alone, of which there is no "
               "record.",
               attack->z);
    else
        decide(attack, RK_RECOVERED,
               "The key ranks first, is significant (Z = %.1f) and passes the controls.", attack->z);
}

void rk_attack_judge(rk_attack *attack) {
    double rank = attack->guessing_entropy.value;
    if (!attack->key_known)
        judge_guess(attack);
    else if (rank == 1)
        judge_first(attack);
    else
        decide(attack, RK_NOT_RECOVERED, "The key has rank %g of 256 on %zu traces, %s (Z = %.1f).", rank,
               attack->n_traces,
               attack->significant ? "though the scores do carry information about it"
                                   : "and the scores do not stand out from noise",
               attack->z);
}
