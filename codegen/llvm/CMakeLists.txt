if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  message(FATAL_ERROR "The CPU back end generates code for x86-64, and this machine is ${CMAKE_SYSTEM_PROCESSOR}.")
endif()

find_package(LLVM 19.1 REQUIRED CONFIG)
find_library(WHOLESTEP_SLEEF sleef REQUIRED)
file(REAL_PATH ${WHOLESTEP_SLEEF} sleef_file)

wholestep_library(llvm arithmetic.cpp elementary.cpp jit.cpp link.cpp render.cpp render_routine.cpp target.cpp writer.cpp)
target_include_directories(wholestep_llvm SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
# Only generated code calls SLEEF, so it is the JIT that opens it, or an export that links it.
target_compile_definitions(wholestep_llvm PRIVATE WHOLESTEP_SLEEF_LIBRARY="${sleef_file}")
if(WHOLESTEP_BUNDLE)
  llvm_map_components_to_libnames(llvm_libraries irreader native nativecodegen orcjit passes)
else()
  set(llvm_libraries LLVM)
endif()
target_link_libraries(wholestep_llvm
  PUBLIC wholestep::codegen
  PRIVATE ${llvm_libraries} Threads::Threads ${CMAKE_DL_LIBS})
