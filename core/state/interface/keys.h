/* A state's keys, one key group at a time, and their names as files. Failures raise an error. */
#pragma once

#include "base/file_name.h"
#include "state/interface/reader.h"

struct key_summary {
    size_t offset; /* of its serialized form in `bytes` */
    size_t length;
    uint64_t entries;
    uint64_t size; /* of its entries, keys and values */
};

/* The distinct keys of one group, in the order of their bytes. Starts as all zeros. */
struct group_keys {
    uint32_t group;
    size_t count;
    struct builder summaries;
    struct builder bytes;
};

/*
 * Replaces `keys` by those of the first selected group that has any, and returns 1. Returns 0 if
 * all of the groups are empty.
 */
int keys_of_next_group(const struct state *state, struct selection groups, struct group_keys *keys);
void group_keys_free(struct group_keys *keys);

/* Both the summary and `key` live until `keys` is replaced or freed. */
const struct key_summary *group_key(const struct group_keys *keys, size_t index, struct bytes *key);

/*
 * Encodes a key as a person types it into `key`, and selects that key in the groups where it is
 * expected. The selection borrows from `key`, which the caller frees. False if the text is no key
 * of this state, or if `key` ran out of memory.
 */
bool state_select_key(const struct state *state, struct bytes text, struct builder *key,
                      struct selection *selection);

/*
 * Asked once a search for `text` has found nothing. False means that the key is absent. True means
 * that no key of this state could be typed so, or that blockfs cannot tell, and appends the reason
 * to `why` as a phrase, such as "it has no column 'amonut'; its keys are (amount BIGINT)".
 */
bool state_refuses_key(const struct state *state, struct bytes text, struct builder *why);

/* Appends a stored key as JSON. If it cannot be decoded, appends nothing and returns false. */
bool state_key_json(const struct state *state, struct bytes key, struct builder *out);

/*
 * A key is named by its text if state_select_key() finds it from that text. Any other key gets a
 * tag in its name, which holds its group and a hash of its bytes.
 */
struct file_name key_file_name(const struct state *state, uint32_t group, struct bytes key);

/*
 * The reverse of key_file_name(), with `key` and `selection` as for state_select_key(). -ENOENT if
 * no key can have this name. Success does not mean that the key has entries.
 */
int key_of_file_name(const struct state *state, const char *name, struct builder *key,
                     struct selection *selection);
