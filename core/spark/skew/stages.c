/* Finds a shuffle by the stage that reads it, which is the one that a user sees to be slow. */
#include "spark/skew/skew.h"

#include "base/choices.h"

#include <errno.h>
#include <inttypes.h>

bool stage_reads(const struct logged_shuffle *logged, long stage)
{
    for (size_t i = 0; logged && i < logged->reader_count; i++)
        if (logged->readers[i].stage == stage)
            return true;
    return false;
}

static bool reads_any(const struct history *history, long stage)
{
    for (size_t i = 0; i < history->shuffle_count; i++)
        if (stage_reads(&history->shuffles[i], stage))
            return true;
    return false;
}

static const struct logged_shuffle *written_by(const struct history *history, long stage)
{
    for (size_t i = 0; i < history->shuffle_count; i++)
        if (history->shuffles[i].stage == stage && history->shuffles[i].reader_count > 0)
            return &history->shuffles[i];
    return NULL;
}

int stage_explain_absence(const struct history *history, long stage)
{
    const struct logged_stage *asked = NULL;
    struct choices readers = {.count = 0};
    for (size_t i = 0; i < history->stage_count; i++) {
        asked = history->stages[i].id == stage ? &history->stages[i] : asked;
        if (history->stages[i].reads_shuffle && reads_any(history, history->stages[i].id))
            choices_add_number(&readers, history->stages[i].id);
    }
    const struct logged_shuffle *written = written_by(history, stage);
    if (asked && !asked->reads_shuffle && written)
        return error_explain(
            -ENOENT,
            "stage %ld reads no shuffle; it writes shuffle %d, which stage %" PRId64 " reads",
            stage, written->id, written->readers[0].stage);
    const char *reason = !asked                  ? "has not run"
                         : !asked->reads_shuffle ? "reads no shuffle"
                         : reads_any(history, stage)
                             ? "does not read that shuffle"
                             : "reads a shuffle that is not here, or that Spark has deleted";
    return error_explain(-ENOENT,
                         "stage %ld %s; of stages that read these shuffles, " CHOICES_FORMAT, stage,
                         reason, CHOICES_ARGUMENTS(&readers));
}
