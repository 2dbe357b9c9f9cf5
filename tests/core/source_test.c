#include "spark/managers/source.h"

#include <criterion/criterion.h>
#include <string.h>

Test(source, a_stem_lies_within_its_name)
{
    static const char *const cases[][2] = {
        {"shuffle_1_2_0.checksum.CRC32", "shuffle_1_2_0"},
        {"shuffleMerged_app-1_1_2_3.data", "shuffleMerged_app-1_1_2_3"},
        {"shuffleMerged_1_2_3", "shuffleMerged_1_2_3"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct found_block block;
        cr_assert(list_scope_admits(&(struct list_scope){.prefix = NULL}, cases[i][0], &block));
        cr_assert_eq(block.stem_length, strlen(cases[i][1]), "%s", cases[i][0]);
    }
}
