# Each row of the table of scattering factors becomes an initialiser, with every digit.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS lobato_2014.tsv)
file(STRINGS lobato_2014.tsv lobato_rows REGEX "^[0-9]")
list(TRANSFORM lobato_rows REPLACE "\t" ", ")
set(five_numbers "[^,]+,[^,]+,[^,]+,[^,]+,[^,]+")
list(TRANSFORM lobato_rows REPLACE "^([0-9]+), ([A-Za-z]+), (${five_numbers}), (.+)$" "{\\1, \"\\2\", {\\3}, {\\4}},")
list(JOIN lobato_rows "\n" lobato_rows)
file(CONFIGURE OUTPUT lobato_2014.inc CONTENT "${lobato_rows}\n")

wholestep_library(bloch
  block_problem.cpp
  blocks.cpp
  cell.cpp
  electron.cpp
  elements.cpp
  goniometer.cpp
  parallel.cpp
  propagation.cpp
  reflection_table.cpp
  settings.cpp
  solver.cpp
)
target_include_directories(wholestep_bloch PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(wholestep_bloch PUBLIC wholestep::wholestep PRIVATE Threads::Threads)
