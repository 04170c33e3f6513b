#include "progress.h"
#include "command.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { BAR_WIDTH = 24 };

static volatile sig_atomic_t interrupted;

static struct {
    bool on_terminal, shown;
    char stage[40];
    double started, first_share, last_share, drawn;
} bar;

static void interrupt(int number) {
    (void)number;
    interrupted = 1;
}

void cli_progress_clear(void) {
    if (bar.shown)
        fputs("\r\033[K", stderr);
    bar.shown = false;
}

static void draw(const rk_progress *progress) {
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC, &clock);
    double now = (double)clock.tv_sec + (double)clock.tv_nsec * 1e-9;
    double share = progress->done < progress->total ? progress->done / progress->total : 1;
    if (strncmp(bar.stage, progress->stage, sizeof bar.stage - 1) != 0 || share < bar.last_share) {
        snprintf(bar.stage, sizeof bar.stage, "%s", progress->stage);
        bar.started = now;
        bar.first_share = share;
    }
    bar.last_share = share;
    if (now - bar.drawn < 0.1)
        return;
    bar.drawn = now;
    bar.shown = true;

    char filled[BAR_WIDTH + 1] = {0}, left[32] = "";
    memset(filled, '#', (size_t)(share * BAR_WIDTH));
    if (share > bar.first_share && now - bar.started > 0.3) {
        long seconds = (long)((now - bar.started) * (1 - share) / (share - bar.first_share) + 0.99);
        snprintf(left, sizeof left, "%ld:%02ld left", seconds / 60, seconds % 60);
    }
    fprintf(stderr, "\r%s [%-*s] %3.0f%% %s\033[K", bar.stage, BAR_WIDTH, filled, 100 * share, left);
}

static bool watch(void *context, const rk_progress *progress) {
    (void)context;
    if (progress->notice) {
        cli_progress_clear();
        fprintf(stderr, "%s\n", progress->notice);
    } else if (bar.on_terminal) {
        draw(progress);
    }
    return !interrupted;
}

void cli_progress_watch(rk_options *options) {
    struct sigaction action = {.sa_handler = interrupt, .sa_flags = SA_RESETHAND | SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    bar.on_terminal = isatty(STDERR_FILENO);
    rk_options_watch(options, watch, NULL);
}
