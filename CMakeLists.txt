cmake_minimum_required(VERSION 3.22)
project(blockfs VERSION 1.0.0 LANGUAGES C
    DESCRIPTION "FUSE filesystem for Apache Spark's blocks, and for Spark's and Flink's state")

option(BLOCKFS_WERROR "Treat warnings as errors" OFF)
option(BLOCKFS_FUZZ "Link the fuzz targets with libFuzzer, which needs clang" OFF)
set(BLOCKFS_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
set(BLOCKFS_FUSE_PREFIX "" CACHE PATH
    "Folder with include/fuse3 and lib/libfuse3.a to use instead of the system's libfuse")

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
# Optimized builds keep their assertions: stopping is better than storing a wrong byte.
string(REPLACE "-DNDEBUG" "" CMAKE_C_FLAGS_RELWITHDEBINFO "${CMAKE_C_FLAGS_RELWITHDEBINFO}")

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64 BLOCKFS_VERSION="${PROJECT_VERSION}")
add_compile_options(
    -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wundef -Wvla
    -Wpointer-arith -Wimplicit-fallthrough -fstack-protector-strong
    -fno-semantic-interposition)
if(BLOCKFS_WERROR)
    add_compile_options(-Werror)
endif()
if(BLOCKFS_SANITIZE)
    add_compile_options(
        -fsanitize=${BLOCKFS_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${BLOCKFS_SANITIZE})
endif()
if(BLOCKFS_FUZZ)
    # clang does not read the comments with which uthash marks its fall-throughs.
    add_compile_options(-fsanitize=fuzzer-no-link -Wno-implicit-fallthrough)
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(CORE_LIBS REQUIRED IMPORTED_TARGET
    sqlite3>=3.38 jansson libbsd libxxhash liblz4 libzstd snappy liblzf libisal)
pkg_check_modules(PROGRAM_LIBS REQUIRED IMPORTED_TARGET smartcols libmicrohttpd)
# The shared library needs none of these, and does without them.
pkg_check_modules(AVRO REQUIRED IMPORTED_TARGET avro-c)
pkg_check_modules(ZIP REQUIRED IMPORTED_TARGET libzip)
pkg_check_modules(NETWORK REQUIRED IMPORTED_TARGET libcurl>=7.85 libcrypto)
pkg_check_modules(MOUNT REQUIRED IMPORTED_TARGET mount)

add_library(fuse INTERFACE)
target_compile_definitions(fuse INTERFACE FUSE_USE_VERSION=312)
if(BLOCKFS_FUSE_PREFIX)
    target_include_directories(fuse SYSTEM INTERFACE "${BLOCKFS_FUSE_PREFIX}/include/fuse3")
    target_link_libraries(fuse INTERFACE "${BLOCKFS_FUSE_PREFIX}/lib/libfuse3.a" ${CMAKE_DL_LIBS})
else()
    pkg_check_modules(FUSE REQUIRED IMPORTED_TARGET fuse3>=3.14)
    target_link_libraries(fuse INTERFACE PkgConfig::FUSE)
endif()

include(tools/layers.cmake)

# The layers in two archives, for the program and for the tests, which may include any header.
add_library(core STATIC ${core_objects})
target_include_directories(core PUBLIC core/include core .)
target_link_libraries(core PUBLIC
    PkgConfig::CORE_LIBS PkgConfig::AVRO PkgConfig::ZIP PkgConfig::MOUNT PkgConfig::NETWORK
    Threads::Threads m)

# RocksDB is loaded at run time, when a snapshot needs it, so only its header and name are used here.
pkg_check_modules(ROCKSDB REQUIRED rocksdb)
string(REGEX MATCH "^[0-9]+\\.[0-9]+" rocksdb_series ${ROCKSDB_VERSION})
set_source_files_properties(core/state/interface/rocks.c PROPERTIES
    COMPILE_DEFINITIONS ROCKSDB_LIBRARY="librocksdb.so.${rocksdb_series}"
    INCLUDE_DIRECTORIES "${ROCKSDB_INCLUDE_DIRS}")
target_link_libraries(core PUBLIC ${CMAKE_DL_LIBS})

add_library(program STATIC ${fs_objects} ${tools_objects})
target_link_libraries(program PUBLIC core fuse PkgConfig::PROGRAM_LIBS)
add_executable(blockfs tools/cli/main.c)
target_link_libraries(blockfs PRIVATE program)

add_executable(launcher EXCLUDE_FROM_ALL tools/packaging/bundle/launcher.c)
target_link_options(launcher PRIVATE -static)

add_subdirectory(tools/packaging)

add_subdirectory(tests/fuzz)

pkg_check_modules(CRITERION IMPORTED_TARGET criterion)
if(CRITERION_FOUND)
    enable_testing()
    add_subdirectory(tests)
endif()
