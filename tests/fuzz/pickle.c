/* The input is a pickle. It must be refused with a cause, or give lines of valid JSON. */
#include "spark/values/pickle.h"

#include "base/error.h"
#include "tests/fuzz/fuzz.h"

#include <jansson.h>

enum {
    MEMORY_LIMIT = 1 << 20
};

/* jansson has no room for a lone surrogate, a NUL in a key, or a number beyond a double. */
static bool is_json(const uint8_t *line, size_t size)
{
    json_error_t cause;
    json_auto_t *json =
        json_loadb((const char *)line, size,
                   JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, &cause);
    return json || memmem(line, size, "\\ud", 3) ||
           json_error_code(&cause) == json_error_null_byte_in_key ||
           json_error_code(&cause) == json_error_stack_overflow ||
           json_error_code(&cause) == json_error_numeric_overflow;
}

static void check_pair(void *bytes_left, const struct pair *pair)
{
    size_t *left = bytes_left;
    require(pair->size > 0 && pair->size <= *left && is_json(pair->key.start, pair->key.size));
    *left -= pair->size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes pickle = {data, size};
    struct builder out = {.limit = MEMORY_LIMIT};
    struct error_catch refusal = {.visit = NULL};
    pickle_starts(pickle, size);
    pickle_holds_function(pickle);
    error_catch(&refusal);
    if (pickle_put_items(&out, pickle) != 0)
        require(refusal.first.cause[0] && out.size == 0);
    struct pair_visitor visitor = {check_pair, &(size_t){size}, .keys.limit = MEMORY_LIMIT};
    pickle_visit_pairs(pickle, &visitor);
    builder_free(&visitor.keys);
    error_release(&refusal);
    for (size_t at = 0; at < out.size && !out.has_failed;) {
        const uint8_t *end = memchr(out.start + at, '\n', out.size - at);
        require(end && is_json(out.start + at, (size_t)(end - out.start) - at));
        at = (size_t)(end - out.start) + 1;
    }
    builder_free(&out);
    return 0;
}
