/* What --events and --keys add to a shuffle's figures, in words that all three outputs share. */
#ifndef BLOCKFS_TOOLS_CLI_SKEW_CAUSES_H
#define BLOCKFS_TOOLS_CLI_SKEW_CAUSES_H

#include "spark/skew/causes.h"
#include "spark/skew/hot_keys.h"

struct causes {
    const struct history *history; /* these two are NULL without --events */
    const struct logged_shuffle *logged;
    const struct hot_keys *keys;   /* NULL without --keys */
    const struct sql_type *schema; /* or NULL */
    bool is_brief; /* cuts a description or a value shorter, to leave room for what follows it */
};

/* Each of these appends text that may hold any character. What is very long is cut short. */

/* stage 2, "daily report": hashpartitioning(id, 200). Nothing if the stage is not known. */
void causes_put_query(struct builder *out, const struct causes *causes);

/* key: id BIGINT, day DATE. Or why there is no key. */
void causes_put_key(struct builder *out, const struct causes *causes);

/* id = 7 is 4,800 rows, 97% of it */
void causes_put_hot_key(struct builder *out, const struct causes *causes,
                        const struct hot_key *key);

/* Appends the fields of --json, each after a comma. */
void causes_put_json(struct builder *out, const struct causes *causes);

#endif
