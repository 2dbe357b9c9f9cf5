/* What becomes of each state of an operator when the changed query takes it over. */
#include "state/spark/change.h"

#include "base/json_tree.h"
#include "spark/sql/ddl.h"
#include "state/spark/snapshot.h"

#include <errno.h>
#include <strings.h>

/* A state of one of the two queries. */
struct side {
    const struct offsets *offsets;
    const struct stored_operator *op;
    const struct stored_state *state;
    json_t *key;   /* the fields of its schemas, in Spark's JSON */
    json_t *value; /* without those that only its format adds, if the two formats differ */
};

/* A part of an entry. */
struct part {
    const char *noun;
    const char *type_problem;
    const char *name_problem;
    const char *if_renamed;
};

static const char keys_stay[] =
    ". Spark goes by position, so if these are other columns, old keys are taken for new ones";
static const struct part keys = {"key", "key_type_changed", "key_renamed", keys_stay};
static const struct part items = {"key", "item_type_changed", "key_renamed", keys_stay};
static const struct part values = {
    "value", "value_type_changed", "value_renamed",
    ". Spark goes by position, so if these are other columns or aggregates, each goes on from "
    "the old value in its place"};

/* ---- The schemas that Spark would compare ---- */

static json_t *fields_of(struct bytes schema)
{
    json_auto_t *root = NULL;
    json_error_t cause;
    json_load_bounded(schema, JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, &root, &cause);
    return json_incref(json_object_get(root, "fields"));
}

static const char *format_setting_of(const struct stored_operator *op)
{
    if (operator_is_a(op, "stateStoreSave"))
        return STREAMING_SETTING "aggregation.stateFormatVersion";
    if (operator_is_a(op, "symmetricHashJoin"))
        return STREAMING_SETTING "join.stateFormatVersion";
    if (operator_is_a(op, "flatMapGroupsWithState") || operator_is_a(op, "applyInPandasWithState"))
        return STREAMING_SETTING "flatMapGroupsWithState.stateFormatVersion";
    return NULL;
}

static bool is_field_called(const json_t *field, const char *name)
{
    const char *own = json_string_value(json_object_get(field, "name"));
    return own && strcmp(own, name) == 0;
}

/* Format 2 has the user's fields in a struct, and the time-out in a long where 1 has an int. */
static void flatten_group_state(struct side *side)
{
    json_t *inner =
        json_object_get(json_object_get(json_array_get(side->value, 0), "type"), "fields");
    json_t *timeout = json_array_get(side->value, 1);
    if (!inner)
        return;
    if (timeout) {
        json_object_set_new(timeout, "type", json_string("integer"));
        json_array_append(inner, timeout);
    }
    json_incref(inner);
    json_decref(side->value);
    side->value = inner;
}

/* Takes out of the value what only the side's format has. */
static void strip_format(struct side *side, const char *setting)
{
    bool is_first = strcmp(pinned_setting(side->offsets, setting), "1") == 0;
    size_t last = json_array_size(side->value) - 1;
    if (operator_is_a(side->op, "stateStoreSave")) {
        for (size_t i = 0; is_first && i < json_array_size(side->key); i++)
            json_array_remove(side->value, 0);
    } else if (operator_is_a(side->op, "symmetricHashJoin")) {
        if (!is_first && is_field_called(json_array_get(side->value, last), "matched"))
            json_array_remove(side->value, last);
    } else if (!is_first) {
        flatten_group_state(side);
    }
}

/* A restart keeps the old format, whichever the new query's own run had. */
static void even_formats(struct side *old, struct side *changed)
{
    const char *setting = format_setting_of(changed->op);
    if (!setting || !format_setting_of(old->op) ||
        strcmp(setting, format_setting_of(old->op)) != 0 ||
        strcmp(pinned_setting(old->offsets, setting), pinned_setting(changed->offsets, setting)) ==
            0)
        return;
    strip_format(old, setting);
    strip_format(changed, setting);
}

