#include "spark/verify/verify.h"

#include "base/cores.h"
#include "base/error.h"
#include "base/progress.h"
#include "base/text.h"
#include "spark/verify/checks.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/param.h>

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
        stored += describes_data(&set->files[i]) ? 0 : block_size(&set->files[i]);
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

/* What a set seems to lack after a failed transfer says nothing of its bytes. */
static void weigh_transfers(struct verdict *verdict, const struct block_set *set)
{
    int error = 0;
    const char *cause = block_set_failure(set, &error);
    if (cause)
        verdict_postpone(verdict);
    if (cause && error != -ENOENT)
        *verdict = (struct verdict){.why_unfetched = cause};
    for (size_t i = 0; i < set->count; i++)
        block_forget(&set->files[i]);
}

static struct verdict verifier_check(struct verifier *verifier, const struct block_set *set)
{
    struct verdict *verdict = &verifier->verdict;
    verifier->set = set;
    *verdict = (struct verdict){.problems = NULL};
    check_set(verifier, set);
    weigh_transfers(verdict, set);

    /* A second look costs too much for the many sound maps that can fail their checksums. */
    bool is_suspect =
        set->files->type == BFS_TYPE_SHUFFLE ? verdict->is_damaged : !!verdict->problems;
    if (is_suspect && recheck_activity(set) == ACTIVITY_WRITING)
        verdict_postpone(verdict);
    verdict->coverage.unchecked = unchecked_bytes(set, verdict->coverage);
    return *verdict;
}

/* What the threads share. Each takes the next set that nobody has taken. */
struct verify_job {
    struct verify_context context;
    struct verdict *verdicts; /* one for each set */
    atomic_size_t next;
};

static void check_sets(void *context, size_t thread)
{
    struct verify_job *job = context;
    const struct block_scan *scan = job->context.scan;
    struct verifier verifier = {.context = job->context, .decoder = decoder_new()};
    for (size_t i; (i = job->next++) < scan->count;) {
        if (thread == 0)
            progress_show("Verifying: %zu of %zu", i, scan->count);
        job->verdicts[i] = verifier.decoder ? verifier_check(&verifier, &scan->sets[i])
                                            : (struct verdict){.is_out_of_memory = true};
    }
    decoder_free(verifier.decoder);
    free(verifier.offsets.values);
    free(verifier.sums.values);
}

int verify_all(const struct block_scan *scan, bool trusts_checksums, struct verdict **verdicts)
{
    int error = block_scan_refuse_decoded(scan);
    if (error)
        return error;
    json_auto_t *names = json_object();
    json_auto_t *tallies = json_object();
    struct recheck recheck = {scan, PTHREAD_MUTEX_INITIALIZER, names};
    struct kin kin = {scan, PTHREAD_MUTEX_INITIALIZER, tallies, false};
    struct verify_job job = {
        .context = {scan, &recheck, &kin, trusts_checksums},
        .verdicts = calloc(scan->count + 1, sizeof *job.verdicts),
    };
    *verdicts = job.verdicts;
    if (!job.verdicts || !names || !tallies)
        return error_explain(-ENOMEM, "out of memory");
    json_object_seed(0);
    size_t cores = usable_cores();
    size_t transfers = block_list_transfers(&scan->list);
    run_on_threads(MAX(cores, transfers), check_sets, &job);
    progress_clear();
    return 0;
}
