add_executable(gradient_timer drbx/gradient_timer.cpp)
target_include_directories(gradient_timer PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(gradient_timer PRIVATE wholestep::workflows wholestep::io fmt::fmt)

add_executable(fci_gradient_timer drbx/fci_gradient_timer.cpp)
target_include_directories(fci_gradient_timer PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(fci_gradient_timer PRIVATE wholestep::fci wholestep::io)

add_executable(deck_timer drbx/deck_timer.cpp)
target_include_directories(deck_timer PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(deck_timer PRIVATE wholestep::workflows)

add_executable(model_timer jax/model_timer.cpp jax/models.cpp jax/large_graphs.cpp)
target_include_directories(model_timer PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(model_timer PRIVATE wholestep::wholestep)

add_custom_target(benchmarks DEPENDS deck_timer fci_gradient_timer gradient_timer model_timer run_exported)

# What is written by hand gets all that the compiler can do for this machine.
find_package(OpenMP COMPONENTS CXX)
pkg_check_modules(fftw IMPORTED_TARGET fftw3)
if(OpenMP_CXX_FOUND AND fftw_FOUND)
  add_executable(fftw_step drbx/fftw_step.cpp)
  target_include_directories(fftw_step PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(fftw_step PRIVATE wholestep::io PkgConfig::fftw)
  add_executable(machine_limits drbx/machine_limits.cpp)
  foreach(target fftw_step machine_limits)
    target_compile_options(${target} PRIVATE -O3 -march=native -ffp-contract=fast)
    target_link_libraries(${target} PRIVATE OpenMP::OpenMP_CXX)
    add_dependencies(benchmarks ${target})
  endforeach()
endif()

add_subdirectory(gpu_bundle)
add_subdirectory(gpu_report)
