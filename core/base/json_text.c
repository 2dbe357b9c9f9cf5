#include "base/json_text.h"

#include "base/builder.h"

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
