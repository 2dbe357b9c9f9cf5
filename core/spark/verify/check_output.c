/* Checks a map's output or a merged file: its index, its checksums, and each of its parts. */
#include "block/buffer_kinds.h"
#include "spark/verify/checks.h"

#include <inttypes.h>
#include <string.h>

static const char causes_of_mismatch[] =
    "A segment fails Spark's checksum if it is damaged, but also after spills were merged with "
    "spark.io.encryption.enabled=true or spark.shuffle.unsafe.fastMergeEnabled=false. If neither "
    "was set, add --trust-checksums.";
static const char causes_of_no_partner[] =
    "A missing file may be lost, or may lie in a local directory that was not given. In a copy of "
    "a mount, keep= may have dropped it for lack of room.";
static const char causes_of_rivals[] = "Several applications or attempts have files of one name "
                                       "and size. Give the directories of one at a time.";
static const char causes_of_misfit[] =
    "An index and a data file in different folders may be damaged, or may be of two applications "
    "or attempts, with their partners in directories that were not given.";
static const char causes_of_bad_sums[] =
    "A checksum file that does not fit may be damaged, or may be another application's. Spark "
    "reads the map without it.";

struct output {
    const struct found_block *index;
    const struct found_block *data;
    bool is_merged;
    struct bfs_buffer *bytes;
    bool has_sums;
    enum checksum_algorithm algorithm;
    struct segments segments;
    struct codec_guess guess;
    bool has_guessed;
    struct pair_evidence evidence;
    bool has_proof; /* of damage, apart from what the checksum file says */
};

static void name_part(const struct output *output, size_t part, char name[BFS_NAME_MAX + 1])
{
    struct bfs_block_id id;
    bfs_block_id_of_file(output->index->name, &id);
    id.kind = output->is_merged ? BFS_KIND_SHUFFLE_CHUNK : BFS_KIND_SHUFFLE;
    *(output->is_merged ? &id.shuffle.chunk : &id.shuffle.reducer) = (int32_t)part;
    bfs_block_id_print(&id, name, BFS_NAME_MAX + 1);
}

/* Succeeds without reading the part if the file is not compressed. */
static int decode_part(struct output *output, struct byte_range range, struct damage *damage)
{
    int error = output->has_guessed ? 0 : segments_find_codec(&output->segments, &output->guess);
    output->has_guessed = error == 0;
    if (error < 0 || output->guess.codec == CODEC_NONE)
        return error;
    return segments_decode(&output->segments, range, output->guess.codec, damage);
}

static void found_in_part(struct verifier *verifier, const struct output *output, size_t part,
                          const char *causes, const struct damage *damage)
{
    char name[BFS_NAME_MAX + 1];
    name_part(output, part, name);
    const struct found_block *file = output->data ? output->data : output->index;
    verdict_add(&verifier->verdict, (struct finding_site){name, file->path, causes},
                "%s, at offset %" PRIu64 " of the file", damage->problem,
                verifier->offsets.values[part] + damage->offset);
}

static int find_zeros(struct verifier *verifier, const struct output *output,
                      struct byte_range range, enum stream_state state, struct zero_finding *zeros)
{
    struct bfs_buffer *part;
    int error = buffer_borrow_part(output->bytes, range.offset, range.size, &part);
    if (error < 0)
        return error;
    error = zeros_find(verifier,
                       (struct zero_search){output->data, part, output->guess.codec, state}, zeros);
    bfs_buffer_free(part);
    return error;
}

/* What a part's own bytes show. */
struct inspection {
    struct damage decoding;
    bool is_broken; /* it does not decode, though its codec is certain */
    struct zero_finding zeros;
};

static int inspect(struct verifier *verifier, struct output *output, struct byte_range range,
                   struct inspection *found)
{
    *found = (struct inspection){.is_broken = false};
    int error = decode_part(output, range, &found->decoding);
    const char *problem = found->decoding.problem;
    if (error < 0 && !problem)
        return error;
    found->is_broken = problem && output->guess.is_certain && !problem_is_a_limit(problem);
    output->evidence.has_broken_part |= found->is_broken;
    if (range.size == 0 || (problem && !found->is_broken))
        return 0;
    return find_zeros(verifier, output, range, problem ? STREAM_FAILS : STREAM_DECODES,
                      &found->zeros);
}

