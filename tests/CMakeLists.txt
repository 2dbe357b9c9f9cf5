file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test-support STATIC ${support_sources})
target_link_libraries(test-support PUBLIC core PkgConfig::CRITERION)
target_compile_definitions(test-support PUBLIC
    FIXTURES_DIR="${CMAKE_CURRENT_SOURCE_DIR}/fixtures"
    WATCHDOG_PROGRAM="${CMAKE_CURRENT_SOURCE_DIR}/support/watchdog"
    MOCK_APPLICATION_PROGRAM="${CMAKE_CURRENT_SOURCE_DIR}/support/mock_application.py"
    FAULTY_PROGRAM="${CMAKE_CURRENT_BINARY_DIR}/faulty/blockfs-faulty"
    BLOCKFS_PROGRAM="${PROJECT_BINARY_DIR}/blockfs")

# All of tests/FOLDER/*.c become one Criterion program, tests/test-FOLDER in the build folder.
function(add_test_program folder)
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c)
    if(NOT sources)
        return()
    endif()
    add_executable(test-${folder} ${sources})
    target_link_libraries(test-${folder} PRIVATE test-support)
    add_test(NAME ${folder} COMMAND test-${folder})
endfunction()

add_test_program(core)
add_test_program(mount)
add_test_program(promises)
add_subdirectory(faulty)
add_dependencies(test-promises blockfs-faulty)
add_dependencies(test-core fuzz-sources)

if(TARGET test-mount AND (BLOCKFS_FUSE_PREFIX OR FUSE_VERSION VERSION_GREATER_EQUAL 3.17))
    target_compile_definitions(test-mount PRIVATE LIBFUSE_HAS_PASSTHROUGH)
endif()
add_subdirectory(bench)

# zlib is the reference for Spark's checksums.
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)
target_link_libraries(test-core PRIVATE PkgConfig::ZLIB)
