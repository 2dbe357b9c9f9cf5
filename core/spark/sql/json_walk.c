#include "spark/sql/json_walk.h"

struct json_walk json_walk_over(struct bytes text, uint8_t opener)
{
    bool is_object = opener == '{';
    text = bytes_trimmed(text);
    if (text.size < 2 || text.start[0] != opener ||
        text.start[text.size - 1] != (is_object ? '}' : ']'))
        return (struct json_walk){.has_failed = true};
    struct bytes inside = bytes_trimmed((struct bytes){text.start + 1, text.size - 2});
    return (struct json_walk){inside, is_object, .has_more = inside.size > 0};
}

/* Takes the text up to the next `mark` that is in no string or brackets, or else all that is left.
 */
static struct bytes take_until(struct json_walk *walk, uint8_t mark)
{
    struct bytes text = walk->rest;
    bool is_quoted = false;
    size_t at = 0;
    for (long depth = 0; at < text.size; at++) {
        uint8_t byte = text.start[at];
        if (is_quoted && byte == '\\' && at + 1 < text.size)
            at++;
        else if (byte == '"')
            is_quoted = !is_quoted;
        else if (!is_quoted && depth == 0 && byte == mark)
            break;
        else if (!is_quoted)
            depth += (byte == '{' || byte == '[') - (byte == '}' || byte == ']');
    }
    walk->has_more = at < text.size;
    walk->rest = (struct bytes){text.start + at + walk->has_more, text.size - at - walk->has_more};
    struct bytes taken = bytes_trimmed((struct bytes){text.start, at});
    walk->has_failed |= taken.size == 0;
    return taken;
}

bool json_walk_next(struct json_walk *walk, struct bytes *name, struct bytes *value)
{
    if (!walk->has_more || walk->has_failed)
        return false;
    *name = walk->is_object ? take_until(walk, ':') : bytes_of("");
    *value = take_until(walk, ',');
    return !walk->has_failed;
}