static int check_by_decoding(struct verifier *verifier, struct output *output, size_t part,
                             struct byte_range range)
{
    struct inspection found;
    int error = inspect(verifier, output, range, &found);
    if (error < 0)
        return error;
    if (output->guess.codec != CODEC_NONE)
        verdict_count_decoded(&verifier->verdict, output->guess.codec, range.size);
    if (found.zeros.damage.problem)
        found_in_part(verifier, output, part, found.zeros.causes, &found.zeros.damage);
    else if (found.decoding.problem)
        found_in_part(verifier, output, part,
                      unless_a_limit(found.decoding.problem, causes_of_no_decoding),
                      &found.decoding);
    output->has_proof |= verifier->verdict.is_damaged;
    return 0;
}

/*
 * Spark takes its checksums as it writes the spills. If the merge then encrypts or compresses the
 * bytes again, they no longer match, though they are sound. A checksum of zero is itself suspect.
 */
static int check_by_sum(struct verifier *verifier, struct output *output, size_t part,
                        struct byte_range range)
{
    uint64_t sum;
    uint64_t stated = verifier->sums.values[part];
    int error = checksum_of(output->algorithm, &verifier->window, range, &sum);
    if (error < 0)
        return error;
    verifier->verdict.coverage.summed += range.size;
    output->evidence.has_matching_sum |= sum == stated && range.size > 0;
    if (sum == stated)
        return 0;
    struct inspection found;
    error = inspect(verifier, output, range, &found);
    const char *causes = verifier->context.trusts_checksums ? SURELY_DAMAGE : causes_of_mismatch;
    bool is_proven = found.is_broken || found.zeros.damage.problem;
    if (is_proven || stated == 0)
        causes = is_proven ? SURELY_DAMAGE : causes_of_bad_sums;
    output->has_proof |= is_proven;
    found_in_part(verifier, output, part, causes,
                  &(struct damage){.problem = "it fails Spark's checksum"});
    return error;
}

static void check_parts(struct verifier *verifier, struct output *output)
{
    struct byte_range range;
    int error = 0;
    output->segments = (struct segments){output->bytes, &verifier->offsets, verifier->decoder};
    checksum_window_start(&verifier->window, output->bytes);
    for (size_t part = 0; error == 0 && segments_range(&output->segments, part, &range); part++)
        error = output->has_sums ? check_by_sum(verifier, output, part, range)
                                 : check_by_decoding(verifier, output, part, range);
    if (error < 0)
        verdict_add_unreadable(&verifier->verdict, output->data ? output->data : output->index,
                               error);
}

/* Reads an index or a checksum file. Returns false, and notes why, if it cannot be used. */
static bool read_numbers(struct verifier *verifier, const struct found_block *file,
                         struct index_offsets *numbers)
{
    const char *problem;
    int error = block_read_offsets(file, numbers, &problem);
    bool is_index = numbers == &verifier->offsets;
    if (error == 0 && is_index)
        problem = index_fault(numbers);
    if (problem)
        verdict_add(
            &verifier->verdict,
            in_file(file, unless_a_limit(problem, is_index ? SURELY_DAMAGE : causes_of_bad_sums)),
            "%s", problem);
    else if (error < 0)
        verdict_add_unreadable(&verifier->verdict, file, error);
    return error == 0 && !problem;
}

static void read_sums(struct verifier *verifier, struct output *output)
{
    const struct found_block *file = block_set_file(verifier->set, BFS_KIND_SHUFFLE_CHECKSUM);
    if (!file || !checksum_named(strrchr(file->name, '.') + 1, &output->algorithm) ||
        !read_numbers(verifier, file, &verifier->sums))
        return;
    output->has_sums = verifier->sums.count + 1 == verifier->offsets.count;
    if (!output->has_sums)
        verdict_add(&verifier->verdict, in_file(file, causes_of_bad_sums),
                    "it has %zu checksums, and the index %zu segments", verifier->sums.count,
                    verifier->offsets.count - 1);
}

/* keep= may have missed a kept file's partner, and it drops data files before their indexes. */
static void lacks_partner(struct verifier *verifier, const struct found_block *file,
                          const char *partner)
{
    if (block_is_kept(file) || recheck_is_changing(verifier->context.recheck, verifier->set))
        verifier->verdict.is_in_progress = true;
    else if (file->has_rivals)
        verdict_add(&verifier->verdict, in_file(file, causes_of_rivals),
                    "its %s file cannot be told from another run's", partner);
    else
        verdict_add(&verifier->verdict, in_file(file, causes_of_no_partner),
                    "its %s file is missing", partner);
}

