/*
 * Where to find the files that distributions keep in different places, or lack. The tarball and the
 * image bring their own, below the prefix. Both texts live as long as the process, and any thread
 * may ask for them.
 */
#pragma once

/* The folder above the running program's, such as "/usr/bin/..". If that is unknown, "/usr". */
const char *installed_prefix(void);

/*
 * The PEM file of the authorities to trust: $SSL_CERT_FILE, or else the host's, or else our own.
 * NULL if there is none. A relative name is taken from the directory of the first call.
 */
const char *installed_certificates(void);
