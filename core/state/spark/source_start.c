/*
 * sources/SOURCE/0, in which some sources note where they began.
 *
 *     Kafka    a zero byte; v1, except in Spark 2.1.0; the initial offsets
 *     a rate   v1, and the time of its start
 *
 * Other sources have offsets of the same forms, and files of their own. So only a file that starts
 * as these do, or is empty, is judged.
 */
#include "state/spark/files.h"

static int verify_initial_offsets(const char *path, struct bytes text)
{
    if (text.start[0] != 0)
        return 0;
    text = (struct bytes){text.start + 1, text.size - 1};
    int error = bytes_start_with(text, bytes_of("{")) ? 0 : take_version(path, &text, 1);
    json_auto_t *offsets = NULL;
    return error ? error : json_object_parse(path, text, &offsets);
}

static int verify_start_time(const char *path, struct bytes text)
{
    return bytes_start_with(bytes_of("v1\n"), text) ? file_is_damaged(path, "it is cut short") : 0;
}

int source_start_verify(const char *folder, bool is_kafka)
{
    struct path path = path_of("%s/0", folder);
    if (!io_exists(path.text))
        return 0;
    struct builder text = {.start = NULL};
    int error = file_read_verified(path.text, &text);
    if (!error && text.size == 0)
        error = file_is_damaged(path.text, "it is empty");
    else if (!error)
        error = (is_kafka ? verify_initial_offsets : verify_start_time)(path.text, built(&text));
    builder_free(&text);
    return error;
}
