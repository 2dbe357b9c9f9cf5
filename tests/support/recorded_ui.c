#include "tests/support/recorded_ui.h"

#include "tests/support/files.h"
#include "tests/support/scratch.h"
#include "tests/support/text.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <zstd.h>

json_t *recording_load(const char *version)
{
    return recording_read(text(FIXTURES_DIR "/spark-queries/%s/replies.zst", version));
}

json_t *recording_read(const char *path)
{
    size_t packed_size = (size_t)stat_of(path).st_size;
    int fd = must(open(path, O_RDONLY));
    char *packed = map_shared(fd, PROT_READ);
    size_t size = ZSTD_getFrameContentSize(packed, packed_size);
    char *plain = malloc(size);
    cr_assert(plain && ZSTD_decompress(plain, size, packed, packed_size) == size);
    json_t *recording = json_loadb(plain, size, 0, NULL);
    free(plain);
    munmap(packed, packed_size);
    close(fd);
    cr_assert_not_null(recording);
    return recording;
}

void recording_replay(const json_t *recording, const char *moment, struct mock *mock)
{
    json_t *replies = json_object_get(recording, moment);
    cr_assert_not_null(replies, "%s was not recorded", moment);
    const char *file = scratch_path("reply");
    const char *path;
    const json_t *reply;
    json_object_foreach(replies, path, reply) {
        must(json_dump_file(reply, file, JSON_COMPACT));
        mock_order(mock, "reply %s '%s'", path, file);
    }
}
