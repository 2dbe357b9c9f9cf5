/* Lists all that an operator has beside its keyed states, so that every byte belongs somewhere. */
#include "state/flink/unkeyed.h"

#include "base/builder.h"
#include "base/error.h"

#include <bsd/sys/endian.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

/* Flink gives these no names. */
#define NAME(text) ((struct name){bytes_of(text), "\"" text "\""})

struct part_list {
    struct flink_snapshot *snapshot;
    struct builder parts;
    struct builder header_bytes;
};

static void add_opaque(struct part_list *list, uint32_t task, const char *kind, struct name name,
                       uint64_t size)
{
    struct unkeyed_part part = {.name = name, .kind = kind, .task = task, .size = size};
    put_bytes(&list->parts, &part, size > 0 ? sizeof part : 0);
}

static uint64_t start_of(const struct unkeyed_offsets *state)
{
    return state->offsets.size > 0 ? be64dec(state->offsets.start) : UINT64_MAX;
}

static int compare_starts(const void *first, const void *second)
{
    return ORDER(start_of(((const struct unkeyed_part *)first)->offsets),
                 start_of(((const struct unkeyed_part *)second)->offsets));
}

/* A state ends where the next one starts, and the last with the stream. */
static void find_ends(struct unkeyed_part *parts, size_t count, uint64_t end)
{
    qsort(parts, count, sizeof *parts, compare_starts);
    for (size_t i = count; i-- > 0;) {
        uint64_t start = MIN(start_of(parts[i].offsets), end);
        parts[i].end = end;
        parts[i].size = end - start;
        end = start;
    }
}

static int read_header(struct part_list *list, const struct unkeyed_handle *handle,
                       struct unkeyed_header *header)
{
    struct flink_snapshot *snapshot = list->snapshot;
    uint64_t size = handle->stream.size;
    for (size_t i = 0; i < handle->count; i++)
        size = MIN(size, start_of(&handle->states[i]));
    int error = handle_read_header(snapshot->folder, &handle->stream, size, &list->header_bytes);
    if (error)
        return error;
    return flink_report_header(
        snapshot, &handle->stream,
        unkeyed_header_parse(built(&list->header_bytes), handle, &snapshot->types, header));
}

static int add_managed(struct part_list *list, const struct subtask_metadata *subtask)
{
    const struct unkeyed_handle *handle = &subtask->unkeyed;
    struct unkeyed_header header;
    if (handle->count == 0)
        return 0;
    int error = read_header(list, handle, &header);
    size_t earlier = list->parts.size;
    for (size_t i = 0; i < handle->count && !error; i++) {
        const struct unkeyed_offsets *state = &handle->states[i];
        struct unkeyed_part part = {.folder = list->snapshot->folder,
                                    .name = state->name,
                                    .kind =
                                        state->mode == MODE_BROADCAST ? "BROADCAST" : "OPERATOR",
                                    .task = subtask->index,
                                    .stream = &handle->stream,
                                    .offsets = state,
                                    .schema = &header.states[i],
                                    .is_compressed = header.is_compressed};
        put_bytes(&list->parts, &part, sizeof part);
    }
    if (!error && !list->parts.has_failed)
        find_ends((void *)(list->parts.start + earlier), handle->count, handle->stream.size);
    return error;
}

static int add_subtask(struct part_list *list, const struct subtask_metadata *subtask)
{
    uint32_t task = subtask->index;
    add_opaque(list, task, "IN_FLIGHT", NAME("in-flight-input"), subtask->input_size);
    add_opaque(list, task, "IN_FLIGHT", NAME("in-flight-output"), subtask->output_size);
    add_opaque(list, task, "RAW", NAME("raw-operator"), subtask->raw_unkeyed.stream.size);
    if (subtask->keyed.format == KEYED_CHANGELOG)
        add_opaque(list, task, "CHANGELOG", NAME("changelog"), subtask->keyed.size);
    return add_managed(list, subtask);
}

static void add_coordinator(struct part_list *list, const struct stream_handle *stream)
{
    struct unkeyed_part part = {.folder = list->snapshot->folder,
                                .name = NAME("coordinator"),
                                .kind = "COORDINATOR",
                                .task = NO_TASK,
                                .size = stream->size,
                                .stream = stream,
                                .end = stream->size};
    put_bytes(&list->parts, &part, stream->size > 0 ? sizeof part : 0);
}

/* The raw keyed state that turned out not to be timers. */
static void add_raw_keyed(struct part_list *list, struct state_operator *op)
{
    const struct flink_operator *own = op->engine_data;
    for (size_t i = 0; i < op->partition_count; i++) {
        const struct subtask *raw = &own->subtasks[i].timers;
        if (raw->header || raw->keyed->size == 0)
            continue;
        add_opaque(list, raw->metadata->index, "RAW", NAME("raw-keyed"), raw->keyed->size);
        op->omitted_state = "raw keyed state in a format of its own";
    }
}

/* Parts of one state are equal. */
static int compare_states(const struct unkeyed_part *a, const struct unkeyed_part *b)
{
    int order = ORDER(a->stream == NULL, b->stream == NULL);
    if (order == 0)
        order = ORDER(a->offsets == NULL, b->offsets == NULL);
    return order ? order : bytes_compare(a->name.text, b->name.text);
}

static int compare_parts(const void *first, const void *second)
{
    const struct unkeyed_part *a = first;
    const struct unkeyed_part *b = second;
    int order = compare_states(a, b);
    return order ? order : ORDER(a->task, b->task);
}

static bool gather_states(struct flink_snapshot *snapshot, struct state_operator *op,
                          struct unkeyed_part *parts, size_t count)
{
    struct partition *partitions = arena_array(&snapshot->arena, count, sizeof *partitions);
    op->unkeyed = arena_array(&snapshot->arena, count, sizeof *op->unkeyed);
    op->unkeyed_count = 0;
    if (!parts || !partitions || !op->unkeyed)
        return false;
    qsort(parts, count, sizeof *parts, compare_parts);
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || compare_states(&parts[i - 1], &parts[i]) != 0)
            op->unkeyed[op->unkeyed_count++] = (struct state){.owner = op,
                                                              .name = parts[i].name,
                                                              .is_unkeyed = true,
                                                              .is_opaque = !parts[i].stream,
                                                              .engine_data = &parts[i],
                                                              .partitions = &partitions[i]};
        uint32_t group = (uint32_t)op->unkeyed[op->unkeyed_count - 1].partition_count++;
        partitions[i] = (struct partition){parts[i].task, group, group + 1, false};
    }
    return true;
}

int flink_load_unkeyed(struct state_operator *op)
{
    const struct operator_metadata *metadata = metadata_of(op);
    struct part_list list = {.snapshot = snapshot_of(op)};
    int error = 0;
    add_coordinator(&list, &metadata->coordinator);
    add_raw_keyed(&list, op);
    for (size_t i = 0; i < metadata->subtask_count && !error; i++)
        error = add_subtask(&list, &metadata->subtasks[i]);
    builder_free(&list.header_bytes);
    size_t count = list.parts.size / sizeof(struct unkeyed_part);
    struct unkeyed_part *parts = flink_keep_array(list.snapshot, &list.parts);
    if (!error && !gather_states(list.snapshot, op, parts, count))
        return error_with_errno(-ENOMEM, "cannot read %s", list.snapshot->path);
    return error;
}
