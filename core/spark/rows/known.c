#include "spark/rows/known.h"

#include "base/error.h"
#include "base/log.h"

#include <errno.h>
#include <stdio.h>

void known_drop(struct known_columns *known, const char *cause)
{
    log_line(BFS_LOG_WARNING, "the event log's schema does not fit the rows, so it is not used: %s",
             cause);
    *known = (struct known_columns){.count = 0};
}

void known_check_count(struct known_columns *known, size_t count)
{
    if (known->count == 0 || known->count == count)
        return;
    char cause[96];
    snprintf(cause, sizeof cause, "it has %zu column%s, and they have %zu", known->count,
             known->count == 1 ? "" : "s", count);
    known_drop(known, cause);
}

const struct sql_type *known_proved_type(const struct known_columns *known, size_t index)
{
    return index < known->count ? known->all[index].type : NULL;
}

int known_refuse_width(void)
{
    return error_explain(-EBADMSG, "without a schema, rows may have at most %d columns",
                         GUESS_MOST_COLUMNS);
}

int known_schema(const struct known_columns *known, size_t count, struct arena *arena,
                 struct sql_type **schema)
{
    if (count > GUESS_MOST_COLUMNS)
        return known_refuse_width();
    *schema = sql_struct_new(arena, count);
    for (size_t i = 0; *schema && i < count; i++) {
        char number[24];
        snprintf(number, sizeof number, "_c%zu", i);
        const char *name = i < known->count && known->all[i].name ? known->all[i].name : number;
        sql_set_field(arena, *schema, i, bytes_of(name), known_proved_type(known, i));
    }
    if (*schema && known->count > 0)
        sql_rename_repeats(arena, *schema);
    return arena->has_failed ? error_explain(-ENOMEM, "out of memory") : 0;
}
