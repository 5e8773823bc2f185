# Stand-ins for NVRTC, the CUDA driver, cuBLAS and cuSOLVER, which run on the host. They carry the real libraries'
# names, so a test selects one by putting its folder on LD_LIBRARY_PATH.

find_package(Boost 1.74 CONFIG REQUIRED COMPONENTS context)

# stand_in_library(<name> <library> <version> <sources>...) builds stand_in/<name>/lib<library>.so.<version>.
function(stand_in_library name library version)
  add_library(stand_in_${name} SHARED ${ARGN})
  target_include_directories(stand_in_${name} PRIVATE ${PROJECT_SOURCE_DIR})
  set_target_properties(stand_in_${name} PROPERTIES
    OUTPUT_NAME ${library}
    SOVERSION ${version}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/stand_in/${name}
    CXX_VISIBILITY_PRESET hidden)
endfunction()

# It needs no builtins, but is not taken for a whole NVRTC without a library of their name.
function(stand_in_nvrtc name release minor)
  stand_in_library(${name} nvrtc ${release} nvrtc.cpp)
  target_compile_definitions(stand_in_${name} PRIVATE RELEASE=${release})
  add_custom_command(TARGET stand_in_${name} POST_BUILD COMMAND ${CMAKE_COMMAND} -E create_symlink
    libnvrtc.so.${release} $<TARGET_FILE_DIR:stand_in_${name}>/libnvrtc-builtins.so.${release}.${minor})
endfunction()
stand_in_nvrtc(nvrtc 13 0)
stand_in_nvrtc(nvrtc_12 12 4)
add_dependencies(stand_in_nvrtc stand_in_nvrtc_12)

stand_in_library(driver cuda 1 block.cpp calls.cpp driver.cpp graph_calls.cpp launch.cpp memory.cpp module.cpp)
wholestep_unity(stand_in_driver)
target_link_libraries(stand_in_driver PRIVATE Boost::context fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})
# A fortified longjmp refuses to leave a fiber's stack, which is how a faulting kernel is abandoned.
set_source_files_properties(launch.cpp PROPERTIES COMPILE_OPTIONS -U_FORTIFY_SOURCE)
# Nor can AddressSanitizer follow that. It still checks the host's side of each copy, through memcpy.
if(WHOLESTEP_SANITIZER)
  target_compile_options(stand_in_driver PRIVATE -fno-sanitize=address)
endif()
set_source_files_properties(module.cpp PROPERTIES COMPILE_DEFINITIONS
  "HOST_COMPILER=\"${CMAKE_CXX_COMPILER}\";PRELUDE_FOLDER=\"${CMAKE_CURRENT_SOURCE_DIR}\"")

stand_in_library(cublas cublas 13 cublas.cpp)
stand_in_library(cusolver cusolver 12 cusolver.cpp)
target_link_libraries(stand_in_cublas PRIVATE stand_in_driver fmt::fmt)
target_link_libraries(stand_in_cusolver PRIVATE stand_in_driver fmt::fmt wholestep::ir)

wholestep_test(stand_in LIBRARIES ${CMAKE_DL_LIBS} SOURCES stand_in_test.cpp)
target_compile_definitions(test_stand_in PRIVATE
  DRIVER="$<TARGET_FILE:stand_in_driver>" NVRTC="$<TARGET_FILE:stand_in_nvrtc>")
add_dependencies(test_stand_in stand_in_driver stand_in_nvrtc)
