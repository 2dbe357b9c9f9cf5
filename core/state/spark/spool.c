#include "state/spark/records.h"

#include "base/error.h"
#include "io/scratch.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

struct spool {
    struct records records;
    FILE *file;
    bool is_being_read;
    struct builder bytes; /* of the last record that was read */
    char buffer[64 * 1024];
};

struct head {
    uint32_t kind;
    uint32_t key_size;
    uint32_t value_size;
};

static int next_record(struct records *records, struct record *record)
{
    struct spool *spool = (struct spool *)records;
    struct head head;
    if (!spool->is_being_read && fseeko(spool->file, 0, SEEK_SET) < 0)
        return scratch_failure(-errno);
    spool->is_being_read = true;
    if (fread_unlocked(&head, sizeof head, 1, spool->file) != 1 && !ferror_unlocked(spool->file))
        return 0;
    size_t size = ferror_unlocked(spool->file) ? 0 : (size_t)head.key_size + head.value_size;
    if (!builder_grow(&spool->bytes, size + 1))
        return error_with_errno(-ENOMEM, "cannot read from the scratch folder");
    if (ferror_unlocked(spool->file) ||
        fread_unlocked(spool->bytes.start, 1, size, spool->file) != size)
        return scratch_failure(-EIO);
    *record = (struct record){head.kind,
                              {spool->bytes.start, head.key_size},
                              {spool->bytes.start + head.key_size, head.value_size}};
    return 1;
}

static void close_spool(struct records *records)
{
    struct spool *spool = (struct spool *)records;
    fclose(spool->file);
    builder_free(&spool->bytes);
    free(spool);
}

static int make_spool(struct records **made)
{
    struct spool *spool = calloc(1, sizeof *spool);
    if (!spool)
        return error_with_errno(-ENOMEM, "cannot write to the scratch folder");
    int error = scratch_file(&spool->file);
    if (error) {
        free(spool);
        return error;
    }
    setvbuf(spool->file, spool->buffer, _IOFBF, sizeof spool->buffer);
    spool->records = (struct records){.next = next_record, .close = close_spool};
    *made = &spool->records;
    return 0;
}

int spool_write(struct records **spool, const struct record *record)
{
    int error = *spool ? 0 : make_spool(spool);
    if (!*spool)
        return error;
    FILE *file = ((struct spool *)*spool)->file;
    struct head head = {record->kind, (uint32_t)record->key.size, (uint32_t)record->value.size};
    if (fwrite_unlocked(&head, sizeof head, 1, file) != 1 ||
        fwrite_unlocked(record->key.start, 1, head.key_size, file) != head.key_size ||
        fwrite_unlocked(record->value.start, 1, head.value_size, file) != head.value_size)
        return scratch_failure(-errno);
    return 0;
}