static bool has_avro(const struct side *side)
{
    const char *format =
        pinned_setting(side->offsets, STREAMING_SETTING "stateStore.encodingFormat");
    return side->state->is_column_family && !operator_is_a(side->op, "symmetricHashJoin") &&
           strcasecmp(format, "avro") == 0;
}

/* ---- Findings ---- */

/* The keys or the values of one state, before and after. */
struct comparison {
    const struct part *part;
    const struct sql_type *types[2];
    const json_t *fields[2];
    bool minds_nulls;
};

static enum type_change change_of(const struct comparison *both)
{
    return fields_change(both->fields[0], both->fields[1], both->minds_nulls);
}

static enum type_change change_at(const struct comparison *both, size_t index)
{
    json_auto_t *before = json_pack("[O]", json_array_get(both->fields[0], index));
    json_auto_t *after = json_pack("[O]", json_array_get(both->fields[1], index));
    return fields_change(before, after, both->minds_nulls);
}

static void report(struct findings *findings, enum severity severity, const char *problem,
                   const struct comparison *both, const char *outcome)
{
    struct builder text = {.start = NULL};
    put_format(&text, "its %s was (", both->part->noun);
    sql_put_schema(&text, both->types[0]);
    put_string(&text, ") and is now (");
    sql_put_schema(&text, both->types[1]);
    findings_add(findings, severity, problem, "%s)%s", builder_string(&text), outcome);
    builder_free(&text);
}

/* The types look the same in print, so this names each column that has changed. */
static void report_nulls(struct findings *findings, const struct comparison *both)
{
    for (size_t i = 0; i < json_array_size(both->fields[0]); i++) {
        if (change_at(both, i) != TYPES_NULLABLE)
            continue;
        const json_t *old = json_array_get(both->fields[0], i);
        const json_t *changed = json_array_get(both->fields[1], i);
        bool is_itself = json_is_false(json_object_get(old, "nullable")) &&
                         json_is_true(json_object_get(changed, "nullable"));
        findings_add(findings, SEVERITY_ERROR, both->part->type_problem,
                     "the column `%s` of its %s may now %s. It could not before, so Spark refuses "
                     "the old state",
                     json_string_value(json_object_get(changed, "name")), both->part->noun,
                     is_itself ? "be null" : "have a null inside it");
    }
}

static void compare_by_position(struct findings *findings, const struct comparison *both)
{
    const struct part *part = both->part;
    enum type_change change = change_of(both);
    if (change == TYPES_DIFFERENT)
        report(findings, SEVERITY_ERROR, part->type_problem, both, ", which Spark refuses");
    else if (change == TYPES_NULLABLE)
        report_nulls(findings, both);
    else if (change == TYPES_RENAMED)
        report(findings, SEVERITY_WARNING, part->name_problem, both, part->if_renamed);
}

static void compare_by_name(struct findings *findings, const struct comparison *both)
{
    if (change_of(both) == TYPES_SAME)
        return;
    if (fields_evolve(both->fields[0], both->fields[1]))
        report(findings, SEVERITY_WARNING, both->part->type_problem, both,
               ". Spark migrates it by name, so a new or renamed field starts as null");
    else
        report(findings, SEVERITY_ERROR, both->part->type_problem, both,
               ", which Avro cannot migrate");
}

static void compare_keys(struct findings *findings, const struct side *old,
                         const struct side *changed)
{
    struct comparison both = {&keys,
                              {old->state->schema.key, changed->state->schema.key},
                              {old->key, changed->key},
                              .minds_nulls = has_avro(old) == has_avro(changed)};
    /* A map's key is two fields: the grouping key, and the map's own. */
    if (old->state->kind == KIND_MAP && change_at(&both, 0) == TYPES_SAME)
        both.part = &items;
    compare_by_position(findings, &both);
}

/* The Avro encoding lets every field be null, so a run with it hides which ones can be. */
static void compare_values(struct findings *findings, const struct side *old,
                           const struct side *changed)
{
    struct comparison both = {&values,
                              {old->state->schema.value, changed->state->schema.value},
                              {old->value, changed->value},
                              .minds_nulls = !has_avro(old) && !has_avro(changed)};
    if (old->state->has_ttl != changed->state->has_ttl)
        findings_add(findings, SEVERITY_ERROR, "ttl_changed",
                     "it has %s its TTL, which Spark refuses",
                     changed->state->has_ttl ? "gained" : "lost");
    else if (has_avro(old))
        compare_by_name(findings, &both);
    else
        compare_by_position(findings, &both);
}

