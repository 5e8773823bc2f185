find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_path(GEMMI_INCLUDE_DIR gemmi/symmetry.hpp REQUIRED)

# Each row of the table of scattering factors becomes an initialiser, with every digit.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS lobato_2014.tsv)
file(STRINGS lobato_2014.tsv lobato_rows REGEX "^[0-9]")
list(TRANSFORM lobato_rows REPLACE "\t" ", ")
set(five_numbers "[^,]+,[^,]+,[^,]+,[^,]+,[^,]+")
list(TRANSFORM lobato_rows REPLACE "^[0-9]+, [A-Za-z]+, (${five_numbers}), (.+)$" "{{\\1}, {\\2}},")
list(JOIN lobato_rows "\n" lobato_rows)
file(CONFIGURE OUTPUT lobato_2014.inc CONTENT "${lobato_rows}\n")

wholestep_library(bloch
  cell.cpp converge.cpp difference_map.cpp electron.cpp elements.cpp experiment.cpp goniometer.cpp
  hand.cpp intensity_function.cpp refine.cpp settings.cpp simulate.cpp
  comparison/beams.cpp comparison/nelder_mead.cpp comparison/outliers.cpp comparison/residuals.cpp
  comparison/scoring.cpp comparison/searches.cpp comparison/simulator.cpp comparison/surveys.cpp comparison/view.cpp
  crystal/atoms.cpp crystal/bonds.cpp crystal/crystal.cpp crystal/freedoms.cpp crystal/hydrogens.cpp
  crystal/names.cpp crystal/site_symmetry.cpp crystal/sites.cpp
  crystal/stereochemistry.cpp crystal/symmetry.cpp crystal/ties.cpp
  potential/absorption.cpp potential/scattering.cpp potential/structure_factors.cpp
  refinement/descent.cpp refinement/findings.cpp refinement/least_squares.cpp refinement/loss.cpp
  refinement/normal_equations.cpp
  refinement/parametrisation.cpp refinement/restraints.cpp refinement/secant_search.cpp refinement/site_parameters.cpp
  refinement/thickness_models.cpp refinement/trajectory.cpp refinement/unknowns.cpp refinement/weighted_residuals.cpp
  solver/blocks.cpp solver/exposure.cpp solver/linearisation.cpp solver/programs.cpp
  solver/propagation.cpp solver/reflection_table.cpp solver/solver.cpp)
target_include_directories(wholestep_bloch PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(wholestep_bloch SYSTEM PUBLIC $<BUILD_INTERFACE:${GEMMI_INCLUDE_DIR}>)
target_link_libraries(wholestep_bloch PUBLIC wholestep::wholestep PRIVATE Eigen3::Eigen Threads::Threads)
