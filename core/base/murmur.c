#include "base/murmur.h"

#include <bsd/sys/endian.h>
#include <sys/param.h>

uint32_t murmur_32(struct bytes bytes, uint32_t seed)
{
    uint32_t hash = seed;
    size_t at = 0;
    for (; at + 4 <= bytes.size; at += 4)
        hash = murmur_mix(hash, le32dec(bytes.start + at));
    for (; at < bytes.size; at++)
        hash = murmur_mix(hash, (uint32_t)(int8_t)bytes.start[at]);
    return murmur_finish(hash, bytes.size);
}

static uint64_t avalanche(uint64_t hash)
{
    hash = (hash ^ hash >> 33) * UINT64_C(0xff51afd7ed558ccd);
    hash = (hash ^ hash >> 33) * UINT64_C(0xc4ceb9fe1a85ec53);
    return hash ^ hash >> 33;
}

void murmur_128(struct bytes bytes, uint8_t hash[16])
{
    const uint64_t first_factor = UINT64_C(0x87c37b91114253d5);
    const uint64_t second_factor = UINT64_C(0x4cf5ad432745937f);
    uint64_t low = 0;
    uint64_t high = 0;
    for (size_t at = 0; at < bytes.size; at += 16) {
        uint8_t block[16] = {0};
        bool is_whole = bytes.size - at >= sizeof block;
        memcpy(block, bytes.start + at, MIN(bytes.size - at, sizeof block));
        uint64_t first = le64dec(block) * first_factor;
        uint64_t second = le64dec(block + 8) * second_factor;
        low ^= ROTATE(first, 31) * second_factor;
        if (is_whole)
            low = (ROTATE(low, 27) + high) * 5 + 0x52dce729;
        high ^= ROTATE(second, 33) * first_factor;
        if (is_whole)
            high = (ROTATE(high, 31) + low) * 5 + 0x38495ab5;
    }
    low = (low ^ bytes.size) + (high ^ bytes.size);
    high = avalanche((high ^ bytes.size) + low);
    low = avalanche(low) + high;
    le64enc(hash, low);
    le64enc(hash + 8, high + low);
}
