/*
 *     _metadata/metadata            since Spark 4: the name, and the number of partitions
 *     0/[STORE/]_metadata/schema   since Spark 3.1
 *
 * An operator with column families has these instead, for each batch with which the query started:
 *
 *     _metadata/v2/BATCH            the same, with the state variables and the schema's path
 *     _stateSchema/default/BATCH_UUID
 */
#include "state/spark/operator.h"

#include "base/error.h"
#include "base/json_tree.h"
#include "base/log.h"
#include "base/text.h"

#include <errno.h>
#include <inttypes.h>

#define NAME(text)                                                  \
    {                                                               \
        {(const uint8_t *)(text), sizeof(text) - 1}, "\"" text "\"" \
    }

enum {
    MAX_FAMILIES = 4096,
    MAX_PARTITIONS = 1 << 20
};

static const struct name default_store = NAME("default");

/* In the order in which a commit lists their ids. */
static const struct name join_stores[JOIN_STORE_COUNT] = {
    NAME("left-keyToNumValues"), NAME("left-keyWithIndexToValue"), NAME("right-keyToNumValues"),
    NAME("right-keyWithIndexToValue")};

static const char *text_of(struct name name)
{
    return (const char *)name.text.start;
}

struct path operator_store_folder(const struct stored_operator *op, uint32_t partition,
                                  size_t store)
{
    bool is_join = op->store_count == JOIN_STORE_COUNT;
    return path_of("%s/%" PRIu32 "%s%s", op->folder.text, partition, is_join ? "/" : "",
                   is_join ? text_of(join_stores[store]) : "");
}

/* Returns `path`. The caller sees a lack of memory in the arena. */
static const char *note_file(struct stored_operator *op, const char *path, struct arena *arena)
{
    op->files[op->file_count++] = arena_copy(arena, path, strlen(path));
    return path;
}

/* ---- Stores that are one state ---- */

static bool ends_in_column(const struct sql_type *schema, const char *name)
{
    return schema->field_count > 0 &&
           bytes_equal(schema->fields[schema->field_count - 1].name, bytes_of(name));
}

static bool has_window(const struct sql_type *schema)
{
    for (size_t i = 0; i < schema->field_count; i++)
        if (ends_in_column(schema->fields[i].type, "end"))
            return true;
    return false;
}

/* Spark 3 records no name, but each operator has a schema of its own making. */
static const char *name_by_schema(const struct stored_operator *op)
{
    const struct sql_type *key = op->states[0].schema.key;
    const struct sql_type *value = op->states[0].schema.value;
    if (op->store_count == JOIN_STORE_COUNT)
        return "symmetricHashJoin";
    if (!key)
        return UNKNOWN_OPERATOR;
    if (ends_in_column(key, "sessionStartTime") && key->field_count > 1 && has_window(value))
        return "sessionWindowStateStoreSaveExec";
    if (ends_in_column(value, "__dummy__"))
        return "dedupe";
    if (ends_in_column(value, "expiresAtMicros"))
        return "dedupeWithinWatermark";
    if (ends_in_column(value, "timeoutTimestamp") ||
        (value->field_count > 0 && bytes_equal(value->fields[0].name, bytes_of("groupState"))))
        return "flatMapGroupsWithState";
    bool is_limit = ends_in_column(key, "key") && key->fields[0].type->kind == SQL_VOID;
    return is_limit ? "globalLimit" : "stateStoreSave";
}

static struct path schema_path_of(const struct stored_operator *op, size_t store)
{
    return path_of("%s/_metadata/schema", operator_store_folder(op, 0, store).text);
}

static int read_store(struct stored_operator *op, size_t store, struct arena *arena)
{
    struct path path = schema_path_of(op, store);
    struct stored_schema *schemas = &(struct stored_schema){.key = NULL};
    size_t count = 1;
    int error = 0;
    if (io_exists(path.text))
        error = schema_file_read(note_file(op, path.text, arena), arena, &schemas, &count);
    else
        log_line(BFS_LOG_WARNING,
                 "%s is missing, as before Spark 3.1; a restart needs none, but entries can be "
                 "given only as bytes",
                 path.text);
    if (error)
        return error;
    if (count != 1)
        return file_is_damaged(path.text, "it does not have one schema");
    op->states[store] = (struct stored_state){*schemas, .store = store};
    op->states[store].schema.name = op->store_count > 1 ? join_stores[store] : default_store;
    return 0;
}

