#include "tools/cli/state_query.h"

#include "base/quantity.h"

#include <bsd/stdlib.h>
#include <errno.h>
#include <getopt.h>

enum {
    MAX_TOP = 1000 * 1000
};

static int read_ttl(struct query *query, const char *text)
{
    const char *equals = strrchr(text, '=');
    struct ttl *ttl = &query->ttls[query->ttl_count++];
    int error = equals ? quantity_parse_milliseconds(equals + 1, &ttl->milliseconds) : -EINVAL;
    if (error == -EDOM)
        return cli_usage(query->command, "--ttl '%s' needs a unit: add ms, s, m, h or d", text);
    if (error < 0)
        return cli_usage(query->command, "--ttl takes STATE=DURATION, such as cart=12h, not '%s'",
                         text);
    ttl->state = (struct bytes){(const uint8_t *)text, (size_t)(equals - text)};
    return CLI_PROCEED;
}

static int read_top(struct query *query, const char *text)
{
    const char *problem;
    query->top = (size_t)strtonum(text, 1, MAX_TOP, &problem);
    if (problem)
        return cli_usage(query->command, "--top takes a number from 1 to %d, not '%s'", MAX_TOP,
                         text);
    return CLI_PROCEED;
}

static int read_batch(const struct query *query, int64_t *batch, const char *option)
{
    const char *problem;
    if (*batch != LAST_CHECKPOINT)
        return cli_usage(query->command, "--%s can be given only once", option);
    *batch = strtonum(optarg, 0, INT64_MAX, &problem);
    if (problem)
        return cli_usage(query->command, "--%s takes a number from 0 up, not '%s'", option, optarg);
    return CLI_PROCEED;
}

static int read_once(const struct query *query, const char **value, const char *option)
{
    if (*value)
        return cli_usage(query->command, "--%s can be given only once", option);
    *value = optarg;
    return CLI_PROCEED;
}

static int read_option(struct query *query, const struct option *option)
{
    switch (option->val) {
    case 'o':
        return read_once(query, &query->operator_name, option->name);
    case 's':
        return read_once(query, &query->state_name, option->name);
    case 'k':
        return read_once(query, &query->key, option->name);
    case 'f':
        return read_once(query, &query->new_job, option->name);
    case 'b':
    case 'l':
        return read_batch(query, &query->batches[option->val == 'l'], option->name);
    case 'a':
        query->wants_all = true;
        return CLI_PROCEED;
    case 't':
        return read_ttl(query, optarg);
    case 'n':
        return read_top(query, optarg);
    default:
        query->json = true;
        return CLI_PROCEED;
    }
}

int query_read(struct query *query, const struct command *command, const char *accepted, int argc,
               char **argv)
{
    static const struct option options[] = {
        {"operator", required_argument, NULL, 'o'}, {"state", required_argument, NULL, 's'},
        {"key", required_argument, NULL, 'k'},      {"ttl", required_argument, NULL, 't'},
        {"top", required_argument, NULL, 'n'},      {"json", no_argument, NULL, 'j'},
        {"batch", required_argument, NULL, 'b'},    {"later-batch", required_argument, NULL, 'l'},
        {"for", required_argument, NULL, 'f'},      {"all", no_argument, NULL, 'a'},
        {"help", no_argument, NULL, 'h'},           {0},
    };
    *query = (struct query){.command = command,
                            .batches = {LAST_CHECKPOINT, LAST_CHECKPOINT},
                            .ttls = calloc((size_t)argc, sizeof *query->ttls)};
    if (!query->ttls)
        return cli_fail("out of memory");
    int status = CLI_PROCEED;
    int index = 0;
    for (int letter; status == CLI_PROCEED &&
                     (letter = getopt_long(argc, argv, ":h", options, &index)) != -1;) {
        if (letter == 'h')
            return cli_help(query->command);
        if (letter == '?' || letter == ':')
            return cli_bad_option(query->command, argv);
        if (!strchr(accepted, letter))
            return cli_usage(query->command, "state %s has no option --%s", argv[0],
                             options[index].name);
        status = read_option(query, &options[index]);
    }
    query->operands = argv + optind;
    query->operand_count = (size_t)(argc - optind);
    return status;
}

void query_free(struct query *query)
{
    free(query->ttls);
}

bool query_has_operator(const struct query *query, const struct state_operator *op)
{
    const char *name = query->operator_name;
    return !name || operator_is_called(op, bytes_of(name)) ||
           (name[0] && bytes_equal(op->name.text, bytes_of(name)));
}

bool query_has_state(const struct query *query, struct bytes name)
{
    return !query->state_name || bytes_equal(name, bytes_of(query->state_name));
}

