/*
 * What the REST API tells of shuffles. It has the stages that wrote one and their tasks, but not
 * the shuffles' ids. A map's id is that of its task, which joins the two. The caller holds
 * app->searching.
 */
#pragma once

#include "spark/live/app.h"

/* One attempt of a stage that has written to a shuffle. */
struct map_stage {
    int64_t id;
    int64_t attempt;
    int64_t tasks;
    int64_t some_task; /* one that has succeeded, or -1 */
    bool is_over;
    bool is_matched; /* with a shuffle */
};

struct map_stages {
    struct map_stage *all; /* the newest first; the caller frees it */
    size_t count;
    bool is_first_forgotten; /* the UI keeps only the newest stages */
};

int stages_list(struct live_app *app, struct map_stages *stages);

/* Finds the stages that wrote the shuffle, and sets its `stage` and its maps' exact sizes. */
int stages_match(struct live_app *app, struct map_stages *stages, struct live_shuffle *shuffle);

/* For a shuffle with only averages. Sets `reducers` if just one number that the UI shows can be it.
 */
int stages_count_reducers(struct live_app *app, struct live_shuffle *shuffle);
