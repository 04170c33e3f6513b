/* The CPU engine against the oracle. An argument such as 'geea*' picks cases by name. */
#include "support/check.h"
#include "support/engine_cases.h"

int main(int argc, char **argv) {
    require_isa();
    engine_subject cpu = {rk_engine_create, .n_random_cases = 40, .is_cpu = true};
    return check_engine(&cpu, argc > 1 ? argv[1] : NULL) > 0;
}
