/* The process that made a manager's folder. */
#pragma once

#include "spark/managers/jvm.h"
#include "store/tree/node.h"

/* Each is empty if it is unknown. */
struct owner {
    char process[PROCESS_ID_TEXT_SIZE];
    struct spark_names names;
};

void owner_describe(const struct spark_jvm *jvm, struct owner *owner);

/* Under local/, any process can be an owner. This reads /proc, so the caller holds no lock. */
void owner_find(pid_t thread, struct owner *owner);

/* These need tree->lock. */
void owner_record(struct tree *tree, struct node *manager_dir, const struct owner *owner);
void owner_forget(struct tree *tree, struct node *manager_dir);
bool owner_of(const struct node *manager_dir, struct process_id *process);
