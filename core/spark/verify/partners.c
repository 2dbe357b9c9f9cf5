#include "spark/verify/checks.h"

enum {
    MAPS_TO_TRY = 15,
    COMMIT_SECONDS = 5 /* Spark writes an index as soon as it has closed the data file */
};

struct pair {
    const struct found_block *index;
    const struct found_block *data;
};

static struct pair pair_of(const struct block_set *set)
{
    return (struct pair){block_set_file(set, BFS_KIND_SHUFFLE_INDEX),
                         block_set_file(set, BFS_KIND_SHUFFLE_DATA)};
}

static bool is_split_alike(struct pair a, struct pair b)
{
    return (is_in_same_dir(a.index, b.index) && is_in_same_dir(a.data, b.data)) ||
           (is_in_same_dir(a.index, b.data) && is_in_same_dir(a.data, b.index));
}

/* Two runs of one job give most maps the same size, so the times must fit too. */
static bool fits(struct pair pair)
{
    double apart = difftime(pair.index->modified.tv_sec, pair.data->modified.tv_sec);
    return -COMMIT_SECONDS <= apart && apart <= COMMIT_SECONDS &&
           block_stated_size(pair.index) == block_size(pair.data);
}

bool partners_share_executor(const struct block_scan *scan, const struct block_set *set)
{
    struct pair pair = pair_of(set);
    if (!pair.index || !pair.data || block_set_duplicate(set))
        return false;
    if (is_in_same_dir(pair.index, pair.data))
        return true;
    unsigned tried = 0;
    unsigned fitting = 0;
    for (size_t i = 0; i < scan->count && tried < MAPS_TO_TRY; i++) {
        struct pair other = pair_of(&scan->sets[i]);
        if (&scan->sets[i] != set && is_split_alike(pair, other)) {
            tried++;
            fitting += fits(other);
        }
    }
    return 2 * fitting > tried;
}

enum data_state {
    DATA_OPAQUE,
    DATA_DECODES,
    DATA_BROKEN
};

/* A data file is its segments' streams set end to end, so it decodes without any index. */
static enum data_state decode_alone(const struct segments *data)
{
    enum codec codec;
    struct damage damage = {.problem = NULL};
    if (codec_detect(data->data, &codec) < 0 || codec == CODEC_NONE)
        return DATA_OPAQUE;
    if (segments_decode(data, (struct byte_range){0, bfs_buffer_size(data->data)}, codec,
                        &damage) == 0)
        return DATA_DECODES;
    bool is_broken = damage.problem && !problem_is_a_limit(damage.problem) &&
                     codec_is_unmistakable(data->data, codec);
    return is_broken ? DATA_BROKEN : DATA_OPAQUE;
}

bool partners_are_proven(const struct block_scan *scan, const struct block_set *set,
                         const struct segments *data, struct pair_evidence evidence)
{
    struct pair pair = pair_of(set);
    if (block_set_duplicate(set))
        return false;
    if (is_in_same_dir(pair.index, pair.data))
        return true;
    enum data_state state = decode_alone(data);
    if (state == DATA_DECODES && (!evidence.has_stated_size || evidence.has_broken_part))
        return false; /* just what a sound file of another run would show */
    return (state == DATA_BROKEN && (evidence.has_stated_size || pair.index->dir->app)) ||
           (evidence.has_stated_size && evidence.has_matching_sum) ||
           partners_share_executor(scan, set);
}
