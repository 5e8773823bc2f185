# Each row of a table of rates becomes an initialiser, with every digit.
foreach(table amjuel_hydrogen sd1d_rates)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${table}.tsv)
  file(STRINGS ${table}.tsv rows REGEX "^[a-z_]+\t[0-9]")
  list(TRANSFORM rows REPLACE "\t" ", ")
  list(TRANSFORM rows REPLACE "^([a-z_]+), [0-9], (.+)$" "{\"\\1\", {\\2}},")
  list(JOIN rows "\n" rows)
  file(CONFIGURE OUTPUT ${table}.inc CONTENT "${rows}\n")
endforeach()

wholestep_library(sol drbx_tubes.cpp flow.cpp flux_tube.cpp leg.cpp rates.cpp sd1d.cpp sd1d_solver.cpp)
target_include_directories(wholestep_sol INTERFACE ${PROJECT_SOURCE_DIR} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(wholestep_sol PUBLIC wholestep::wholestep)
