# What section 6 of the LGPL asks to go with a program that has libfuse linked into it.
set(source ${BLOCKFS_FUSE_PREFIX}/source)
set(kit ${CMAKE_INSTALL_DOCDIR}/libfuse)

add_custom_command(OUTPUT blockfs.o DEPENDS blockfs
    COMMAND ${CMAKE_LINKER} -r --strip-debug -o blockfs.o
        $<TARGET_OBJECTS:blockfs> $<TARGET_FILE:program> $<TARGET_FILE:core>
    VERBATIM)
add_custom_target(relinkable DEPENDS blockfs.o)
add_dependencies(installables relinkable)

string(JOIN " " libraries
    ${CORE_LIBS_LDFLAGS} ${AVRO_LDFLAGS} ${ZIP_LDFLAGS} ${MOUNT_LDFLAGS} ${NETWORK_LDFLAGS}
    ${PROGRAM_LIBS_LDFLAGS})
configure_file(README.in README @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/README ${CMAKE_CURRENT_BINARY_DIR}/blockfs.o DESTINATION ${kit})
install(DIRECTORY ${source}/ DESTINATION ${kit} OPTIONAL)

# A build for one's own use can do without the source, but a package cannot.
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_BINARY_DIR}/require-source.cmake PARENT_SCOPE)
file(CONFIGURE OUTPUT require-source.cmake @ONLY CONTENT [[
if(NOT EXISTS "@source@/LGPL2.txt")
    message(FATAL_ERROR "A package must include the source of its libfuse, and @source@ "
        "lacks it. tools/setup --package fetches it.")
endif()
]])
