/* The words for stages of which no shuffle tells, and for shuffles that were not seen. */
#include "tools/cli/skew_explanation.h"
#include "tools/cli/skew_words.h"

#include <inttypes.h>

enum {
    KEYS_BYTES = 200
};

static void write_query(struct explanation *explanation, const struct stage_finding *finding,
                        bool is_brief)
{
    const struct logged_shuffle logged = {.query = finding->stage->query};
    const struct causes causes = {finding->history, &logged, .is_brief = is_brief};
    explanation_write_query(explanation, &causes);
}

static void write_join(struct explanation *explanation, const struct logged_join *join)
{
    struct builder *out = explanation_start_line(explanation, "cause");
    put_string(out, "keys repeat on both sides, so ");
    put_count(out, (uint64_t)join->input_rows, "row");
    put_string(out, " become ");
    put_grouped(out, (uint64_t)join->output_rows);
    out = explanation_start_line(explanation, "key");
    put_at_most(out, join->keys, KEYS_BYTES);
    put_string(out, "; no shuffle here shows which values repeat");
}

bool explanation_write_stage(struct explanation *explanation, const struct stage_finding *finding,
                             bool is_brief)
{
    *explanation = (struct explanation){.count = 0};
    put_format(explanation_start_line(explanation, ""), "Stage %d: %s", finding->stage->id,
               finding->join                   ? "a join multiplies rows"
               : finding->stage->reads_shuffle ? "cannot tell, since its shuffle was not seen"
                                               : "reads no shuffle");
    write_query(explanation, finding, is_brief);
    if (finding->join)
        write_join(explanation, finding->join);
    put_cost(explanation_start_line(explanation, finding->join ? "cost" : "tasks"),
             finding->lost_seconds, &finding->stage->times);
    if (finding->join)
        explanation_write_advice(explanation, REMEDY_DEDUPLICATE);
    else if (finding->written)
        put_format(explanation_start_line(explanation, "note"),
                   "it writes shuffle %d, which stage %" PRId64 " reads", finding->written->id,
                   finding->written->readers[0].stage);
    if (finding->repeats > 0)
        put_format(explanation_start_line(explanation, "note"),
                   "the same in %zu more of the stream's batches", finding->repeats);
    put_byte(&explanation->text, '\0');
    return !explanation->text.has_failed;
}

void explanation_put_unseen(struct builder *out, const struct unseen *unseen)
{
    if (unseen->shuffles == 0)
        return;
    put_string(out, out->size > 0 ? " But " : "");
    put_count(out, unseen->shuffles, "more shuffle");
    put_format(out, " %s not seen: deleted by Spark, or on other nodes.",
               unseen->shuffles == 1 ? "was" : "were");
    for (size_t i = 0; i < unseen->suspect_count; i++) {
        const struct logged_reader *reader = &unseen->suspects[i];
        put_format(out, " Stage %" PRId64 " read one, and its slowest task took ", reader->stage);
        put_seconds(out, reader->slowest_seconds);
        put_string(out, ", the median ");
        put_seconds(out, reader->median_seconds);
        put_byte(out, '.');
    }
    put_string(out, " To keep shuffles, watch with keep=, or hold on to the DataFrame."
                    " Or set spark.cleaner.referenceTracking=false.");
}
