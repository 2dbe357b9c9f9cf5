/* Finds a shuffle by the stage that reads it, which is the one that a user sees to be slow. */
#include "spark/skew/skew.h"

#include "base/choices.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/param.h>

enum {
    STAGES_NAMED = 6
};

bool stage_reads(const struct logged_shuffle *logged, long stage)
{
    for (size_t i = 0; logged && i < logged->reader_count; i++)
        if (logged->readers[i].stage == stage)
            return true;
    return false;
}

bool stage_reads_any(const struct history *history, long stage)
{
    for (size_t i = 0; i < history->shuffle_count; i++)
        if (stage_reads(&history->shuffles[i], stage))
            return true;
    return false;
}

const struct logged_shuffle *stage_writes(const struct history *history, long stage)
{
    for (size_t i = 0; i < history->shuffle_count; i++)
        if (history->shuffles[i].stage == stage && history->shuffles[i].reader_count > 0)
            return &history->shuffles[i];
    return NULL;
}

/* Lists the stages that read these shuffles and lie nearest to `stage`. Returns how many there are.
 */
static size_t list_readers(const struct history *history, long stage, struct choices *nearest)
{
    size_t count = 0;
    size_t before = 0;
    for (size_t i = 0; i < history->stage_count; i++) {
        bool reads = stage_reads_any(history, history->stages[i].id);
        count += reads;
        before += reads && history->stages[i].id < stage;
    }
    size_t end = MIN(MAX(before + STAGES_NAMED / 2, STAGES_NAMED), count);
    for (size_t i = 0, rank = 0; rank < end; i++)
        if (stage_reads_any(history, history->stages[i].id) && ++rank + STAGES_NAMED > end)
            choices_add_number(nearest, history->stages[i].id);
    return count;
}

/* A job numbers its stages in a row, each after those that it needs. */
static const struct logged_stage *next_reader(const struct history *history, long stage)
{
    for (size_t i = 0; i < history->stage_count; i++)
        if (history->stages[i].id > stage && history->stages[i].reads_shuffle)
            return &history->stages[i];
    return NULL;
}

int stage_explain_absence(const struct history *history, long stage)
{
    const struct logged_stage *asked = NULL;
    for (size_t i = 0; i < history->stage_count; i++)
        asked = history->stages[i].id == stage ? &history->stages[i] : asked;
    const struct logged_stage *next = asked ? NULL : next_reader(history, stage);
    if (next)
        return error_explain(
            -ENOENT,
            "stage %ld was skipped, or still waits; Spark skips a stage whose shuffle is already "
            "written. Try stage %d, the next that read a shuffle",
            stage, next->id);
    const struct logged_shuffle *written = stage_writes(history, stage);
    if (asked && !asked->reads_shuffle && written)
        return error_explain(
            -ENOENT,
            "stage %ld reads no shuffle; it writes shuffle %d, which stage %" PRId64 " reads",
            stage, written->id, written->readers[0].stage);
    const char *reason = !asked                  ? "has not run"
                         : !asked->reads_shuffle ? "reads no shuffle"
                         : stage_reads_any(history, stage)
                             ? "does not read that shuffle"
                             : "reads a shuffle that is not here, or that Spark has deleted";
    struct choices readers = {.count = 0};
    size_t count = list_readers(history, stage, &readers);
    if (count > STAGES_NAMED)
        return error_explain(
            -ENOENT, "stage %ld %s; of %zu stages that read these shuffles, the nearest are %s",
            stage, reason, count, choices_text(&readers));
    return error_explain(-ENOENT,
                         "stage %ld %s; of stages that read these shuffles, " CHOICES_FORMAT, stage,
                         reason, CHOICES_ARGUMENTS(&readers));
}
