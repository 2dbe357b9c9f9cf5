/* The files that no retained checkpoint needs. The engine judges, and this only reports. */
#include "base/error.h"
#include "base/json_tree.h"
#include "state/interface/engine.h"
#include "state/queries/answers.h"

#include <errno.h>

enum {
    MAX_ATTEMPTS = 3
};

/* A store that failed may have hidden a checkpoint, whatever the engine made of that. */
static int judge_once(const struct state_place *job, struct job_files *inventory, struct error *why)
{
    struct error_catch catcher = {.visit = NULL};
    error_catch(&catcher);
    int error = job_files_list(job->path, inventory);
    if (!error)
        error = job->engine->judge_files(inventory);
    error_release(&catcher);
    *why = catcher.first;
    return io_failure(NULL) ? io_failure(why) : error;
}

/* A file that is missing may have just been removed by the job, along with its checkpoint. */
static int judge(const struct state_place *job, struct job_files *inventory)
{
    struct error why;
    int error = judge_once(job, inventory, &why);
    for (int attempt = 1; (error == -ENOENT || error == -ESTALE) && attempt < MAX_ATTEMPTS;
         attempt++) {
        job_files_free(inventory);
        io_forget(job->path);
        error = judge_once(job, inventory, &why);
    }
    return error ? error_explain(error, "no file is listed: %s", why.cause) : 0;
}

static void add_file(const struct query *query, const struct job_file *file,
                     struct unneeded_totals *totals)
{
    if (file->verdict == FILE_NEEDED)
        return;
    struct file_total *total = file->verdict == FILE_UNNEEDED ? &totals->unneeded : &totals->unsure;
    total->files++;
    total->bytes += file->size;
    if (file->verdict == FILE_UNNEEDED)
        query->add_row(json_pack("{so sI ss}", "path", json_text(file->path), "bytes",
                                 (json_int_t)file->size, "reason", file->reason));
}

int state_unneeded(const struct query *query, struct unneeded_totals *totals)
{
    const struct query_side *side = &query->sides[0];
    struct job_files inventory;
    if (side->place.kind != PLACE_JOB)
        return error_explain(-EINVAL,
                             "--unneeded needs the folder of all a job's checkpoints, and "
                             "%s is not one",
                             side->path);
    int error = judge(&side->place, &inventory);
    for (size_t i = 0; i < inventory.count && !error; i++)
        add_file(query, &inventory.files[i], totals);
    totals->doubt = inventory.doubt;
    job_files_free(&inventory);
    return error;
}
