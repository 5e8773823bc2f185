wholestep_library(ir array.cpp type.cpp)
# The vocabulary that the public API shares with the compiler: arrays, element types and errors.
target_include_directories(wholestep_ir PUBLIC include)
