wholestep_library(plasma hasegawa_wakatani.cpp nine_field.cpp nine_field_grid.cpp)
target_link_libraries(wholestep_plasma PUBLIC wholestep::wholestep)
add_subdirectory(fci)
