/*
 * What the REST API of a running application says of its queries. A stage does not name its job,
 * nor a job its query, so each of those two lists is read once, in brief. A plan is fetched only if
 * it is asked about.
 *
 * One thread uses a `struct ui`, and briefly, since it does not see what happens later. Failures
 * raise errors. -ENODATA means that the UI does not tell, and its text says why.
 */
#pragma once

#include "spark/events/history.h"
#include "spark/events/plan_columns.h"
#include "spark/live/live.h"

/* A stage that has written to a shuffle, or may yet. */
struct ui_stage {
    int64_t id;
    int64_t records, bytes;
    bool is_exact; /* each task ran once, to its end; or else those two may be too high */
    bool is_active;
    bool ends_job; /* as each map stage does under adaptive execution */
};

struct ui_query {
    json_t *reply;
    const char *description;
    const char *text;             /* of its plan */
    const struct plan_node *root; /* NULL unless the plan is formatted */

    /* ui_read_stages() fills these in. */
    struct ui_stage *stages; /* by id */
    size_t stage_count;
    bool has_read_stages;
    bool lacks_stages; /* the UI has dropped some */

    struct arena arena;
};

/* Set `app`, and zero the rest. */
struct ui {
    struct live_app *app;
    json_t *jobs, *queries; /* NULL until they are needed */
    struct ui_query query;  /* the last that was found */
    int64_t cores;          /* of all executors; 0 until they are needed */
};

void ui_free(struct ui *ui);

/* Fills in `ui->jobs`, unless that was done. */
int ui_read_jobs(struct ui *ui);

/* The id of the query that ran the stage, or -1. It asks nobody, so it follows ui_find_query(). */
int64_t ui_query_of_stage(const struct ui *ui, int64_t stage);

/* Makes `ui->query` the one that ran the stage. Fails with -ESRCH, and no text, if none did. */
int ui_find_query(struct ui *ui, int64_t stage);

/* Those of `ui->query`. They are read after its plan, so they are no older than that. */
int ui_read_stages(struct ui *ui);

/* Whether an array of the REST API has the number. */
bool ui_list_has(const json_t *numbers, int64_t number);

/*
 * Finds the node of `ui->query` whose shuffle the stage wrote: an Exchange, or a limit. It lasts as
 * long as the query. `reducers` is zero if it is not known.
 */
int ui_find_exchange(struct ui *ui, int64_t stage, uint32_t reducers,
                     const struct plan_node **node);

/* Notes what consumes the node that ui_find_exchange() gave. Returns false without memory. */
bool ui_note_consumer(const struct ui *ui, const struct plan_node *exchange,
                      struct logged_shuffle *shuffle);

/* Sets the history's `stages`, and `readers`, `all_maps` and `job` of each shuffle with a `stage`.
 */
int ui_find_readers(struct ui *ui, struct history *history);

/* What the list of stages says of one stage's tasks. */
struct ui_tasks {
    int64_t last_attempt;
    int64_t successes; /* of the attempt that has the most */
    struct logged_reader reader;
};

/* Adds to the reader its slowest task, its median and the executors' cores. */
int ui_time_tasks(struct ui *ui, struct ui_tasks *tasks);

/* Adds the nodes that could have made a cached DataFrame or a local checkpoint; at least one. */
int ui_find_rdd(struct ui *ui, int32_t rdd, struct candidates *candidates);
