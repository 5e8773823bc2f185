# What `cmake --install` puts in place: the command, two shared libraries with their headers, examples and the manual.
#
# The libraries are shared so that a model needs none of the development packages that they were built with. The one for
# exports has no compiler in it.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# wholestep_shared_library(<name> <file name> <folders' libraries>...) links their objects into wholestep_shared_<name>.
function(wholestep_shared_library name file_name)
  list(TRANSFORM ARGN REPLACE ".+" "$<TARGET_OBJECTS:wholestep_\\0>" OUTPUT_VARIABLE objects)
  add_library(wholestep_shared_${name} SHARED ${objects})
  set_target_properties(wholestep_shared_${name} PROPERTIES
    EXPORT_NAME ${name}
    OUTPUT_NAME ${file_name}
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
    INSTALL_RPATH $ORIGIN
    INSTALL_RPATH_USE_LINK_PATH ON
    LINKER_LANGUAGE CXX)
  target_compile_features(wholestep_shared_${name} PUBLIC cxx_std_20)
  target_link_options(wholestep_shared_${name} PRIVATE LINKER:--no-undefined LINKER:--as-needed)
  target_link_options(wholestep_shared_${name} INTERFACE ${sanitizer_flags})
  # The static libraries add no code, but bring the libraries that they need.
  list(TRANSFORM ARGN PREPEND wholestep_)
  target_link_libraries(wholestep_shared_${name} PRIVATE ${ARGN})
  install(TARGETS wholestep_shared_${name} EXPORT wholestep INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
endfunction()

wholestep_shared_library(exported wholestep-exported exported runtime ir)
wholestep_shared_library(wholestep wholestep api passes codegen cuda llvm world exported runtime ir)

set_target_properties(wholestep PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS wholestep DESTINATION bin)
install(DIRECTORY ir/include/ frontends/cpp/include/ frontends/exported/include/ TYPE INCLUDE)
install(DIRECTORY examples DESTINATION share/wholestep PATTERN CMakeLists.txt EXCLUDE PATTERN output EXCLUDE)
install(DIRECTORY docs TYPE DOC)
install(FILES README.md CHANGELOG.md LICENSE TYPE DOC)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/wholestep)
install(EXPORT wholestep NAMESPACE wholestep:: FILE wholestepConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(wholestepConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/wholestepConfigVersion.cmake DESTINATION ${package_folder})

add_custom_target(installed DEPENDS wholestep wholestep_shared_exported wholestep_shared_wholestep)