static int read_stores(struct stored_operator *op, struct arena *arena)
{
    bool is_join =
        op->name ? strcmp(op->name, "symmetricHashJoin") == 0
                 : io_exists(path_of("%s/0/%s", op->folder.text, text_of(join_stores[0])).text);
    op->state_count = op->store_count = is_join ? JOIN_STORE_COUNT : 1;
    op->states = arena_array(arena, op->state_count, sizeof *op->states);
    int error = op->states ? 0 : file_failure(op->folder.text, -ENOMEM);
    for (size_t store = 0; store < op->store_count && !error; store++)
        error = read_store(op, store, arena);
    if (error)
        return error;
    if (!op->name)
        op->name = name_by_schema(op);
    struct stored_schema *first = &op->states[0].schema;
    if (starts_with(op->name, "sessionWindow") && first->key && first->key->field_count > 1) {
        first->encoder = KEY_PREFIX_SCAN;
        first->prefix_columns = first->key->field_count - 1;
    }
    return 0;
}

/* ---- Column families ---- */

/* Returns false for a family that is none of the variables. */
static bool describe_variable(const json_t *variables, struct stored_state *state)
{
    static const char *const types[] = {[KIND_VALUE] = "ValueState",
                                        [KIND_LIST] = "ListState",
                                        [KIND_MAP] = "MapState",
                                        [KIND_TIMER] = "TimerState"};
    for (size_t i = 0; i < json_array_size(variables); i++) {
        const char *name;
        const char *type;
        int has_ttl = false;
        if (json_unpack(json_array_get(variables, i), "{ss ss s?b}", "stateName", &name,
                        "stateVariableType", &type, "ttlEnabled", &has_ttl) < 0 ||
            strcmp(name, text_of(state->schema.name)) != 0)
            continue;
        state->has_ttl = has_ttl;
        for (state->kind = 0; state->kind < KIND_INDEX; state->kind++)
            if (strcmp(type, types[state->kind]) == 0)
                break;
        return true;
    }
    return false;
}

/*
 * transformWithState never puts anything in the default family. Its schema has the columns that
 * were grouped by, which a variable's key may hold as a wider type.
 */
static void add_family(struct stored_operator *op, const struct stored_schema *schema,
                       const json_t *variables)
{
    struct stored_state state = {*schema, .is_column_family = true};
    if (variables && !describe_variable(variables, &state)) {
        if (bytes_equal(schema->name.text, default_store.text)) {
            op->hashed_columns = schema->key->fields;
            op->hashed_count = schema->key->field_count;
            return;
        }
        state.kind = KIND_INDEX;
    }
    op->states[op->state_count++] = state;
}

static bool has_state(const struct stored_operator *op, const char *name)
{
    for (size_t i = 0; i < op->state_count; i++)
        if (strcmp(text_of(op->states[i].schema.name), name) == 0)
            return true;
    return false;
}

/* A variable without a family would pass for one that holds nothing. */
static int check_variables(const struct stored_operator *op, const char *schema_path,
                           const json_t *variables)
{
    for (size_t i = 0; i < json_array_size(variables); i++) {
        const char *name =
            json_string_value(json_object_get(json_array_get(variables, i), "stateName"));
        if (name && name[0] != '$' && !has_state(op, name))
            return error_explain(-EIO, "%s is damaged: it lacks the variable '%s'", schema_path,
                                 name);
    }
    return 0;
}

