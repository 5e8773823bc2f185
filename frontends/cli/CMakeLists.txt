find_package(CLI11 REQUIRED)

add_executable(wholestep console.cpp decks.cpp diffraction.cpp flags.cpp geometry.cpp main.cpp process.cpp utilities.cpp)
target_include_directories(wholestep PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(wholestep PRIVATE wholestep::workflows CLI11::CLI11 fmt::fmt)
# It only parses flags and draws progress, and optimising the parser would double its build.
target_compile_options(wholestep PRIVATE -O1)
wholestep_unity(wholestep)

# The command finds the examples by this path from itself, wherever it is installed, and in the build tree too.
target_compile_definitions(wholestep PRIVATE
  WHOLESTEP_EXAMPLES="$<IF:$<BOOL:${SKBUILD}>,examples,../share/wholestep/examples>")
if(PROJECT_IS_TOP_LEVEL)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/wholestep)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/examples ${PROJECT_BINARY_DIR}/share/wholestep/examples SYMBOLIC)
endif()
