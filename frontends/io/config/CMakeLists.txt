# The configuration tree, and the expressions in it.
if(NOT WHOLESTEP_BUNDLE)
  find_package(tomlplusplus REQUIRED)
endif()
find_package(yaml-cpp REQUIRED)

wholestep_library(config config.cpp document.cpp expression.cpp formula.cpp functions.cpp key.cpp yaml.cpp)
target_link_libraries(wholestep_config PUBLIC wholestep::wholestep PRIVATE wholestep::io tomlplusplus::tomlplusplus yaml-cpp)
