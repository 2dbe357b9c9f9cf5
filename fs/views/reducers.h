/* views/reducers/MANAGER/S/R/shuffle_S_M_R: what each reducer fetches, read from the indexes. */
#ifndef BLOCKFS_FS_VIEWS_REDUCERS_H
#define BLOCKFS_FS_VIEWS_REDUCERS_H

#include "fs/session/view.h"

/*
 * The view of MANAGER/. Give it to managers_view_make(). If the manager_node has an application, it
 * shows all managers of that instead. If it has `rows`, each segment shows as its rows, as in
 * views/rows.
 */
extern const struct view reducers_manager_view;

#endif
