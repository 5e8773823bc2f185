wholestep_library(plasma hasegawa_wakatani.cpp)
target_link_libraries(wholestep_plasma PUBLIC wholestep::wholestep)
add_subdirectory(fci)
