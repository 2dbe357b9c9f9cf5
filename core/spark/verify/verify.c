#include "spark/verify/verify.h"

#include "base/cores.h"
#include "base/error.h"
#include "base/progress.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>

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
    struct verifier *verifier = verifier_new(job->context);
    for (size_t i; (i = job->next++) < scan->count;) {
        if (thread == 0)
            progress_show("Verifying: %zu of %zu", i, scan->count);
        job->verdicts[i] = verifier ? verifier_check(verifier, &scan->sets[i])
                                    : (struct verdict){.is_out_of_memory = true};
    }
    verifier_free(verifier);
}

static void check_on_all_cores(struct verify_job *job)
{
    json_object_seed(0);
    run_on_cores(SIZE_MAX, check_sets, job);
    progress_clear();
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
    bool has_memory = job.verdicts && names && tallies;
    if (has_memory)
        check_on_all_cores(&job);
    return has_memory ? 0 : error_explain(-ENOMEM, "out of memory");
}
