/* One segment's rows, as lines of JSON. stat() gives the exact size, so a lookup reads them. */
#ifndef BLOCKFS_FS_VIEWS_ROWS_FILE_H
#define BLOCKFS_FS_VIEWS_ROWS_FILE_H

#include "fs/views/decoded_file.h"
#include "fs/views/schemas.h"

/* What the files of views/rows share. It must outlive them. */
struct rows_context {
    struct decoding *decoding;
    struct schemas *schemas;
};

/*
 * As decoded_file_look_up(), for a segment of the shuffle at `place`. If it holds no rows, or they
 * do not fit the schema, this logs why and fails with -EIO.
 */
int rows_file_look_up(const struct rows_context *context, struct vfs_name at, const char *owner,
                      const struct schema_place *place, struct view_node **found);

#endif
