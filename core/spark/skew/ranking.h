/*
 * Holds the shuffles that have been judged until all are, and puts the costliest first. It keeps
 * only those that may be shown, and of each little more than will be shown.
 */
#pragma once

#include "spark/skew/skew.h"

/* It is allocated, since its keys must not move. `causes` points into it. */
struct finding {
    struct shuffle_stats stats;
    struct hot_keys keys;
    struct diagnosis diagnosis;
    struct causes causes;
    bool is_unreadable;
    struct finding *next;
};

void finding_free(struct finding *finding);

/* All zeros is empty. */
struct ranking {
    struct finding *troubled; /* the repeats among them only if the skew wants all */
    struct finding *healthy;  /* likewise */
};

/* Takes the finding, adds it to the skew's summary, and frees it unless it may be visited. */
void ranking_add(struct ranking *ranking, struct skew *skew, struct finding *finding);

/* Hands over the findings, in their order. */
struct finding *ranking_finish(struct ranking *ranking);
