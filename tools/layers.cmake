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
    list(FILTER sources EXCLUDE REGEX "/main\\.c$")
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
layer(core/java USES core/base)
layer(core/io USES core/block)

# Spark's blocks.
layer(core/spark/formats USES core/block)
layer(core/spark/sql USES core/java)
layer(core/spark/values USES core/spark/sql)
layer(core/spark/live USES core/spark/formats core/java LIBRARIES PkgConfig::NETWORK)
layer(core/spark/managers USES core/spark/live LIBRARIES PkgConfig::MOUNT)
layer(core/spark/events USES core/spark/live core/spark/sql core/io)
layer(core/spark/rows USES core/spark/managers core/spark/values)
layer(core/spark/skew USES core/spark/rows core/spark/events)
layer(core/spark/verify USES core/spark/values core/spark/managers)
layer(core/bench USES core/spark/managers)

# The store.
layer(core/store/disk USES core/block)
layer(core/store/tree USES core/store/disk)
layer(core/store/index USES core/store/tree core/spark/managers)
layer(core/store/data USES core/store/index)
layer(core/store/watch USES core/store/data)
layer(core/store/apps USES core/store/data)
layer(core/store/ops USES core/store/watch core/store/apps)
layer(core/store/fsck USES core/store/disk)

# The state of streaming engines.
layer(core/state/interface USES core/io)
layer(core/state/flink_types USES core/java LIBRARIES PkgConfig::AVRO)
layer(core/state/flink USES core/state/interface core/state/flink_types)
layer(core/state/spark USES core/state/interface core/spark/sql core/spark/formats
    LIBRARIES PkgConfig::ZIP)
layer(core/state/queries USES core/state/flink core/state/spark)

# The mounts, and the commands.
layer(fs/session USES core/spark/managers core/store/disk core/io
    LIBRARIES fuse PkgConfig::PROGRAM_LIBS)
layer(fs/views USES fs/session core/store/ops core/spark/events core/spark/rows)
layer(fs/driver USES fs/views)
layer(fs/state USES fs/session core/state/queries)
layer(tools/cli USES fs/driver fs/state core/store/fsck core/spark/skew core/spark/verify
    core/bench)
