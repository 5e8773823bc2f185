if(PROJECT_IS_TOP_LEVEL)
  add_test(NAME "install/the command and the libraries work from a folder of their own"
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check ${PROJECT_BINARY_DIR})
endif()
