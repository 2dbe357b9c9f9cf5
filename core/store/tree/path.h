/* The way from a node up to the root. */
#pragma once

#include "store/tree/node.h"

/* For the log: a path from the mount's root, or a foreign node's absolute one, shortened at the
 * front if need be. */
struct path_text {
    char text[1024];
};
struct path_text node_path(const struct node *node);
struct path_text node_path_of_name(const struct node *parent, const char *name);

/* A directory lies within itself. */
bool node_lies_within(const struct node *directory, const struct node *ancestor);

/*
 * For a catalog that has just been loaded, and may be damaged: whether the directory's parents lead
 * round in a circle. Asking this of all directories takes linear time in all.
 */
bool node_lies_in_circle(const struct tree *tree, struct node *directory);
