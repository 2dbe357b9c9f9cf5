#include "spark/verify/verifier.h"

#include "base/text.h"
#include "spark/verify/checks.h"

#include <stdlib.h>

struct verifier *verifier_new(struct verify_context context)
{
    struct verifier *verifier = calloc(1, sizeof *verifier);
    if (!verifier || !(verifier->decoder = decoder_new())) {
        free(verifier);
        return NULL;
    }
    verifier->context = context;
    return verifier;
}

void verifier_free(struct verifier *verifier)
{
    if (!verifier)
        return;
    decoder_free(verifier->decoder);
    free(verifier->offsets.values);
    free(verifier->sums.values);
    free(verifier);
}

static bool describes_data(const struct found_block *file)
{
    return file->kind == BFS_KIND_SHUFFLE_INDEX || file->kind == BFS_KIND_SHUFFLE_CHECKSUM ||
           file->kind == BFS_KIND_MERGED_INDEX || file->kind == BFS_KIND_MERGED_META;
}

/*
 * All bytes that no check has counted. Subtracting ensures that the bytes of a check which gave up
 * early, for whatever reason, are counted too.
 */
static uint64_t unchecked_bytes(const struct block_set *set, struct coverage coverage)
{
    uint64_t stored = 0;
    for (size_t i = 0; i < set->count; i++)
        stored += describes_data(&set->files[i]) ? 0 : set->files[i].size;
    uint64_t checked = coverage.summed + coverage.decoded;
    return stored > checked ? stored - checked : 0;
}

static void check_set(struct verifier *verifier, const struct block_set *set)
{
    const struct found_block *first = set->files;
    bool is_merged = starts_with(first->name, "shuffleMerged_");
    const struct found_block *index =
        block_set_file(set, is_merged ? BFS_KIND_MERGED_INDEX : BFS_KIND_SHUFFLE_INDEX);
    const struct found_block *data =
        block_set_file(set, is_merged ? BFS_KIND_MERGED_DATA : BFS_KIND_SHUFFLE_DATA);
    if (index || data)
        check_output(verifier, index, data);
    else if (first->is_pending || first->type == BFS_TYPE_TEMP)
        verifier->verdict.is_in_progress = true;
    else if (!describes_data(first))
        check_stream(verifier);
}

struct verdict verifier_check(struct verifier *verifier, const struct block_set *set)
{
    struct verdict *verdict = &verifier->verdict;
    verifier->set = set;
    *verdict = (struct verdict){.problems = NULL};
    check_set(verifier, set);

    /* A second look costs too much for the many sound maps that can fail their checksums. */
    bool is_suspect =
        set->files->type == BFS_TYPE_SHUFFLE ? verdict->is_damaged : !!verdict->problems;
    if (is_suspect && recheck_activity(set) == ACTIVITY_WRITING)
        verdict_postpone(verdict);
    verdict->coverage.unchecked = unchecked_bytes(set, verdict->coverage);
    return *verdict;
}
