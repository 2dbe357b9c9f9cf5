/* A computed file whose bytes are fixed at its lookup: its size is exact, and it never tears. */
#ifndef BLOCKFS_FS_VIEWS_TEXT_H
#define BLOCKFS_FS_VIEWS_TEXT_H

#include "fs/session/view.h"

/*
 * Makes a file of `text`, a string from malloc(), and takes ownership of that even if it fails with
 * -ENOMEM. No two of these files have the same version.
 */
int text_make(char *text, struct view_node **node);

#endif
