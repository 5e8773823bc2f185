# Each file is one test to ctest, so that they run side by side. pytest ends with 5 if it has skipped a whole file.
wholestep_test_label(label . python wholestep stand_in_driver stand_in_nvrtc)
file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.py)
foreach(file IN LISTS files)
  string(REGEX REPLACE "^test_(.*)\\.py$" "python/\\1" name ${file})
  add_test(NAME ${name} COMMAND ${Python_EXECUTABLE} -B -m pytest -q -p no:cacheprovider ${file}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES LABELS ${label} TIMEOUT 600 COST 20 SKIP_RETURN_CODE 5
    ENVIRONMENT "PYTHONPATH=${PROJECT_BINARY_DIR}/python;WHOLESTEP_CACHE_DIR=${PROJECT_BINARY_DIR}/kernels/python")
endforeach()

set(stand_ins ${PROJECT_BINARY_DIR}/stand_in)
set_property(TEST python/gpu APPEND PROPERTY ENVIRONMENT LD_LIBRARY_PATH=${stand_ins}/driver:${stand_ins}/nvrtc)
