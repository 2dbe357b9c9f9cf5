/* Where S3 is, as Amazon's own tools work it out from the environment and ~/.aws. */
#pragma once

#include "io/io.h"

/* Each is empty if nothing sets it. */
struct aws_settings {
    struct path profile;
    struct path endpoint;
    struct path region;
    struct path ca_bundle;
};

struct aws_settings aws_settings_of_environment(void);

/*
 * Fills in those that are still empty from a credentials or config file, which need not exist.
 * Fails as fopen() does, since a file that cannot be read may name an endpoint.
 */
int aws_settings_read(const char *path, struct aws_settings *settings);

/* The value of an environment variable without the space around it, or else "". */
struct path variable_of(const char *name);
