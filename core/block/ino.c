#include "block/ino.h"

#include <stddef.h>

struct fixed_directory fixed_directory_of(vfs_ino ino)
{
    switch (ino) {
    case VFS_ROOT:
        return (struct fixed_directory){NULL, 0755};
    case VFS_MANAGERS:
        return (struct fixed_directory){NULL, 0};
    case VFS_WATCHED:
        return (struct fixed_directory){NULL, 0755};
    case VFS_LOCAL:
        return (struct fixed_directory){"local", 01777};
    case VFS_LOST_AND_FOUND:
        return (struct fixed_directory){"lost+found", 0700};
    default:
        return (struct fixed_directory){bfs_block_type_name(ino - VFS_FIRST_TYPE), 0755};
    }
}
