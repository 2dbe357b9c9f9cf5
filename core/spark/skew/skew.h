/* Measures the shuffles of a scan, and matches their maps with the tasks in the event logs. */
#pragma once

#include "base/error.h"
#include "spark/skew/slow_stages.h"

enum {
    ANY_SHUFFLE = -1,
    ANY_STAGE = -1,
};

/* What an event log and a search for keys add to a shuffle's figures. */
struct causes {
    const struct history *history; /* these two are NULL without a source of facts */
    const struct logged_shuffle *logged;
    const struct hot_keys *keys;       /* NULL unless they are wanted */
    const struct sql_type *schema;     /* or NULL */
    const struct diagnosis *diagnosis; /* NULL unless keys are wanted */
    bool is_brief; /* cuts a description or a value shorter, to leave room for what follows it */
};

/* What a search for keys found in all. But for `cut`, it is complete before the first visit. */
struct skew_summary {
    size_t healthy;            /* shuffles */
    size_t unchecked;          /* shuffles in which no cause shows, but one could hide */
    const char *why_unchecked; /* of the first of them */
    size_t troubled;           /* shuffles with a cause */
    size_t cut;                /* findings beyond `top` */
    size_t joins;              /* that multiply, and of which no shuffle tells */
    struct unseen unseen;
    uint64_t healthy_bytes;
    uint64_t maps_seen, maps_in_all; /* of the shuffles whose number of maps is known */
};

/* Set the fields above the first gap, and zero the rest. The caller frees `indexes.all`. */
struct skew {
    struct map_indexes indexes;
    long shuffle;   /* the number of those to measure, or ANY_SHUFFLE */
    long stage;     /* with keys: the one that reads those to measure, or ANY_STAGE */
    size_t top;     /* with keys: the most visits, without repeats; or zero for all */
    bool wants_all; /* with keys: also visit the repeats and the healthy shuffles */
    double factor;  /* this and `wants_heat` are for shuffle_stats_measure() */
    bool wants_heat;
    bool wants_keys;
    const struct sql_type *schema; /* or NULL */
    struct event_logs *logs;       /* or NULL */
    /*
     * Gets each shuffle that has maps, and borrows its arguments. It raises its own errors. With
     * keys, those with a cause come first, by what they cost. The rest keep their order.
     */
    int (*visit)(void *context, const struct shuffle_stats *stats, const struct causes *causes);
    /* With keys, this gets the stages for which no shuffle speaks, in their turn. May be NULL. */
    int (*visit_stage)(void *context, const struct stage_finding *finding);
    void *context;

    struct skew_summary summary;
    int error; /* the first */

    /* What the logs say of the managers whose files name no application. */
    char logged_app[NAME_MAX + 1]; /* the id of the last one */
    bool has_several_apps;
};

/* How many shuffles have the wanted number. */
size_t skew_count(const struct skew *skew);

/* Goes on after a failure, which is raised. Returns the first. */
int skew_measure(struct skew *skew);

/*
 * Whether a join reads the scan's first shuffle together with one that the scan lacks. It raises
 * nothing, since skew_measure() will meet the same failures.
 */
bool causes_lack_partner(const struct block_scan *scan, struct event_logs *logs);

/* stages.c: `logged` may be NULL. The second raises why the stage reads none of the shuffles. */
bool stage_reads(const struct logged_shuffle *logged, long stage);
int stage_explain_absence(const struct history *history, long stage);
bool stage_reads_any(const struct history *history, long stage);

/* The shuffle that the stage wrote, if it is here and has been read; or NULL. */
const struct logged_shuffle *stage_writes(const struct history *history, long stage);

/* Whether anything can tell of the map's query: the logs, which may be NULL, or its application. */
bool causes_have_source(const struct map_index *index, const struct event_logs *logs);

/*
 * Reads the history of the application whose first index is at `first`. Its shuffles are in the
 * order of the indexes. Only that of the number `wanted`, unless that is ANY_SHUFFLE, is sure to be
 * filled in, and can keep its plan. A failure is raised, and leaves shuffles of which nothing is
 * known, or none without memory. Free the history's arena whatever the result.
 */
int causes_read_history(const struct map_indexes *indexes, size_t first, struct event_logs *logs,
                        long wanted, bool wants_plan, struct history *history);

/* Call it before shuffle_stats_measure(). It takes out the maps that Spark has computed again. */
void causes_drop_replaced(struct shuffle_stats *stats, const struct logged_shuffle *logged);

/* Set `arena`, in which `known` will live, and zero the rest. */
struct column_request {
    struct arena *arena;
    struct known_columns known;
    struct error failure; /* why nothing is known; it is not raised */
};

/*
 * Which maps of one shuffle hold each of its rows once, by the rules that skew counts by. As
 * series_find() and series_drop_bare_indexes(), without the maps that the logs, which may be NULL,
 * show to have been computed again. Returns 1 if a map that is left seems to have run twice: that
 * is raised as an error, but it may be a healthy twin, so the series can be used. `columns`
 * may be NULL, or gets what the logs or a running application say of the shuffle.
 */
int distinct_maps_select(struct series *series, const struct block_scan *scan,
                         struct event_logs *logs, struct column_request *columns);