/* The schema's path is absolute, and the checkpoint may have been moved since. */
static int find_schema(struct stored_operator *op, const char *path, const json_t *metadata,
                       struct arena *arena, struct path *schema)
{
    const json_t *store = json_array_get(json_object_get(metadata, "stateStoreInfo"), 0);
    const json_t *paths = json_object_get(store, "stateSchemaFilePaths");
    const char *latest = json_string_value(json_array_get(paths, json_array_size(paths) - 1));
    if (!paths && json_object_get(store, "stateSchemaFilePath"))
        return error_explain(
            -ENOTSUP,
            "%s is in the older format of Spark 4.0's previews, which blockfs does "
            "not read",
            path);
    if (!latest)
        return file_is_damaged(path, "it names no schema");
    op->schema_location = arena_copy(arena, latest, strlen(latest));
    *schema = path_of("%s/_stateSchema/default/%s", op->folder.text, basename(latest));
    return 0;
}

static int read_families(struct stored_operator *op, const char *path, const json_t *metadata,
                         struct arena *arena)
{
    struct path schema;
    struct stored_schema *schemas;
    size_t count;
    json_auto_t *properties = NULL;
    const char *text = json_string_value(json_object_get(metadata, "operatorPropertiesJson"));
    int error = find_schema(op, path, metadata, arena, &schema);
    if (error ||
        (error = schema_file_read(note_file(op, schema.text, arena), arena, &schemas, &count)) ||
        (error = json_object_parse(path, bytes_of(text ? text : ""), &properties)))
        return error;
    const json_t *variables = json_object_get(properties, "stateVariables");
    if (count > MAX_FAMILIES || json_array_size(variables) > MAX_FAMILIES)
        return error_explain(-EFBIG, "%s has more states than the limit of %d", path, MAX_FAMILIES);
    op->store_count = 1;
    op->states = arena_array(arena, count, sizeof *op->states);
    if (!op->states)
        return file_failure(path, -ENOMEM);
    for (size_t i = 0; i < count; i++)
        add_family(op, &schemas[i], variables);
    return check_variables(op, schema.text, variables);
}

/* ---- The operator ---- */

/* Leaves `declared_in` negative for an operator without column families. */
static int find_metadata(const struct batch *batch, struct stored_operator *op, struct path *path)
{
    *path = path_of("%s/_metadata/v2", op->folder.text);
    int error = find_newest(path->text, batch->number, &op->declared_in);
    if (op->declared_in >= 0)
        *path = path_of("%s/_metadata/v2/%" PRId64, op->folder.text, op->declared_in);
    else if (!error && io_exists(path_of("%s/_stateSchema", op->folder.text).text))
        return error_explain(-ENOENT, "%s has no file for batch %" PRId64 " or an earlier one",
                             path->text, batch->number);
    else
        *path = path_of("%s/_metadata/metadata", op->folder.text);
    return error;
}

static bool unpack_metadata(json_t *metadata, const char **name, int *partition_count)
{
    return json_unpack(metadata, "{s{ss} s[{si}]}", "operatorInfo", "operatorName", name,
                       "stateStoreInfo", "numPartitions", partition_count) == 0;
}

/* Spark needs metadata only for column families. Any other it passes over if it cannot parse it. */
static bool is_usable_metadata(const char *path)
{
    struct builder text = {.start = NULL};
    json_auto_t *metadata = NULL;
    json_error_t cause;
    const char *name;
    int count;
    if (!io_exists(path))
        return false;
    file_read(path, &text);
    struct bytes rest = built(&text);
    bool is_usable = bytes_start_with(take_line(&rest), bytes_of("v")) &&
                     json_load_bounded(rest, JSON_DISABLE_EOF_CHECK, &metadata, &cause) == 0 &&
                     unpack_metadata(metadata, &name, &count);
    if (!is_usable)
        log_line(BFS_LOG_WARNING, "%s cannot be parsed; a restart does not need it", path);
    builder_free(&text);
    return is_usable;
}

static int read_metadata(struct stored_operator *op, const char *path, struct arena *arena)
{
    json_auto_t *metadata = NULL;
    const char *name;
    int count;
    int error = versioned_json_read(note_file(op, path, arena), &metadata);
    if (error)
        return error;
    if (!unpack_metadata(metadata, &name, &count))
        return file_is_damaged(path, "it names no operator, or no store");
    op->is_name_recorded = true;
    op->partition_count = (uint32_t)count;
    op->name = arena_copy(arena, name, strlen(name));
    if (!op->name)
        return file_failure(path, -ENOMEM);
    return op->declared_in < 0 ? 0 : read_families(op, path, metadata, arena);
}

