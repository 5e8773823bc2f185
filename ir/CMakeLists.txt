wholestep_library(ir
  allocation.cpp array.cpp builder.cpp bundle.cpp cost.cpp cuda_toolkit.cpp fork.cpp graph.cpp interpreter.cpp
  interrupt.cpp outcome.cpp packing.cpp parallel.cpp plan.cpp printer.cpp rewrite.cpp rules.cpp team.cpp type.cpp
  verifier.cpp
  ops/arrays.cpp ops/control.cpp ops/elementwise.cpp ops/jacobi.cpp ops/lines.cpp ops/matrices.cpp ops/sources.cpp ops/views.cpp)
# The vocabulary that the public API shares with the compiler: arrays, element types, errors and threads.
target_include_directories(wholestep_ir PUBLIC include)
target_link_libraries(wholestep_ir PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
