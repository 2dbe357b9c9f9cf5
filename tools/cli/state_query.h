/* What the state commands are asked, and the part of a snapshot that this selects. */
#ifndef BLOCKFS_TOOLS_CLI_STATE_QUERY_H
#define BLOCKFS_TOOLS_CLI_STATE_QUERY_H

#include "state/interface/place.h"
#include "tools/cli/cli.h"

struct ttl {
    struct bytes state;
    uint64_t milliseconds;
};

/* The strings are argv's, and NULL where the option was not given. */
struct query {
    const struct command *command; /* for messages about its usage */
    const char *operator_name;
    const char *state_name;
    const char *key;
    const char *new_job; /* the snapshot that --for names */
    int64_t batches[2];  /* of the first and the later snapshot, or LAST_CHECKPOINT */
    size_t top;
    bool wants_all;
    bool json;
    struct ttl *ttls;
    size_t ttl_count;
    char **operands;
    size_t operand_count;
};

/*
 * Reads the arguments of a subcommand. `accepted` has the letters of the options that it takes.
 * Returns CLI_PROCEED or an exit status. Call query_free() either way.
 */
int query_read(struct query *query, const struct command *command, const char *accepted, int argc,
               char **argv);
void query_free(struct query *query);

/* One or two, counting the one that --later-batch stands for. */
size_t query_snapshot_count(const struct query *query);

/* The path of the first snapshot, or for a `side` of 1, of the later one. */
const char *query_path(const struct query *query, size_t side);

/* Opens that snapshot at its place, and loads the selected operators. Failures are logged. */
int query_open(const struct query *query, size_t side, const struct state_place *place,
               struct snapshot **snapshot);

bool query_has_operator(const struct query *query, const struct state_operator *op);
bool query_has_state(const struct query *query, struct bytes name);

/*
 * Fails with a message if the query names an operator or a state that neither snapshot has. `other`
 * may be NULL. Returns an exit status.
 */
int query_check_names(const struct query *query, struct snapshot *snapshot, struct snapshot *other);

/* Whether dump and diff are to read this unkeyed state, which they do only when asked. */
bool query_reads_unkeyed(const struct query *query, const struct state *state);

/*
 * For the commands that read entries. Fails with a message if the query selects state that cannot
 * be read, and says so if it selects only operators whose state is left out.
 */
int query_check_readable(const struct query *query, struct snapshot *snapshot);

#endif
