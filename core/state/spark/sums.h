/*
 * The checksums that lie beside a checkpoint's files. Spark 4.1 writes FILE.crc for the files of a
 * store, and Hadoop writes .FILE.crc for any file on a local disk. A copy may have lost either, and
 * Spark then goes on without it. It refuses a file that does not match its own. It does not look at
 * Hadoop's, but a file that fails that is not what Spark wrote either.
 */
#ifndef BLOCKFS_STATE_SPARK_SUMS_H
#define BLOCKFS_STATE_SPARK_SUMS_H

/*
 * Reads all of the file if it has a checksum. -ENOENT if the file is missing, and -EIO if it does
 * not match. Failures raise errors.
 */
int sums_verify(const char *path);

#endif
