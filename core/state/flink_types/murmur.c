#include "state/flink_types/murmur.h"

#include <bsd/sys/endian.h>
#include <sys/param.h>

#define ROTATE(number, bits) ((number) << (bits) | (number) >> (8 * sizeof(number) - (bits)))

uint32_t murmur_32(struct bytes words, uint32_t seed)
{
    uint32_t hash = seed;
    for (size_t at = 0; at + 4 <= words.size; at += 4) {
        uint32_t word = le32dec(words.start + at) * UINT32_C(0xcc9e2d51);
        hash ^= ROTATE(word, 15) * UINT32_C(0x1b873593);
        hash = ROTATE(hash, 13) * 5 + UINT32_C(0xe6546b64);
    }
    hash ^= (uint32_t)words.size;
    hash = (hash ^ hash >> 16) * UINT32_C(0x85ebca6b);
    hash = (hash ^ hash >> 13) * UINT32_C(0xc2b2ae35);
    return hash ^ hash >> 16;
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
