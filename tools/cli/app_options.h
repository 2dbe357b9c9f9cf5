/* The options of every command that takes a running application's URL. */
#pragma once

#include "spark/live/live.h"
#include "tools/cli/options.h"

extern struct live_settings app_settings;

/* Calls `run`. If an operand is a URL, Ctrl-C or a closed pipe first lets its transfers end. */
int run_sparing_apps(int (*run)(struct words operands), struct words operands);

/* The same, and removes the copies of an event log, which may be NULL, however the command ends. */
int run_with_log(const char *log, int (*run)(struct words operands), struct words operands);

/* Rows for a command's table. */
/* clang-format off */
#define APP_OPTIONS                                                                                \
    {"secret-file", "PATH", .text = &app_settings.secret_file,                                     \
     .help = "for a URL: the file that holds the secret of spark.authenticate"},                   \
    {"ca-file", "PATH", .text = &app_settings.ca_file,                                             \
     .help = "for a URL: the certificates to trust, instead of the system's"},                     \
    {"fetch-objects", .flag = &app_settings.fetches_objects,                                       \
     .help = "for a URL: also fetch partitions that are held as the JVM's objects. One that "      \
             "cannot be serialized then stays locked in its executor for good"}
/* clang-format on */

/* A paragraph for a command's description. */
#define APP_DESCRIPTION \
    "\nA DIR may also be the URL of a running application's UI, as in http://driver:4040.\n"