static void compare_schemas(struct findings *findings, struct side *old, struct side *changed)
{
    old->key = fields_of(old->state->schema.key_json);
    changed->key = fields_of(changed->state->schema.key_json);
    old->value = fields_of(old->state->schema.value_json);
    changed->value = fields_of(changed->state->schema.value_json);
    if (old->key && changed->key && old->value && changed->value) {
        even_formats(old, changed);
        compare_keys(findings, old, changed);
        /* A deduplication never reads a value, so Spark does not check that. */
        if (!operator_is_a(changed->op, "dedupe"))
            compare_values(findings, old, changed);
    } else {
        file_failure(old->op->folder.text, -ENOMEM);
    }
    json_decref(old->key);
    json_decref(changed->key);
    json_decref(old->value);
    json_decref(changed->value);
}

static void compare_state(struct findings *findings, struct side *old, struct side *changed)
{
    if (old->state->kind != changed->state->kind)
        findings_add(findings, SEVERITY_ERROR, "kind_changed",
                     "its kind was %s and is now %s, which Spark refuses",
                     state_kind_word(old->state->kind), state_kind_word(changed->state->kind));
    else if (!old->state->schema.key || !changed->state->schema.key)
        findings_add(
            findings, SEVERITY_ERROR, "not_compared",
            "the %s checkpoint has no schema, so blockfs cannot tell whether the types fit",
            old->state->schema.key ? "new" : "old");
    else
        compare_schemas(findings, old, changed);
}

static const struct stored_state *stored_state_of(const struct state *state)
{
    return ((const struct entry_codec *)state->engine_data)->state;
}

/* transformWithState's default column family has the grouping key, and no entries. */
static bool find_grouping(const struct stored_operator *op, struct arena *arena,
                          struct stored_state *grouping)
{
    struct stored_schema *schemas;
    size_t count;
    if (op->declared_in < 0 || schema_file_read(op->files[1], arena, &schemas, &count) < 0)
        return false;
    for (size_t i = 0; i < count; i++)
        if (bytes_equal(schemas[i].name.text, bytes_of("default"))) {
            *grouping = (struct stored_state){schemas[i], .is_column_family = true};
            return true;
        }
    return false;
}

static void compare_groupings(struct findings *findings, struct side old, struct side changed)
{
    struct arena arena = {.allocations = NULL};
    struct stored_state before;
    struct stored_state after;
    old.state = &before;
    changed.state = &after;
    if (find_grouping(old.op, &arena, &before) && find_grouping(changed.op, &arena, &after))
        compare_schemas(findings, &old, &changed);
    arena_free(&arena);
}

void change_compare_states(const struct query_change *change, const struct state_operator *before,
                           const struct state_operator *after)
{
    struct findings *findings = change->findings;
    struct side old = {&change->before, .op = before->engine_data};
    struct side changed = {&change->after, .op = after->engine_data};
    bool shares_state = false;
    for (size_t i = 0; i < before->state_count; i++) {
        const struct state *later = operator_state(after, before->states[i].name.text);
        findings->state = &before->states[i];
        old.state = stored_state_of(&before->states[i]);
        /* Spark's indexes and timers follow from the variables, the key and the time mode. */
        if (old.state->kind == KIND_INDEX || old.state->kind == KIND_TIMER)
            continue;
        if (later) {
            shares_state = true;
            changed.state = stored_state_of(later);
            compare_state(findings, &old, &changed);
        } else if (!operator_is_a(old.op, "symmetricHashJoin")) {
            findings_add(findings, SEVERITY_WARNING, "state_gone",
                         "the new query has no variable of this name, so its entries are lost");
        }
    }
    findings->state = NULL;
    if (!shares_state)
        compare_groupings(findings, old, changed);
}