static bool are_partners(const struct verifier *verifier, const struct output *output)
{
    return output->is_merged || !output->data ||
           partners_are_proven(
               verifier->context.scan, verifier->set,
               &(struct segments){.data = output->bytes, .decoder = verifier->decoder},
               output->evidence);
}

/* A second attempt renames its index into place, and only then its data. */
static bool has_pending_data(const struct block_set *set, uint64_t size)
{
    for (const struct found_block *file = set->files; file < set->files + set->count; file++)
        if (file->is_pending && file->kind == BFS_KIND_SHUFFLE_DATA && file->size == size)
            return true;
    return false;
}

/*
 * Returns whether the index is this data file's. A merged file runs ahead of its index until the
 * merge is final.
 */
static bool compare_sizes(struct verifier *verifier, struct output *output, uint64_t expected)
{
    uint64_t size = bfs_buffer_size(output->bytes);
    output->evidence.has_stated_size = size == expected;
    if (size == expected || (size > expected && output->is_merged))
        return true;
    if (has_pending_data(verifier->set, expected)) {
        verdict_postpone(&verifier->verdict);
        return false;
    }
    output->has_proof = are_partners(verifier, output);
    verdict_add(&verifier->verdict,
                in_file(output->data, output->has_proof ? SURELY_DAMAGE : causes_of_misfit),
                "it has %" PRIu64 " bytes, and its index says %" PRIu64, size, expected);
    return output->has_proof;
}

/* Files that contradict each other are damaged only if they belong together. */
static void weigh_damage(struct verifier *verifier, const struct output *output)
{
    const struct found_block *sums = block_set_file(verifier->set, BFS_KIND_SHUFFLE_CHECKSUM);
    bool has_own_sums = output->evidence.has_matching_sum || is_in_same_dir(sums, output->data) ||
                        is_in_same_dir(sums, output->index);
    if (!are_partners(verifier, output))
        verdict_doubt(&verifier->verdict, causes_of_misfit);
    else if (!has_own_sums && !output->has_proof)
        verdict_doubt(&verifier->verdict, causes_of_bad_sums);
    else if (!has_own_sums)
        verifier->verdict.doubtful_sums = sums;
}

/* An index that contradicts itself says nothing of which other files are its own. */
static void weigh_faulty_index(struct verifier *verifier, const struct output *output)
{
    const struct found_block *sums = block_set_file(verifier->set, BFS_KIND_SHUFFLE_CHECKSUM);
    bool has_own_data = partners_share_executor(verifier->context.scan, verifier->set);
    if (!has_own_data)
        verifier->verdict.doubtful_data = output->data;
    if (!is_in_same_dir(sums, output->index) &&
        !(has_own_data && is_in_same_dir(sums, output->data)))
        verifier->verdict.doubtful_sums = sums;
}

static void check_indexed(struct verifier *verifier, struct output *output)
{
    uint64_t expected = verifier->offsets.values[verifier->offsets.count - 1];
    if (!output->data && expected > 0) {
        lacks_partner(verifier, output->index, "data");
        return;
    }
    int error = output->data ? block_open(output->data, &output->bytes)
                             : bfs_buffer_borrow("", 0, &output->bytes);
    if (error < 0) {
        verdict_add_unreadable(&verifier->verdict, output->data ? output->data : output->index,
                               error);
        return;
    }
    if (!output->data || compare_sizes(verifier, output, expected)) {
        read_sums(verifier, output);
        check_parts(verifier, output);
    }
    if (verifier->verdict.is_damaged)
        weigh_damage(verifier, output);
    bfs_buffer_free(output->bytes);
}

void check_output(struct verifier *verifier, const struct found_block *index,
                  const struct found_block *data)
{
    struct output output = {
        .index = index, .data = data, .is_merged = index && index->kind == BFS_KIND_MERGED_INDEX};
    if (!index)
        lacks_partner(verifier, data, "index");
    else if (read_numbers(verifier, index, &verifier->offsets))
        check_indexed(verifier, &output);
    else if (verifier->verdict.is_damaged)
        weigh_faulty_index(verifier, &output);
}
