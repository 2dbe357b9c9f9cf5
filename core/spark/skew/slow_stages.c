#include "spark/skew/slow_stages.h"

#include "spark/skew/rules.h"
#include "spark/skew/skew.h"

#include <stdlib.h>
#include <utlist.h>

/* A JVM that warms up makes smaller differences than these. */
static const double UNEVEN_SECONDS = 1;
static const double UNEVEN_FACTOR = 2;

static int compare_ids(const void *a, const void *b)
{
    return ORDER(((const struct logged_stage *)a)->id, ((const struct logged_stage *)b)->id);
}

static const struct logged_stage *find_stage(const struct history *history, int64_t id)
{
    struct logged_stage sought = {.id = (int32_t)id};
    if (history->stage_count == 0 || id != sought.id)
        return NULL;
    return bsearch(&sought, history->stages, history->stage_count, sizeof sought, compare_ids);
}

/* ---- Stages that are shown ---- */

void slow_stages_note_told(struct history *history, const struct logged_shuffle *logged,
                           const struct diagnosis *diagnosis)
{
    if (!logged || diagnosis->cause != CAUSE_JOIN_MULTIPLIES)
        return;
    for (size_t i = 0; i < history->join_count; i++) {
        struct logged_join *join = &history->joins[i];
        join->is_told |= join->accumulator == logged->ties.output_rows ||
                         (logged->ties.output_rows < 0 && stage_reads(logged, join->stage));
    }
}

static bool is_other_batch(const struct stage_finding *a, const struct stage_finding *b)
{
    size_t length = stream_name_length(&(struct logged_shuffle){.query = a->stage->query});
    return length > 0 && b->join && b->stage->query && a->stage != b->stage &&
           strncmp(a->stage->query, b->stage->query, length) == 0 &&
           strcmp(a->join->keys, b->join->keys) == 0;
}

/* The costliest of a stream's batches speaks for all. Returns whether there was another. */
static bool fold_batch(struct stage_finding *list, struct stage_finding finding)
{
    while (list && !is_other_batch(&finding, list))
        list = list->next;
    if (!list)
        return false;
    finding.repeats = ++list->repeats;
    finding.next = list->next;
    if (finding.lost_seconds > list->lost_seconds)
        *list = finding;
    return true;
}

static bool add(struct history *history, const struct logged_stage *stage,
                const struct logged_join *join, struct stage_finding **list)
{
    struct stage_finding finding = {history, stage, join, stage_writes(history, stage->id),
                                    .lost_seconds = join ? stage->times.slowest_seconds : 0};
    if (join && fold_batch(*list, finding))
        return true;
    struct stage_finding *kept = arena_array(&history->arena, 1, sizeof *kept);
    if (!kept)
        return false;
    *kept = finding;
    LL_PREPEND(*list, kept);
    return true;
}

static int compare_costs(const struct stage_finding *a, const struct stage_finding *b)
{
    int order = ORDER(b->lost_seconds, a->lost_seconds);
    return order ? order : ORDER(a->stage->id, b->stage->id);
}

bool slow_stages_find(struct history *history, long stage, struct stage_finding **list)
{
    const struct stage_finding *before = *list;
    bool has_memory = true;
    for (size_t i = 0; i < history->join_count; i++) {
        const struct logged_join *join = &history->joins[i];
        const struct logged_stage *own = find_stage(history, join->stage);
        if (own && !join->is_told && (stage < 0 || stage == own->id) &&
            join_multiplies_all((double)join->input_rows, (double)join->output_rows))
            has_memory &= add(history, own, join, list);
    }
    const struct logged_stage *asked = find_stage(history, stage);
    if (asked && *list == before && !stage_reads_any(history, stage))
        has_memory &= add(history, asked, NULL, list);
    LL_SORT(*list, compare_costs);
    return has_memory;
}

/* ---- Shuffles that were not seen ---- */

static double excess_of(const struct logged_reader *reader)
{
    return reader->slowest_seconds - reader->median_seconds;
}

/* The median of two tasks is their mean, so there the faster one is the measure. */
static bool stands_out(const struct logged_reader *reader)
{
    double usual = reader->median_seconds - (reader->tasks == 2 ? excess_of(reader) : 0);
    return reader->median_seconds > 0 && reader->slowest_seconds >= usual + UNEVEN_SECONDS &&
           reader->slowest_seconds >= usual * UNEVEN_FACTOR;
}

static void add_suspect(struct unseen *unseen, struct logged_reader reader)
{
    for (size_t i = 0; i < unseen->suspect_count; i++) {
        struct logged_reader other = unseen->suspects[i];
        if (excess_of(&reader) > excess_of(&other)) {
            unseen->suspects[i] = reader;
            reader = other;
        }
    }
    if (unseen->suspect_count < MOST_SUSPECTS)
        unseen->suspects[unseen->suspect_count++] = reader;
}

enum {
    WROTE_SEEN = 1,
    READ_SEEN = 2
};

static void mark(const struct history *history, int64_t id, uint8_t *marks, uint8_t flag)
{
    const struct logged_stage *stage = find_stage(history, id);
    if (stage)
        marks[stage - history->stages] |= flag;
}

static void mark_stages(const struct history *history, const struct logged_shuffle *shuffle,
                        uint8_t *marks)
{
    mark(history, shuffle->stage, marks, WROTE_SEEN);
    for (size_t i = 0; shuffle->knows_all_maps && i < shuffle->map_count; i++)
        mark(history, shuffle->maps[i].task.stage, marks, WROTE_SEEN);
    bool lacks_partner = shuffle->ties.partner >= 0 && shuffle->consumer.join.partner < 0;
    for (size_t i = 0; !lacks_partner && i < shuffle->reader_count; i++)
        mark(history, shuffle->readers[i].stage, marks, READ_SEEN);
}

bool unseen_add(struct unseen *unseen, const struct history *history)
{
    uint8_t *marks = calloc(history->stage_count + 1, sizeof *marks);
    if (!marks)
        return false;
    size_t nameless = 0; /* each of these may be what one of the other stages wrote */
    for (size_t i = 0; i < history->shuffle_count; i++) {
        mark_stages(history, &history->shuffles[i], marks);
        nameless += history->shuffles[i].stage < 0;
    }
    size_t writers = 0;
    for (size_t i = 0; i < history->stage_count; i++) {
        const struct logged_stage *stage = &history->stages[i];
        writers += stage->wrote_shuffle && !stage->times.is_running && !(marks[i] & WROTE_SEEN);
    }
    for (size_t i = 0; writers > nameless && i < history->stage_count; i++) {
        const struct logged_stage *stage = &history->stages[i];
        if (stage->reads_shuffle && !(marks[i] & READ_SEEN) && stands_out(&stage->times))
            add_suspect(unseen, stage->times);
    }
    unseen->shuffles += writers > nameless ? writers - nameless : 0;
    free(marks);
    return true;
}
