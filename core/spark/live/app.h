/* What the files of this folder share of an application. See live.h for the rules. */
#pragma once

#include "spark/live/driver.h"
#include "spark/live/live.h"
#include "spark/live/peers.h"
#include "spark/live/rest.h"

#include <inttypes.h>
#include <stdio.h>

struct live_app {
    /* Constant once it is open, or thread-safe. */
    struct rest rest;
    struct peers peers;
    struct driver_rpc driver;
    char *id;
    char *name;
    bool fetches_objects;
    bool has_usual_cache; /* no setting could make a cached DataFrame fail to serialize */
    bool has_old_map_ids; /* they are partitions' numbers, and so lead to no stage */
    struct arena arena;

    pthread_mutex_t searching; /* held while shuffles are listed, and for these: */
    json_t *map_stages;        /* "STAGE/ATTEMPT" -> what is known of it */
    json_t *known_shuffles;    /* id -> whether the driver still had it */
    int64_t highest_shuffle;   /* of those that it has had, or -1 */
    int64_t searched_stages;   /* stands for those that there were when ids were last tried */

    pthread_mutex_t surveying; /* for these two: */
    json_t *executors;         /* id -> its memory and disk, as the UI gives them */
    int64_t survey_ends_ms;

    pthread_mutex_t lock;   /* for the rest */
    json_t *confirmed_ms;   /* shuffle's id -> when the driver last had it */
    json_t *shuffle_stages; /* shuffle's id -> [its stage, its reducers] */
    json_t *failed_objects; /* "EXECUTOR/RDD/PARTITION" -> true; the partition -1 stands for all */
};

/* From such as "Disk Memory Deserialized 1x Replicated". */
struct live_level level_of_words(const char *words);

/* Each adds to `blocks`, an array of struct live_block whose strings lie in the arena. */
int list_partitions(struct live_app *app, int64_t rdd, struct arena *arena, struct builder *blocks);
int list_pieces(struct live_app *app, int64_t broadcast, struct arena *arena,
                struct builder *blocks);

/* Sets the listing's shuffles. */
int list_shuffles(struct live_app *app, int64_t shuffle, struct live_listing *listing);

/* Notes that the driver has just had the shuffle. */
void confirm_shuffle(struct live_app *app, int32_t shuffle);

/* For live_shuffle_stage(). Returns whether the shuffle is new to it. */
bool remember_stage(struct live_app *app, const struct live_shuffle *shuffle);

/* Joins a broadcast's pieces from the driver, as they are stored. */
int fetch_broadcast(struct live_app *app, int64_t broadcast, int32_t pieces,
                    struct builder *joined);

/* A key for those of the tables above that go by a number. */
struct number_key {
    char text[24];
};

static inline struct number_key key_of(int64_t number)
{
    struct number_key key;
    snprintf(key.text, sizeof key.text, "%" PRId64, number);
    return key;
}
