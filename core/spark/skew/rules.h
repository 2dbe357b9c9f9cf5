/* The rules behind a diagnosis. They may count more reducers, and they raise their failures. */
#pragma once

#include "spark/skew/diagnosis.h"
#include "spark/skew/profile.h"

/* imbalance.c: false if the plan alone shows that the sizes of the reducers do no harm. */
bool imbalance_can_matter(const struct profile *profile);

/* Takes a profile whose suspects are counted. It sets the cause, and whom that blames. */
int imbalance_judge(struct profile *profile, struct diagnosis *diagnosis);

/*
 * join_output.c: whether the join that reads `one` can put out more rows than it reads, and may
 * meet those of `other`: as its partner's, or through an earlier join of the same stage.
 */
bool join_can_multiply(const struct logged_shuffle *one, const struct logged_shuffle *other);

/*
 * Takes the sides of such a join, with their suspects counted. They may be the same. If the join
 * multiplies, this replaces both diagnoses.
 */
int join_judge(struct profile *const sides[2], struct diagnosis *const diagnoses[2]);

/* Whether a join multiplies, by the rows of both its sides and those that it puts out. */
bool join_multiplies_all(double input, double output);

/* As join_judge(), for an RDD's shuffle, which may hold both sides of a join of PySpark's. */
int join_judge_records(struct profile *profile, struct diagnosis *diagnosis);
