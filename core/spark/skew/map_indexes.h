/*
 * Sorts the index files that a scan found into shuffles. Every application numbers its shuffles
 * from zero, so a shuffle is known by its application and its number together.
 */
#ifndef BLOCKFS_SPARK_SKEW_MAP_INDEXES_H
#define BLOCKFS_SPARK_SKEW_MAP_INDEXES_H

#include "spark/scan/block_scan.h"

#define ANY_SHUFFLE (-1)

/* The strings are borrowed from the list of blocks. */
struct map_index {
    const char *path;
    const char *group; /* the application, or else the path of the manager's directory */
    bool has_app;
    int32_t shuffle;
    int64_t map;
    uint64_t size;
    struct timespec modified;
    const struct block_set *set; /* with the map's data file, if the scan took those */
    bool is_left_out;            /* it is damaged or gone, as shuffle_stats_measure() found */
};

/* In the order of shuffle and then map. Among the indexes of one map, the newest is first. */
struct map_indexes {
    struct map_index *all; /* the caller frees it */
    size_t count;
};

/*
 * Takes the indexes of `shuffle`, or of ANY_SHUFFLE, from a scan. A manager
 * whose application is not known counts as an application by itself, unless `is_one_app` puts all
 * such managers together. Fails with -ENOMEM.
 */
int map_indexes_gather(const struct block_scan *scan, long shuffle, bool is_one_app,
                       struct map_indexes *indexes);

/* How many indexes, from the one at `first` on, belong to the same shuffle as that one. */
size_t map_indexes_in_shuffle(const struct map_indexes *indexes, size_t first);

/* The same for its application. */
size_t map_indexes_in_app(const struct map_indexes *indexes, size_t first);

#endif
