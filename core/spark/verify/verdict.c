#include "spark/verify/verdict.h"

#include "base/json_tree.h"
#include "base/text.h"
#include "spark/formats/damage.h"

#include <errno.h>
#include <stdarg.h>

const char causes_of_no_decoding[] =
    "A block that does not decode, and has no checksum, may be damaged, or may be in another "
    "format that starts alike, as a native engine's or an encrypted one can.";
static const char causes_of_excess[] =
    "A block beyond one of blockfs's limits may be damaged, or merely large.";

static json_t *number_if(bool exists, int64_t number)
{
    return exists ? json_integer(number) : json_null();
}

static void add_row(struct verdict *verdict, struct finding_site finding, bool is_damage,
                    const char *problem)
{
    const char *block = finding.block;
    struct bfs_block_id id;
    bool is_shuffle =
        bfs_block_id_of_file(block, &id) && bfs_block_id_type(&id) == BFS_TYPE_SHUFFLE;
    bool is_of_map = is_shuffle && starts_with(block, "shuffle_");
    if (!verdict->problems)
        verdict->problems = json_array();
    json_t *row = json_pack(
        "{so so ss so so so sb ss?}", "block", json_text(block), "path", json_text(finding.path),
        "problem", problem, "shuffle", number_if(is_shuffle, id.shuffle.id), "map",
        number_if(is_of_map, id.shuffle.map), "reducer",
        number_if(is_shuffle && (!is_of_map || id.kind == BFS_KIND_SHUFFLE), id.shuffle.reducer),
        "damaged", is_damage, "possible_causes", finding.causes);
    verdict->is_damaged |= is_damage;
    verdict->is_out_of_memory |= json_array_append_new(verdict->problems, row) != 0;
}

void verdict_add(struct verdict *verdict, struct finding_site finding, const char *format, ...)
{
    char problem[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem, sizeof problem, format, arguments);
    va_end(arguments);
    add_row(verdict, finding, finding.causes == SURELY_DAMAGE, problem);
}

struct finding_site in_file(const struct found_block *file, const char *causes)
{
    return (struct finding_site){file->name, file->path, causes};
}

const char *unless_a_limit(const char *problem, const char *causes)
{
    return problem_is_a_limit(problem) ? causes_of_excess : causes;
}

void verdict_add_unreadable(struct verdict *verdict, const struct found_block *file, int error)
{
    char problem[128];
    snprintf(problem, sizeof problem, "it cannot be read: %s", strerrordesc_np(-error));
    if (error == -ENOENT || error == -ESTALE)
        verdict->is_in_progress = true;
    else
        add_row(verdict, in_file(file, NULL), false, problem);
}

void verdict_doubt(struct verdict *verdict, const char *causes)
{
    size_t i;
    json_t *row;
    json_array_foreach(verdict->problems, i, row) {
        if (json_is_true(json_object_get(row, "damaged"))) {
            json_object_set_new(row, "damaged", json_false());
            json_object_set_new(row, "possible_causes", json_string(causes));
        }
    }
    verdict->is_damaged = false;
}

void verdict_postpone(struct verdict *verdict)
{
    json_decref(verdict->problems);
    *verdict = (struct verdict){.is_in_progress = true};
}

void verdict_count_decoded(struct verdict *verdict, enum codec codec, uint64_t size)
{
    struct coverage *coverage = &verdict->coverage;
    *(codec == CODEC_LZ4 ? &coverage->summed : &coverage->decoded) += size;
}
