find_package(nlohmann_json 3.11 REQUIRED)

add_library(gpu_cases STATIC cases.cpp ops.cpp)
target_link_libraries(gpu_cases PUBLIC wholestep::workflows fmt::fmt)

add_executable(pack_gpu_bundle pack.cpp)
target_link_libraries(pack_gpu_bundle PRIVATE gpu_cases nlohmann_json::nlohmann_json)

# Where it runs, it may count on nothing but glibc and the NVIDIA driver. Some cases load cuBLAS or cuSOLVER.
add_executable(run_gpu_bundle libraries.cpp measure.cpp run.cpp)
target_include_directories(run_gpu_bundle PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(run_gpu_bundle
  PRIVATE wholestep::exported wholestep::runtime fmt::fmt nlohmann_json::nlohmann_json)
target_link_options(run_gpu_bundle PRIVATE -static-libstdc++ -static-libgcc LINKER:--as-needed)
if(WHOLESTEP_SANITIZER)
  # -Og cannot inline all that xxHash's header demands.
  target_compile_definitions(run_gpu_bundle PRIVATE XXH_NO_INLINE_HINTS)
endif()
