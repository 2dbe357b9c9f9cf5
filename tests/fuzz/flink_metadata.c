/* The input is a _metadata file. What is accepted stays within its bytes and its key groups. */
#include "state/flink/metadata.h"
#include "tests/fuzz/fuzz.h"

static void check_handle(struct bytes file, const struct stream_handle *handle)
{
    if (handle->kind == HANDLE_INLINE && handle->size > 0)
        require(handle->bytes >= file.start &&
                handle->bytes + handle->size <= file.start + file.size);
    require(handle->offset + handle->size >= handle->size);
}

static void check_keyed(struct bytes file, const struct keyed_handle *keyed, uint32_t groups)
{
    require(keyed->first_group + keyed->group_count <= groups);
    require((keyed->format != KEYED_CANONICAL && keyed->format != KEYED_GROUPS) ||
            keyed->offsets.size == (size_t)keyed->group_count * 8);
    check_handle(file, &keyed->stream);
    for (size_t i = 0; i < keyed->file_count; i++)
        check_handle(file, &keyed->files[i].handle);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes file = {data, size};
    struct arena arena = {.has_failed = false};
    struct metadata metadata;
    const char *refusal = metadata_parse(file, &arena, &metadata);
    for (size_t i = 0; !refusal && i < metadata.operator_count; i++) {
        const struct operator_metadata *op = &metadata.operators[i];
        for (size_t j = 0; j < op->subtask_count; j++) {
            check_keyed(file, &op->subtasks[j].keyed, op->max_parallelism);
            check_keyed(file, &op->subtasks[j].raw_keyed, op->max_parallelism);
            check_handle(file, &op->subtasks[j].unkeyed.stream);
        }
        check_handle(file, &op->coordinator);
    }
    arena_free(&arena);
    return 0;
}
