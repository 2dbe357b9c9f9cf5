/*
 * Each map gets a cheap digest: first of its index, and then of the rows of one segment, since a
 * map that reads a shuffle may write its rows in another order, which compresses to another size.
 * The pattern of equal digests names suspects, and their rows confirm them.
 */
#include "spark/skew/shuffle_stats.h"

#include "base/builder.h"
#include "base/error.h"
#include "base/log.h"
#include "spark/formats/index.h"
#include "spark/rows/series.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <xxhash.h>

enum {
    LEAST_BYTES = 128,    /* smaller maps, such as those of a count, are often equal by chance */
    MOST_ATTEMPTS = 4,    /* of a stage, by Spark's default */
    MOST_SUSPECTS = 8,    /* that are compared with their originals */
    MOST_SEGMENTS = 4096, /* these two bound the reading for the digests, and for one suspect */
    MOST_BYTES = 64 << 20,
    TELLING_SIZES = 8, /* so many uneven segments of LEAST_BYTES are not equal by chance */
};

/* A map with its digest. */
struct print {
    const struct map_index *index;
    uint64_t digest;
    uint32_t first_reducer;           /* that gets anything from it */
    const struct map_index *original; /* the map that it seems to repeat, or NULL */
};

struct inquiry {
    struct print *prints; /* in the order of their maps */
    size_t count;
    size_t without_data;
    bool is_whole_rerun;
    uint64_t first_segments_size;
    struct index_offsets offsets[2];
    struct block_rows rows;
};

bool reruns_are_possible(const struct map_index *indexes, size_t count)
{
    bool are_distinct = true;
    for (size_t i = 0; are_distinct && i < count; i++)
        are_distinct = indexes[i].file->dir->source->has_distinct_maps;
    return !are_distinct && indexes[0].stretch != indexes[count - 1].stretch;
}

static bool read_offsets(const struct map_index *index, struct index_offsets *offsets)
{
    const char *damage;
    return block_estimate_offsets(index->file, offsets, &damage) == SIZES_EXACT &&
           offsets->count > 1 && !index_fault(offsets);
}

static void add_print(struct inquiry *inquiry, const struct map_index *index, uint64_t least_bytes)
{
    struct index_offsets *offsets = inquiry->offsets;
    bool is_copy =
        inquiry->count > 0 && inquiry->prints[inquiry->count - 1].index->map == index->map;
    if (is_copy || index->size == 0 || !read_offsets(index, offsets) ||
        offsets->values[offsets->count - 1] < least_bytes)
        return;
    struct print *print = &inquiry->prints[inquiry->count++];
    *print = (struct print){
        index, .digest = XXH3_64bits(offsets->values, offsets->count * sizeof *offsets->values)};
    while (offsets->values[print->first_reducer + 1] == 0)
        print->first_reducer++;
    inquiry->without_data += !block_set_file(index->set, BFS_KIND_SHUFFLE_DATA);
    inquiry->first_segments_size += offsets->values[print->first_reducer + 1];
}

/* Returns false if there are no rows, or if that would take too long. */
static bool digest_rows(struct inquiry *inquiry)
{
    if (inquiry->without_data == inquiry->count || inquiry->count > MOST_SEGMENTS ||
        inquiry->first_segments_size > MOST_BYTES)
        return false;
    for (struct print *print = inquiry->prints; print < inquiry->prints + inquiry->count; print++) {
        struct glance glance =
            glance_at(&inquiry->rows, map_index_segment(print->index, print->first_reducer));
        print->digest = glance.is_readable ? glance.digest : print->digest;
    }
    return true;
}

static int compare_maps(const void *a, const void *b)
{
    return ORDER(((const struct print *)a)->index->map, ((const struct print *)b)->index->map);
}

static int compare_digests(const void *a, const void *b)
{
    int order = ORDER(((const struct print *)a)->digest, ((const struct print *)b)->digest);
    return order ? order : compare_maps(a, b);
}

/* Whether the maps after the last gap are the same as all those before it, and not all alike. */
static bool is_mirrored(const struct inquiry *inquiry)
{
    const struct print *prints = inquiry->prints;
    size_t half = inquiry->count / 2;
    if (half == 0 || inquiry->count % 2 != 0 ||
        prints[0].index->stretch != prints[half - 1].index->stretch ||
        prints[half].index->stretch != prints[inquiry->count - 1].index->stretch ||
        prints[0].index->stretch == prints[half].index->stretch)
        return false;
    uint64_t difference = 0;
    bool are_alike = true;
    for (size_t i = 0; i < half; i++) {
        difference += prints[i].digest - prints[half + i].digest;
        are_alike &= prints[i].digest == prints[0].digest;
    }
    return difference == 0 && !are_alike;
}

/*
 * Maps are equal by nature if two of them ran side by side, if they are more than a stage has
 * attempts, or if they are several and either all of the `total`, or followed by another map.
 */
static bool are_equal_by_nature(const struct print *equal, size_t count, size_t total,
                                int64_t last_map)
{
    for (size_t i = 1; i < count; i++)
        if (equal[i].index->stretch == equal[i - 1].index->stretch)
            return true;
    return count > MOST_ATTEMPTS ||
           (count > 2 && (count == total || equal[count - 1].index->map != last_map));
}

