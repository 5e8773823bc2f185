# What a wheel holds besides the package's Python: the module, and the command with its examples.

set_target_properties(wholestep PROPERTIES OUTPUT_NAME _command)
set_target_properties(wholestep wholestep_python PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
# JAX, numba and Triton each bring another LLVM, and another C++ library may be loaded too.
file(CONFIGURE OUTPUT exports.map CONTENT "{ global: PyInit__core; local: *; };\n")
target_link_options(wholestep_python PRIVATE LINKER:--version-script=${PROJECT_BINARY_DIR}/exports.map)

install(TARGETS wholestep wholestep_python DESTINATION wholestep)
install(FILES ${PROJECT_BINARY_DIR}/python/wholestep/_core.pyi DESTINATION wholestep)
install(FILES frontends/python/wheel/_wholestep_command.py DESTINATION .)
install(DIRECTORY examples DESTINATION wholestep PATTERN CMakeLists.txt EXCLUDE PATTERN output EXCLUDE
  PATTERN *.cpp EXCLUDE)
if(WHOLESTEP_BUNDLE)
  install(DIRECTORY ${WHOLESTEP_BUNDLE}/files/ DESTINATION wholestep/_bundle USE_SOURCE_PERMISSIONS)
  install(DIRECTORY ${WHOLESTEP_BUNDLE}/licenses/ DESTINATION ${SKBUILD_METADATA_DIR}/licenses/bundled)
endif()
