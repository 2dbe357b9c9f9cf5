/* The input has a key group of raw timers, which runs up to the next one or to the end. */
#include "tests/fuzz/fuzz.h"
#include "tests/support/flink_walk.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes magic = bytes_of("\xf1\xcd\x85\x9f");
    struct cursor start = cursor_over((struct bytes){data, size});
    if (!skip_to(&start, magic))
        return 0;
    struct cursor end = start;
    take_bytes(&end, magic.size);
    skip_to(&end, magic);
    require(walk_raw_timers(taken_since(&start, &end)).failures == 0);
    return 0;
}
