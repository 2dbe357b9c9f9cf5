/* The input is a reply of the REST API. If it is JSON, the visits must give jansson's elements. */
#include "spark/live/rest.h"
#include "tests/fuzz/fuzz.h"

static int append(const json_t *element, void *array)
{
    return json_array_append_new(array, json_deep_copy(element));
}

/* `expected` may be NULL. */
static void check_visits(struct bytes text, const char *key, const json_t *expected)
{
    json_auto_t *visited = json_array();
    int error = json_visit_elements(text, key, append, visited);
    require(!json_is_array(expected) || (!error && json_equal(visited, expected)));
    require(json_is_array(expected) || !expected || error);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes text = {data, size};
    json_auto_t *whole = memchr(data, '\0', size) /* jansson takes one for the end of a number. */
                             ? NULL
                             : json_loadb((const char *)data, size, JSON_REJECT_DUPLICATES, NULL);
    check_visits(text, NULL, whole);
    check_visits(text, "partitions", json_object_get(whole, "partitions"));
    return 0;
}
