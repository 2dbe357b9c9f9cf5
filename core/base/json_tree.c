#include "base/json_tree.h"

#include <errno.h>
#include <stdio.h>

enum {
    MAX_VALUES = 500000
};

/* Each value but the outermost follows a comma or an opening bracket. */
static size_t most_values_in(struct bytes text)
{
    size_t count = 1;
    bool is_quoted = false;
    for (size_t at = 0; at < text.size; at++) {
        uint8_t byte = text.start[at];
        at += is_quoted && byte == '\\';
        is_quoted ^= byte == '"';
        count += !is_quoted && (byte == ',' || byte == '[' || byte == '{');
    }
    return count;
}

int json_load_bounded(struct bytes text, size_t flags, json_t **json, json_error_t *cause)
{
    *json = NULL;
    if (most_values_in(text) > MAX_VALUES) {
        snprintf(cause->text, sizeof cause->text, "it has more JSON values than the limit of %d",
                 MAX_VALUES);
        return -EFBIG;
    }
    *json = json_loadb(text.size > 0 ? (const char *)text.start : "", text.size, flags, cause);
    if (*json)
        return 0;
    return json_error_code(cause) == json_error_out_of_memory ? -ENOMEM : -EINVAL;
}

json_t *json_text(const char *bytes)
{
    json_t *string = bytes ? json_string(bytes) : json_null();
    if (string)
        return string;
    struct builder escaped = {.start = NULL};
    for (const uint8_t *byte = (const uint8_t *)bytes; byte && *byte; byte++) {
        if (*byte < 0x80 && *byte != '\\') {
            put_byte(&escaped, *byte);
        } else {
            put_string(&escaped, "\\x");
            put_hex(&escaped, (struct bytes){byte, 1});
        }
    }
    const char *text = builder_string(&escaped);
    string = escaped.has_failed ? NULL : json_string(text);
    builder_free(&escaped);
    return string;
}
