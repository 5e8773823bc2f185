# What `cmake --install` puts in place: the command, three shared libraries with their headers, examples and the manual.
#
# The libraries are shared so that a model needs none of the development packages that they were built with. The one for
# exports has no compiler in it, and only that of the workflows needs the libraries of file formats.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# wholestep_shared_library(<name> <file name> <folders' libraries>... [OVER <shared library>]) links their objects into
# wholestep_shared_<name>.
function(wholestep_shared_library name file_name)
  cmake_parse_arguments(PARSE_ARGV 2 library "" OVER "")
  set(parts ${library_UNPARSED_ARGUMENTS})
  list(TRANSFORM parts REPLACE ".+" "$<TARGET_OBJECTS:wholestep_\\0>" OUTPUT_VARIABLE objects)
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
  list(TRANSFORM parts PREPEND wholestep_)
  target_link_libraries(wholestep_shared_${name} PUBLIC ${library_OVER} PRIVATE ${parts})
  install(TARGETS wholestep_shared_${name} EXPORT wholestep INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
endfunction()

wholestep_shared_library(exported wholestep-exported exported runtime ir)
wholestep_shared_library(wholestep wholestep api passes codegen cuda llvm world exported runtime ir)

wholestep_shared_library(workflows wholestep-workflows workflows crystal_io cif_lexer config io equations bloch fci plasma sol
  OVER wholestep_shared_wholestep)

# Headers outside the include folders are named from the project's root, so they keep those paths under one of their own.
set(library_headers ${CMAKE_INSTALL_INCLUDEDIR}/wholestep/library)
target_include_directories(wholestep_shared_workflows INTERFACE $<INSTALL_INTERFACE:${library_headers}>)

# wholestep_install_headers(<headers>...) installs them there, with all that they include.
function(wholestep_install_headers)
  foreach(header IN LISTS ARGN)
    get_property(installed GLOBAL PROPERTY wholestep_installed_headers)
    if(header IN_LIST installed)
      continue()
    endif()
    set_property(GLOBAL APPEND PROPERTY wholestep_installed_headers ${header})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
    cmake_path(GET header PARENT_PATH folder)
    install(FILES ${header} DESTINATION ${library_headers}/${folder})
    file(STRINGS ${header} included REGEX "^#include \"")
    list(TRANSFORM included REPLACE "^#include \"(.*)\"$" "\\1")
    wholestep_install_headers(${included})
  endforeach()
endfunction()

file(GLOB models RELATIVE ${PROJECT_SOURCE_DIR} frontends/plasma/*.h frontends/bloch/*.h)
list(REMOVE_ITEM models frontends/bloch/algebra.h)
wholestep_install_headers(${models}
  frontends/plasma/fci/configurations.h frontends/plasma/fci/four_field.h frontends/plasma/fci/two_field.h
  frontends/plasma/fci/tracing.h frontends/io/config/config.h frontends/io/crystal/experiment_folder.h
  frontends/io/history.h frontends/io/npz.h frontends/io/read_array.h)

# A program may link the physics by the names that it has in the source tree.
foreach(name bloch fci plasma)
  add_library(wholestep_installed_${name} INTERFACE)
  set_target_properties(wholestep_installed_${name} PROPERTIES EXPORT_NAME ${name})
  target_link_libraries(wholestep_installed_${name} INTERFACE wholestep_shared_workflows)
  install(TARGETS wholestep_installed_${name} EXPORT wholestep)
endforeach()

set_target_properties(wholestep PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS wholestep DESTINATION bin)
install(DIRECTORY ir/include/ frontends/cpp/include/ frontends/exported/include/ frontends/workflows/include/ TYPE INCLUDE)
install(DIRECTORY examples DESTINATION share/wholestep PATTERN CMakeLists.txt EXCLUDE PATTERN output EXCLUDE)
install(DIRECTORY docs TYPE DOC)
install(FILES README.md CHANGELOG.md LICENSE TYPE DOC)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/wholestep)
install(EXPORT wholestep NAMESPACE wholestep:: FILE wholestepConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(wholestepConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/wholestepConfigVersion.cmake DESTINATION ${package_folder})

add_custom_target(installed DEPENDS wholestep wholestep_shared_exported wholestep_shared_workflows)