static void find_originals(struct inquiry *inquiry)
{
    struct print *prints = inquiry->prints;
    int64_t last_map = inquiry->count > 0 ? prints[inquiry->count - 1].index->map : 0;
    inquiry->is_whole_rerun = is_mirrored(inquiry);
    qsort(prints, inquiry->count, sizeof *prints, compare_digests);
    for (size_t first = 0, end = 0; first < inquiry->count; first = end) {
        while (end < inquiry->count && prints[end].digest == prints[first].digest)
            end++;
        bool is_sign = inquiry->is_whole_rerun ||
                       !are_equal_by_nature(prints + first, end - first, inquiry->count, last_map);
        for (size_t i = first; i < end; i++) {
            bool is_later = prints[i].index->stretch != prints[first].index->stretch;
            prints[i].original = is_sign && is_later ? prints[first].index : NULL;
        }
    }
    qsort(prints, inquiry->count, sizeof *prints, compare_maps);
}

/*
 * Where a data file is not there, equal sizes have to do. A few are often equal by chance, so they
 * need another sign: that all maps repeat, or that just this file is lost, which makes a fetch
 * fail.
 */
static bool have_same_rows(struct inquiry *inquiry, const struct map_index *a,
                           const struct map_index *b)
{
    struct index_offsets *offsets = inquiry->offsets;
    if (!read_offsets(a, &offsets[0]) || !read_offsets(b, &offsets[1]) ||
        offsets[0].count != offsets[1].count)
        return false;
    bool has_read_all = true;
    size_t telling = 0;
    uint64_t last_size = 0;
    for (uint32_t reducer = 0, read = 0; reducer + 1 < offsets->count && read < MOST_SEGMENTS &&
                                         offsets->values[reducer] < MOST_BYTES;
         reducer++) {
        uint64_t size = offsets[0].values[reducer + 1] - offsets[0].values[reducer];
        uint64_t other_size = offsets[1].values[reducer + 1] - offsets[1].values[reducer];
        if (size == 0 && other_size == 0)
            continue;
        struct glance first = glance_at(&inquiry->rows, map_index_segment(a, reducer));
        struct glance second = glance_at(&inquiry->rows, map_index_segment(b, reducer));
        bool has_read = first.is_readable && second.is_readable;
        if (has_read ? first.digest != second.digest : size != other_size)
            return false;
        has_read_all &= has_read;
        telling += size >= LEAST_BYTES && size != last_size;
        last_size = size;
        read++;
    }
    return has_read_all || telling >= TELLING_SIZES || inquiry->is_whole_rerun ||
           (inquiry->without_data == 1 && !block_set_file(a->set, BFS_KIND_SHUFFLE_DATA));
}

/* Spark computes maps again after it has started all others, so those are among the last. */
static const struct print *find_rerun(struct inquiry *inquiry)
{
    find_originals(inquiry);
    for (size_t seen = 1, suspects = 0, compared = 0;
         seen <= inquiry->count && compared < MOST_SUSPECTS; seen++) {
        const struct print *print = &inquiry->prints[inquiry->count - seen];
        if (!print->original || 2 * ++suspects < seen)
            continue;
        if (have_same_rows(inquiry, print->original, print->index))
            return print;
        compared++;
    }
    return NULL;
}

static int rule_out(struct inquiry *inquiry, const struct map_index *indexes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        add_print(inquiry, &indexes[i], LEAST_BYTES);
    const struct print *rerun = find_rerun(inquiry);
    if (!rerun && digest_rows(inquiry))
        rerun = find_rerun(inquiry);
    if (!rerun)
        return 0;
    return error_explain(-ENOTUNIQ,
                         "shuffle %d: map %" PRId64 " seems to be map %" PRId64
                         " computed again, and both are counted; only an event log that has "
                         "their tasks can tell (--events)",
                         indexes->shuffle, rerun->index->map, rerun->original->map);
}

static void mention_twins(struct inquiry *inquiry, const struct map_index *indexes, size_t count)
{
    struct print *prints = inquiry->prints;
    inquiry->count = inquiry->without_data = inquiry->first_segments_size = 0;
    for (size_t i = 0; i < count; i++)
        if (block_set_file(indexes[i].set, BFS_KIND_SHUFFLE_DATA))
            add_print(inquiry, &indexes[i], 1);
    inquiry->is_whole_rerun = false;
    digest_rows(inquiry);
    qsort(prints, inquiry->count, sizeof *prints, compare_digests);
    for (size_t i = 1, compared = 0; i < inquiry->count && compared < MOST_SUSPECTS; i++) {
        const struct map_index *a = prints[i - 1].index;
        const struct map_index *b = prints[i].index;
        if (prints[i].digest != prints[i - 1].digest || a->stretch == b->stretch)
            continue;
        if (have_same_rows(inquiry, a, b)) {
            log_line(BFS_LOG_INFO,
                     "maps %" PRId64 " and %" PRId64 " have the same rows, as healthy maps can; "
                     "--events would tell whether one map ran twice",
                     a->map, b->map);
            return;
        }
        compared++;
    }
}

int reruns_rule_out(const struct map_index *indexes, size_t count, bool notes_twins)
{
    if (!reruns_are_possible(indexes, count))
        return 0;
    struct inquiry inquiry = {.prints = calloc(count, sizeof *inquiry.prints)};
    if (!inquiry.prints)
        return error_explain(-ENOMEM, "out of memory");
    int error = rule_out(&inquiry, indexes, count);
    if (!error && notes_twins)
        mention_twins(&inquiry, indexes, count);
    block_rows_free(&inquiry.rows);
    free(inquiry.offsets[0].values);
    free(inquiry.offsets[1].values);
    free(inquiry.prints);
    return error;
}
