find_package(nlohmann_json 3.11 REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(openblas REQUIRED openblas)
pkg_check_modules(lapacke REQUIRED lapacke)

wholestep_library(runtime
  cpu_executable.cpp executable.cpp governor.cpp host.cpp image.cpp kernel_cache.cpp openblas.cpp pages.cpp
  reversal.cpp tape.cpp team.cpp 
  cuda/dense.cpp cuda/device.cpp cuda/driver.cpp cuda/gpu_executable.cpp cuda/kernel_timer.cpp)
target_link_libraries(wholestep_runtime
  PUBLIC wholestep::ir
  PRIVATE nlohmann_json::nlohmann_json PkgConfig::xxhash Threads::Threads ${CMAKE_DL_LIBS})
# Only their headers: the library is loaded when a program needs it.
target_include_directories(wholestep_runtime SYSTEM PRIVATE ${openblas_INCLUDE_DIRS} ${lapacke_INCLUDE_DIRS})