static bool has_added_column(const struct stored_operator *op, const struct stored_schema *schema)
{
    if (!schema->key || schema->key->field_count < 2)
        return false;
    if (strcmp(op->name, "symmetricHashJoin") == 0)
        return ends_in_column(schema->key, "index");
    return starts_with(op->name, "sessionWindow");
}

/* An operator that groups by nothing runs as one task, whatever number is recorded for it. */
static bool has_one_task(const struct stored_operator *op)
{
    if (op->declared_in >= 0 || op->store_count > 1)
        return false;
    const struct sql_type *key = op->states[0].schema.key;
    return (key && key->field_count == 0) || strcmp(op->name, "globalLimit") == 0;
}

/*
 * Unless the query is strict, Spark keeps any partitioning that holds a key's rows together, such
 * as one by range. A join has always been strict.
 */
static void settle_hashed_columns(const struct batch *batch, struct stored_operator *op)
{
    bool is_join = strcmp(op->name, "symmetricHashJoin") == 0;
    if (op->state_count == 0 || (!is_join && !batch->settings.is_strictly_hashed)) {
        op->hashed_count = 0;
    } else if ((is_join || op->declared_in < 0) && op->states[0].schema.key) {
        op->hashed_columns = op->states[0].schema.key->fields;
        op->hashed_count = op->states[0].schema.key->field_count - op->states[0].has_added_column;
    }
}

static struct stored_operator operator_called(const struct batch *batch, const char *id)
{
    return (struct stored_operator){.id = id,
                                    .folder = path_of("%s/state/%s", batch->folder.text, id),
                                    .partition_count = batch->settings.partition_count};
}

/* Only the metadata says whether it is a join, so the schemas are wanted for either layout. */
static void want_store_schemas(struct fetch *fetch, struct stored_operator *op)
{
    want_verified(fetch, schema_path_of(op, 0).text);
    op->store_count = JOIN_STORE_COUNT;
    for (size_t store = 0; store < op->store_count; store++)
        want_verified(fetch, schema_path_of(op, store).text);
}

void operator_want(struct fetch *fetch, const struct batch *batch, const char *id)
{
    struct stored_operator op = operator_called(batch, id);
    struct path path;
    struct path schema;
    struct arena arena = {.has_failed = false};
    json_auto_t *metadata = NULL;
    if (find_metadata(batch, &op, &path) < 0)
        return;
    bool is_here = want_verified(fetch, path.text);
    if (op.declared_in < 0)
        want_store_schemas(fetch, &op);
    else if (is_here && versioned_json_read(path.text, &metadata) == 0 &&
             find_schema(&op, path.text, metadata, &arena, &schema) == 0)
        want_verified(fetch, schema.text);
    arena_free(&arena);
}

int operator_read(const struct batch *batch, const char *id, struct arena *arena,
                  struct stored_operator *op)
{
    *op = operator_called(batch, id);
    struct path path;
    int error = find_metadata(batch, op, &path);
    if (!error && (op->declared_in >= 0 || is_usable_metadata(path.text)))
        error = read_metadata(op, path.text, arena);
    if (!error && op->declared_in < 0)
        error = read_stores(op, arena);
    if (error)
        return error;
    for (size_t i = 0; i < op->state_count; i++)
        op->states[i].has_added_column = has_added_column(op, &op->states[i].schema);
    settle_hashed_columns(batch, op);
    op->has_one_task = has_one_task(op);
    if (op->has_one_task)
        op->partition_count = 1;
    else if (op->partition_count == 0) /* Spark 2.1 did not record it */
        op->partition_count = (uint32_t)(newest_in(op->folder.text, MAX_PARTITIONS) + 1);
    if (op->partition_count == 0 || op->partition_count > MAX_PARTITIONS)
        return error_explain(-EIO, "the number of partitions of %s is not recorded, or is above %d",
                             op->folder.text, MAX_PARTITIONS);
    return 0;
}
