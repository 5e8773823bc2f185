find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module OPTIONAL_COMPONENTS Development.SABIModule)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(wholestep_python STABLE_ABI NB_SUPPRESS_WARNINGS NB_DOMAIN wholestep
  binding/machine.cpp binding/methods.cpp binding/module.cpp binding/ops.cpp binding/optimisers.cpp binding/program.cpp binding/running.cpp
  binding/solvers.cpp binding/tensor.cpp binding/transforms.cpp
  binding/workflows/cases.cpp binding/workflows/conversions.cpp binding/workflows/experiments.cpp
  binding/workflows/geometry.cpp binding/workflows/watch.cpp)
target_include_directories(wholestep_python PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(wholestep_python PRIVATE wholestep::workflows fmt::fmt)
wholestep_unity(wholestep_python)

# The build tree holds the package as links to its sources, beside the compiled part and that part's stub.
set(package ${PROJECT_BINARY_DIR}/python/wholestep)
set_target_properties(wholestep_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/wholestep wholestep/*)
foreach(source IN LISTS sources)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/wholestep/${source} ${package}/${source} SYMBOLIC)
endforeach()
nanobind_add_stub(python MODULE _core OUTPUT ${package}/_core.pyi PYTHON_PATH ${package} DEPENDS wholestep_python
  INCLUDE_PRIVATE PATTERN_FILE ${CMAKE_CURRENT_SOURCE_DIR}/binding/stub.patterns)
