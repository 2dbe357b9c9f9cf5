#include "base/size_text.h"

#include <bsd/libutil.h>

struct size_text size_text(uint64_t bytes)
{
    struct size_text size;
    /* humanize_number picks the smallest unit that fits, so the buffer sets the precision. */
    humanize_number(size.text, sizeof size.text, bytes > INT64_MAX ? INT64_MAX : (int64_t)bytes, "",
                    HN_AUTOSCALE, HN_B | HN_NOSPACE | HN_DECIMAL);
    return size;
}
