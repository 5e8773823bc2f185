wholestep_library(cuda nvrtc.cpp render.cpp render_routine.cpp steering.cpp target.cpp)
target_link_libraries(wholestep_cuda PUBLIC wholestep::codegen PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
