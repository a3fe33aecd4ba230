# What `make install` and `make package` lay down. No file names the prefix, so the tree can move.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(packaging ${PROJECT_BINARY_DIR}/packaging)

install(TARGETS beck)
install(TARGETS beck_shared beck_static EXPORT beck INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
list(TRANSFORM public_headers PREPEND include/ OUTPUT_VARIABLE header_files)
install(FILES ${header_files} ${public_include}/beck/ops.h
        DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/beck)

# Off the linker's path, so that it never hides a real libtensorflow.
set_target_properties(tensorflow_framework PROPERTIES INSTALL_RPATH $ORIGIN)
install(TARGETS tensorflow tensorflow_framework DESTINATION ${CMAKE_INSTALL_LIBDIR}/beck/compat)

set(cmake_folder ${CMAKE_INSTALL_LIBDIR}/cmake/beck)
install(EXPORT beck NAMESPACE beck:: FILE beck-targets.cmake DESTINATION ${cmake_folder})
write_basic_package_version_file(${packaging}/beck-config-version.cmake
                                 COMPATIBILITY SameMajorVersion)
install(FILES packaging/beck-config.cmake ${packaging}/beck-config-version.cmake
        DESTINATION ${cmake_folder})

set(pkgconfig_folder ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
file(RELATIVE_PATH way_to_headers ${pkgconfig_folder} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(packaging/beck.pc.in ${packaging}/beck.pc @ONLY)
install(FILES ${packaging}/beck.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

add_custom_command(
  OUTPUT ${packaging}/beck.1
  COMMAND ${PROJECT_SOURCE_DIR}/tools/write_manual $<TARGET_FILE:beck> >${packaging}/beck.1
  DEPENDS beck tools/write_manual)
add_custom_target(manual ALL DEPENDS ${packaging}/beck.1)
install(FILES ${packaging}/beck.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)

set(share ${CMAKE_INSTALL_DATADIR})
install(FILES packaging/beck.bash DESTINATION ${share}/bash-completion/completions RENAME beck)
install(FILES packaging/beck.zsh DESTINATION ${share}/zsh/site-functions RENAME _beck)
install(FILES packaging/beck.fish DESTINATION ${share}/fish/vendor_completions.d)
install(FILES README.md CHANGELOG.md LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC)
install(FILES ${PROJECT_BINARY_DIR}/docs/ops.md DESTINATION ${CMAKE_INSTALL_DOCDIR}/docs)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_FILE_NAME beck-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "Beck's maintainers")
set(CPACK_PACKAGE_DESCRIPTION "A small and fast CPU engine for SavedModels, frozen graphs and Keras files:
the beck command, the C library, and a drop-in for libtensorflow.so.2.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# These load on first use, so dpkg-shlibdeps cannot see them.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libsnappy1v5, zlib1g, libzip4, libpng16-16, libgif7, \
libjpeg62-turbo | libjpeg8, libpcre2-8-0, libutf8proc2 | libutf8proc3, libfarmhash0")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libopenblas0-serial | liblapack.so.3, libprotobuf-c-dev")
include(CPack)
