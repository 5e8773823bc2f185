find_package(nlohmann_json 3.11 REQUIRED)

wholestep_library(exported description.cpp file.cpp processor.cpp program.cpp shared_object.cpp)
target_include_directories(wholestep_exported PUBLIC include)
target_link_libraries(wholestep_exported
  PUBLIC wholestep::ir
  PRIVATE wholestep::runtime nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
