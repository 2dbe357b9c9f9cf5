# What `cmake --install` and `cpack` put on a machine.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# The linker keeps only what the public functions need, so Flink's readers and fsck stay out.
add_library(libblockfs SHARED ${core_objects})
set_target_properties(libblockfs PROPERTIES
    OUTPUT_NAME blockfs EXPORT_NAME blockfs SOVERSION 1
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_libraries(libblockfs PRIVATE
    PkgConfig::CORE_LIBS PkgConfig::NETWORK Threads::Threads m ${CMAKE_DL_LIBS})
target_link_options(libblockfs PRIVATE
    LINKER:--gc-sections,--as-needed "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
target_include_directories(libblockfs INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

add_custom_command(OUTPUT man1/blockfs.1 DEPENDS blockfs make-manuals
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/make-manuals $<TARGET_FILE:blockfs> man1 VERBATIM)
add_custom_target(installables ALL DEPENDS blockfs libblockfs man1/blockfs.1)

# Only so that the example is held to the same warnings as the rest.
add_executable(embed-example EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/docs/embed.c)
target_link_libraries(embed-example PRIVATE core)

file(RELATIVE_PATH prefix_from_pkgconfig /${CMAKE_INSTALL_LIBDIR}/pkgconfig /)
configure_file(blockfs.pc.in blockfs.pc @ONLY)
write_basic_package_version_file(blockfs-config-version.cmake COMPATIBILITY SameMajorVersion)
file(CREATE_LINK ../${CMAKE_INSTALL_BINDIR}/blockfs ${CMAKE_CURRENT_BINARY_DIR}/mount.fuse.blockfs SYMBOLIC)

install(TARGETS blockfs)
install(TARGETS libblockfs EXPORT blockfs-config)
install(EXPORT blockfs-config NAMESPACE blockfs:: DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/blockfs)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/blockfs-config-version.cmake
    DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/blockfs)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/blockfs.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/mount.fuse.blockfs TYPE SBIN)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/core/include/blockfs TYPE INCLUDE)
install(DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/man1 TYPE MAN)
install(FILES libblockfs.3 DESTINATION ${CMAKE_INSTALL_MANDIR}/man3)
install(FILES mount.fuse.blockfs.8 DESTINATION ${CMAKE_INSTALL_MANDIR}/man8)
install(FILES completion.bash RENAME blockfs DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES blockfs@.service DESTINATION lib/systemd/system)
install(PROGRAMS blockfs-service TYPE SBIN)
install(FILES ${PROJECT_SOURCE_DIR}/README.md TYPE DOC)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs TYPE DOC)

file(READ copyright copyright)
if(BLOCKFS_FUSE_PREFIX)
    add_subdirectory(libfuse)
    file(READ libfuse/copyright libfuse_copyright)
    string(APPEND copyright "\n${libfuse_copyright}")
endif()
file(GENERATE OUTPUT copyright CONTENT "${copyright}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS copyright libfuse/copyright)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/copyright TYPE DOC)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The blockfs project")
set(CPACK_PACKAGE_DESCRIPTION
    "blockfs shows each of Spark's blocks as a file, so ordinary tools work on them.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION utils)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA postinst prerm postrm triggers)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/debian/)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS rclone)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "rsync, sqlite3")
# dpkg-shlibdeps sees no program that is run, no library that is loaded, no time zone and no SQL.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "fuse3, libsqlite3-0 (>= 3.38), librocksdb${rocksdb_series}, tzdata")
set(CPACK_OUTPUT_CONFIG_FILE ${PROJECT_BINARY_DIR}/CPackConfig.cmake)
set(CPACK_SOURCE_OUTPUT_CONFIG_FILE ${PROJECT_BINARY_DIR}/CPackSourceConfig.cmake)
include(CPack)
