/*
 * Sorts the index files that a scan found into shuffles. Every application numbers its shuffles
 * from zero, so a shuffle is known by its application and its number together.
 */
#pragma once

#include "spark/rows/block_rows.h"

/* The strings are borrowed from the list of blocks. */
struct map_index {
    const char *group; /* the application, or else the path of the manager's directory */
    bool has_app;
    int32_t shuffle;
    int64_t map;
    uint64_t size; /* zero if `file` is another file of a map that has no index */
    const struct found_block *file;
    const struct block_set *set; /* with the map's data file, if that is there */
    bool is_left_out;            /* it is damaged or gone, as shuffle_stats_measure() found */
    enum precision precision;    /* of its sizes, as that found too */
    size_t stretch; /* two maps have the same if each id between theirs is that of some map */
};

/* In the order of shuffle and then map. Among the indexes of one map, the newest is first. */
struct map_indexes {
    struct map_index *all; /* the caller frees it */
    size_t count;
};

enum {
    /* A manager whose application is not known counts as one by itself, unless this is set. */
    GATHER_AS_ONE_APP = 1,
    GATHER_WITHOUT_INDEX = 2, /* also takes data files and segments that have no index */
};

/* Takes the indexes of all shuffles from a scan. Fails with -ENOMEM. */
int map_indexes_gather(const struct block_scan *scan, unsigned flags, struct map_indexes *indexes);

/* What one reducer fetches from the map. */
struct row_block map_index_segment(const struct map_index *index, uint32_t reducer);

/* How many indexes, from the one at `first` on, belong to the same shuffle as that one. */
size_t map_indexes_in_shuffle(const struct map_indexes *indexes, size_t first);

/* The same for its application. */
size_t map_indexes_in_app(const struct map_indexes *indexes, size_t first);
