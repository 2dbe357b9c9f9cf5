#include "store/index/access.h"

#include "store/tree/xattr.h"

#include <endian.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* ---- Judging ---- */

/* The owner's entry decides, or else a named user's, or else those of the caller's groups together.
 */
struct verdict {
    const struct caller *caller;
    bool is_decided;
    bool is_allowed;
    bool is_in_any_group;
};

static void consider_user(struct verdict *verdict, uid_t user, bool allows)
{
    if (!verdict->is_decided && verdict->caller->uid == user)
        *verdict = (struct verdict){verdict->caller, .is_decided = true, .is_allowed = allows};
}

/* All users come before all groups. */
static void consider_group(struct verdict *verdict, gid_t group, bool allows)
{
    int is_member = verdict->is_decided ? 0 : caller_is_in_group(verdict->caller, group);
    verdict->is_allowed |= allows && is_member > 0;
    verdict->is_in_any_group |= allows ? is_member > 0 : is_member != 0;
}

static bool conclude(const struct verdict *verdict, bool allows_others)
{
    return verdict->is_decided || verdict->is_in_any_group ? verdict->is_allowed : allows_others;
}

static bool has_all(unsigned bits, unsigned wanted)
{
    return (bits & wanted) == wanted;
}

/* ---- A node ---- */

struct grant {
    unsigned tag;
    id_t id;
    bool allows;
};

/* Steps through an ACL, which the kernel has sorted by tag. The mode's group bits are its mask. */
static bool next_grant(const struct node *node, const struct xattr *acl, unsigned wanted,
                       size_t *at, struct grant *grant)
{
    struct posix_acl_xattr_entry entry;
    *at = *at ? *at + sizeof entry : sizeof(struct posix_acl_xattr_header);
    if (!acl || *at + sizeof entry > acl->size)
        return false;
    memcpy(&entry, acl->value + *at, sizeof entry);
    *grant = (struct grant){le16toh(entry.e_tag), le32toh(entry.e_id),
                            has_all(le16toh(entry.e_perm) & node->mode >> 3, wanted)};
    return true;
}

bool rights_allow(const struct node *node, unsigned wanted, const struct caller *caller)
{
    const struct xattr *acl =
        node_is_foreign(node) || S_ISDIR(node->mode) ? xattr_find(node, XATTR_ACL) : NULL;
    struct verdict verdict = {.caller = caller};
    struct grant grant;
    consider_user(&verdict, node->uid, has_all(node->mode >> 6, wanted));
    if (!acl)
        consider_group(&verdict, node->gid, has_all(node->mode >> 3, wanted));
    for (size_t at = 0; next_grant(node, acl, wanted, &at, &grant);) {
        if (grant.tag == ACL_USER)
            consider_user(&verdict, grant.id, grant.allows);
        else if (grant.tag == ACL_GROUP || grant.tag == ACL_GROUP_OBJ)
            consider_group(&verdict, grant.tag == ACL_GROUP ? grant.id : node->gid, grant.allows);
    }
    return conclude(&verdict, has_all(node->mode, wanted));
}

/* ---- A stored rule ---- */

void rights_describe(const struct node *node, unsigned wanted, struct builder *rule)
{
    const struct xattr *acl = xattr_find(node, XATTR_ACL);
    struct grant grant;
    bool allows_group = has_all(node->mode >> 3, wanted);
    for (size_t at = 0; next_grant(node, acl, wanted, &at, &grant);)
        allows_group = grant.tag == ACL_GROUP_OBJ ? grant.allows : allows_group;
    mode_t mode = (has_all(node->mode >> 6, wanted) ? S_IXUSR : 0) | (allows_group ? S_IXGRP : 0) |
                  (has_all(node->mode, wanted) ? S_IXOTH : 0);
    if (!acl && mode == (S_IXUSR | S_IXGRP | S_IXOTH))
        return;
    char word[40];
    put_bytes(rule, word,
              (size_t)snprintf(word, sizeof word, " %u:%u:%03o", node->uid, node->gid, mode));
    for (size_t at = 0; next_grant(node, acl, wanted, &at, &grant);)
        if (grant.tag == ACL_USER || grant.tag == ACL_GROUP)
            put_bytes(rule, word,
                      (size_t)snprintf(word, sizeof word, ",%c%u=%d",
                                       grant.tag == ACL_USER ? 'u' : 'g', grant.id, grant.allows));
}

/* Reads the number that follows one separating character. */
static unsigned take_number(const char **text, int base)
{
    char *end;
    unsigned long number = strtoul(*text + (**text != '\0'), &end, base);
    *text = end;
    return (unsigned)number;
}

static bool take_rule(const char **text, const struct caller *caller)
{
    struct verdict verdict = {.caller = caller};
    uid_t owner = take_number(text, 10);
    gid_t group = take_number(text, 10);
    mode_t mode = take_number(text, 8);
    consider_user(&verdict, owner, mode & S_IXUSR);
    while (**text == ',') {
        bool is_user = *++*text == 'u';
        id_t id = take_number(text, 10);
        (is_user ? consider_user : consider_group)(&verdict, id, take_number(text, 10));
    }
    consider_group(&verdict, group, mode & S_IXGRP);
    return conclude(&verdict, mode & S_IXOTH);
}

bool rights_allow_described(const char *text, const struct caller *caller)
{
    while (*text == ' ')
        if (!take_rule(&text, caller))
            return false;
    return true;
}
