/* The engines whose state blockfs can read. Only this folder knows them by name. */
#ifndef BLOCKFS_STATE_QUERIES_ENGINES_H
#define BLOCKFS_STATE_QUERIES_ENGINES_H

#include "state/interface/place.h"

/* Finds out which engine wrote what is at a path or a file: URI. Failures raise errors. */
int place_find(const char *given, struct state_place *place);

#endif
