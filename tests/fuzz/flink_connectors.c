/* The input is a source's split or its coordinator's state. What is recognized becomes JSON. */
#include "state/flink_types/connectors.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/flink_walk.h"

/* Adds the lengths that enclose it, which a fuzzer would rarely get right. */
static void put_versioned(struct builder *out, struct bytes input)
{
    put_big_endian(out, input.start[0] % 4, 4);
    put_big_endian(out, input.size - 1, 4);
    put_bytes(out, input.start + 1, input.size - 1);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    struct bytes input = {data, size};
    struct builder split = {.start = NULL};
    struct builder coordinator = {.start = NULL};
    struct builder out = {.start = NULL};
    struct builder id = {.start = NULL};
    put_big_endian(&split, size + 7, 4);
    put_versioned(&split, input);
    put_big_endian(&coordinator, 1, 4);
    put_versioned(&coordinator, input);
    bool is_known =
        connector_decode_element(bytes_of("SourceReaderState"), built(&split), &out, &id) ||
        connector_decode_element(bytes_of("topic-partition-offset-states"), input, &out, &id) ||
        connector_decode_coordinator(built(&coordinator), &out);
    require(is_known ? is_json_text(built(&out)) : out.size == 0 && id.size == 0);
    builder_free(&split);
    builder_free(&coordinator);
    builder_free(&out);
    builder_free(&id);
    return 0;
}
