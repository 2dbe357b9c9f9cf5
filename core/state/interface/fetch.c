#include "state/interface/fetch.h"

#include "base/cancel.h"
#include "base/error.h"

#include <errno.h>
#include <jansson.h>

struct fetch {
    json_t *rounds; /* maps each wanted path to the round that is to bring it */
    json_int_t round;
    struct builder wanted; /* in this round */
    struct builder listed; /* the paths of all rounds that a listing has shown */
    bool has_missed;
    bool has_listed_again;
};

bool fetch_want(struct fetch *fetch, const char *path)
{
    const json_t *round = json_object_get(fetch->rounds, path);
    if (round)
        return json_integer_value(round) < fetch->round;
    io_want(&fetch->wanted, path);
    if (json_object_set_new_nocheck(fetch->rounds, path, json_integer(fetch->round)) < 0)
        fetch->wanted.has_failed = true;
    return false;
}

bool fetch_want_listed(struct fetch *fetch, const char *path)
{
    if (!json_object_get(fetch->rounds, path)) {
        if (io_stat(path, NULL) < 0)
            return false;
        io_want(&fetch->listed, path);
    }
    return fetch_want(fetch, path);
}

void fetch_note_missing(struct fetch *fetch)
{
    fetch->has_missed = true;
}

static void run_plan(struct fetch *fetch, fetch_plan *plan, const void *context)
{
    struct error_catch dropped = {.visit = NULL};
    fetch->round++;
    fetch->wanted.size = 0;
    error_catch(&dropped);
    plan(fetch, context);
    error_release(&dropped);
}

static int check_none_is_gone(const struct fetch *fetch)
{
    for (size_t at = 0; at < fetch->listed.size;) {
        const char *path = (const char *)fetch->listed.start + at;
        if (io_stat(path, NULL) == -ENOENT)
            return error_explain(-ESTALE,
                                 "%s was removed while the checkpoint was being read, as a running "
                                 "job does with old ones; try again",
                                 path);
        at += strlen(path) + 1;
    }
    return 0;
}

/* Returns 1 if the plan may now find more, and 0 if it has all. Raises nothing. */
static int run_round(struct fetch *fetch, const char *where)
{
    int error = cancel_check();
    if (fetch->wanted.has_failed || fetch->listed.has_failed)
        return -ENOMEM;
    if (error)
        return error;
    if (fetch->wanted.size > 0) {
        error = io_prefetch(&fetch->wanted);
    } else if (fetch->has_missed && !fetch->has_listed_again && io_failure(NULL) == 0) {
        fetch->has_listed_again = true;
        io_forget(where);
        error = io_survey(where);
    } else {
        return 0;
    }
    return error && error != -ENOENT ? error : 1;
}

int fetch_in_rounds(const char *where, fetch_plan *plan, const void *context)
{
    if (!io_is_remote(where))
        return 0;
    struct fetch fetch = {.rounds = json_object()};
    int result;
    do {
        run_plan(&fetch, plan, context);
        result = run_round(&fetch, where);
        if (result < 0 && result != -EINTR)
            error_with_errno(result, "cannot read %s", where);
    } while (result > 0 && (result = check_none_is_gone(&fetch)) == 0);
    json_decref(fetch.rounds);
    builder_free(&fetch.wanted);
    builder_free(&fetch.listed);
    return result;
}
