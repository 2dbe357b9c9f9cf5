/* views/spark/MANAGER/XX/NAME: any manager's blocks, in the layout that Spark gives them. */
#ifndef BLOCKFS_FS_VIEWS_SPARK_H
#define BLOCKFS_FS_VIEWS_SPARK_H

#include "fs/session/view.h"

/* The view of MANAGER/. Give it to managers_view_make(). */
extern const struct view spark_manager_view;

#endif