size_t query_snapshot_count(const struct query *query)
{
    bool names_job_once = query->operand_count == 1 && query->batches[1] != LAST_CHECKPOINT;
    return names_job_once ? 2 : query->operand_count;
}

const char *query_path(const struct query *query, size_t side)
{
    return query->operands[side < query->operand_count ? side : 0];
}

int query_open(const struct query *query, size_t side, const struct state_place *place,
               struct snapshot **snapshot)
{
    int error = place_open_at(place, query->batches[side], snapshot);
    if (error)
        return error;
    for (size_t i = 0; i < (*snapshot)->operator_count && !error; i++)
        if (query_has_operator(query, &(*snapshot)->operators[i]))
            error = operator_load(&(*snapshot)->operators[i]);
    if (error) {
        snapshot_release(*snapshot);
        *snapshot = NULL;
    }
    return error;
}

static bool has_unkeyed_state(const struct state_operator *op, struct bytes name)
{
    for (size_t i = 0; i < op->unkeyed_count; i++)
        if (bytes_equal(op->unkeyed[i].name.text, name))
            return true;
    return false;
}

enum match {
    MATCH_NOTHING,
    MATCH_OPERATOR,
    MATCH_BOTH
};

static enum match match_names(const struct query *query, struct snapshot *snapshot)
{
    enum match match = query->operator_name ? MATCH_NOTHING : MATCH_OPERATOR;
    for (size_t i = 0; snapshot && i < snapshot->operator_count; i++) {
        const struct state_operator *op = &snapshot->operators[i];
        if (!query_has_operator(query, op))
            continue;
        if (!query->state_name || operator_state(op, bytes_of(query->state_name)) ||
            has_unkeyed_state(op, bytes_of(query->state_name)))
            return MATCH_BOTH;
        match = MATCH_OPERATOR;
    }
    return match;
}

int query_check_names(const struct query *query, struct snapshot *snapshot, struct snapshot *other)
{
    enum match first = match_names(query, snapshot);
    enum match second = match_names(query, other);
    if (first == MATCH_NOTHING && second == MATCH_NOTHING)
        return cli_fail("there is no operator '%s'; 'blockfs state list' shows those there are",
                        query->operator_name);
    if (query->state_name && first != MATCH_BOTH && second != MATCH_BOTH)
        return cli_fail("there is no state '%s'; 'blockfs state list' shows those there are",
                        query->state_name);
    return STATUS_DONE;
}

bool query_reads_unkeyed(const struct query *query, const struct state *state)
{
    return !state->is_opaque && !query->key && (query->wants_all || query->state_name) &&
           query_has_state(query, state->name.text);
}

/* What the selected operators have of the selected states. */
struct selected {
    bool has_keyed;
    bool has_unkeyed;
    bool has_opaque;
};

static void add_selected(const struct query *query, const struct state_operator *op,
                         struct selected *selected)
{
    for (size_t i = 0; i < op->state_count; i++)
        selected->has_keyed |= query_has_state(query, op->states[i].name.text);
    for (size_t i = 0; i < op->unkeyed_count; i++) {
        bool is_selected = query_has_state(query, op->unkeyed[i].name.text);
        selected->has_opaque |= is_selected && op->unkeyed[i].is_opaque;
        selected->has_unkeyed |= is_selected && !op->unkeyed[i].is_opaque;
    }
}

int query_check_readable(const struct query *query, struct snapshot *snapshot)
{
    struct selected selected = {false, false, false};
    for (size_t i = 0; i < snapshot->operator_count; i++) {
        const struct state_operator *op = &snapshot->operators[i];
        if (!query_has_operator(query, op))
            continue;
        add_selected(query, op, &selected);
        if (op->omitted_state && !query->state_name)
            cli_note("operator %s also has %s, which is not shown", op->label, op->omitted_state);
    }
    bool wants_only_unkeyed = query->state_name && selected.has_unkeyed;
    for (size_t i = 0; i < snapshot->operator_count && !wants_only_unkeyed; i++)
        if (query_has_operator(query, &snapshot->operators[i]) &&
            operator_check_readable(&snapshot->operators[i]) < 0)
            return STATUS_FAILED;
    if (selected.has_keyed)
        return STATUS_DONE;
    if (query->state_name && selected.has_opaque && !selected.has_unkeyed)
        return cli_fail("only the size of '%s' is known, which 'blockfs state list' shows",
                        query->state_name);
    if (selected.has_unkeyed && (query->key || query->top))
        cli_note("the selected state has no keys");
    else if (selected.has_unkeyed && !query->state_name && !query->wants_all)
        cli_note("there is only state without keys, which --all or --state NAME shows");
    return STATUS_DONE;
}
