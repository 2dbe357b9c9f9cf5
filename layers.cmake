# The layers of the code, lowest first. docs/architecture.md says what each is for.
#
# Each folder is a target that sees its own headers and those of the layers that it USES, directly
# or through others. To include any other header fails to compile. A layer can use only what is
# listed before it, so the layers cannot form a circle.

function(layer folder)
    cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "USES;LIBRARIES")
    string(REPLACE "/" "-" target ${folder})
    string(REGEX MATCH "^[a-z]+" top ${folder})
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c)
    add_library(${target} OBJECT ${sources})

    # Headers are included by their paths, so the layer gets a tree in which only its folder exists.
    string(REGEX REPLACE "^core/" "" included_as ${folder})
    set(include_root ${PROJECT_BINARY_DIR}/layers/${top}/${target})
    cmake_path(GET included_as PARENT_PATH parent)
    file(MAKE_DIRECTORY ${include_root}/${parent})
    if(NOT EXISTS ${include_root}/${included_as})
        file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${include_root}/${included_as} SYMBOLIC)
    endif()
    target_include_directories(${target} PUBLIC ${include_root} core/include)

    list(TRANSFORM layer_USES REPLACE "/" "-")
    foreach(used ${layer_USES})
        if(NOT TARGET ${used})
            message(FATAL_ERROR "${folder} uses ${used}, which is not listed below it")
        endif()
    endforeach()
    target_link_libraries(${target} PUBLIC ${layer_USES} ${layer_LIBRARIES})
    set(${top}_objects ${${top}_objects} $<TARGET_OBJECTS:${target}> PARENT_SCOPE)
endfunction()

layer(core/base LIBRARIES PkgConfig::CORE_LIBS)
layer(core/block USES core/base)
layer(core/client USES core/base LIBRARIES PkgConfig::MOUNT)
layer(core/state/encoding USES core/base)

# Spark's processes and file formats.
layer(core/spark/process USES core/base)
layer(core/spark/index USES core/base)
layer(core/spark/codec USES core/spark/index)
layer(core/spark/stream USES core/spark/codec core/block)
layer(core/spark/sql USES core/state/encoding)
layer(core/spark/rows USES core/spark/sql)

# The store.
layer(core/store/common USES core/base)
layer(core/store/memory USES core/store/common)
layer(core/store/disk USES core/store/common)
layer(core/store/catalog USES core/store/disk)
layer(core/store/tree USES core/store/catalog core/store/memory)
layer(core/store/index USES core/store/tree core/spark/process)
layer(core/store/commit USES core/store/index)
layer(core/store/space USES core/store/commit)
layer(core/store/data USES core/store/space)
layer(core/store/watch USES core/store/data)
layer(core/store/ops USES core/store/watch core/spark/index core/block)
layer(core/store/open USES core/store/ops)
layer(core/fsck USES core/store/catalog)

# What the commands do with Spark's directories.
layer(core/spark/scan USES core/spark/stream core/spark/process core/client core/store/disk)
layer(core/spark/shuffle USES core/spark/scan core/spark/rows)
layer(core/spark/keys USES core/spark/shuffle)
layer(core/spark/events USES core/spark/codec core/block)
layer(core/spark/skew USES core/spark/keys core/spark/events)
layer(core/spark/verify USES core/spark/scan)
layer(core/spark/gc USES core/client)

# The state of streaming engines.
layer(core/state/storage USES core/base)
layer(core/state/interface USES core/state/encoding)
layer(core/flink/serializers USES core/state/encoding LIBRARIES PkgConfig::AVRO)
layer(core/flink/connectors USES core/state/encoding)
layer(core/flink/formats USES core/flink/serializers core/state/interface)
layer(core/flink/backends USES core/flink/formats core/flink/connectors core/state/storage core/block)
layer(core/flink/engine USES core/flink/backends)
layer(core/spark/state/checkpoint USES core/spark/sql core/spark/stream core/state/interface)
layer(core/spark/state/store USES core/spark/state/checkpoint core/state/storage LIBRARIES PkgConfig::ZIP)
layer(core/spark/state/engine USES core/spark/state/store)
layer(core/engines USES core/flink/engine core/spark/state/engine)

# The mounts.
layer(fs/session USES core/client core/store/common LIBRARIES fuse PkgConfig::PROGRAM_LIBS)
layer(fs/view USES fs/session)
layer(fs/views USES fs/view core/store/ops core/spark/stream core/spark/rows)
layer(fs/driver USES fs/views)
layer(fs/state USES fs/view core/engines)

# The commands.
layer(tools/cli/common USES core/client LIBRARIES PkgConfig::PROGRAM_LIBS)
layer(tools/cli/bench USES tools/cli/common)
layer(tools/cli/store USES tools/cli/common core/fsck)
layer(tools/cli/import USES tools/cli/common core/spark/scan)
layer(tools/cli/spark USES tools/cli/common fs/session core/spark/gc core/spark/skew core/spark/verify)
layer(tools/cli/daemon USES tools/cli/common fs/driver core/state/storage)
layer(tools/cli/state USES tools/cli/daemon fs/state)
