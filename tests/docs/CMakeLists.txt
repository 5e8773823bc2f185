wholestep_test_label(label . wholestep)
foreach(page crystal plasma)
  set(name "docs/the commands of the ${page} tutorial leave the files that it names")
  add_test(NAME ${name}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/follow $<TARGET_FILE:wholestep> ${PROJECT_SOURCE_DIR}/docs/tutorials/${page}.md)
  set_tests_properties(${name} PROPERTIES
    LABELS ${label} ENVIRONMENT WHOLESTEP_CACHE_DIR=${PROJECT_BINARY_DIR}/kernels/docs)
endforeach()
