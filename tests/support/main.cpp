#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <cstdio>
#include <cstdlib>

#include "tests/support/scratch.h"

int main(int argc, char** argv) try {
  // No test may see the user's kernel cache.
  const wholestep::testing::FreshCache cache;
  if (const char* kept = std::getenv("WHOLESTEP_TEST_CACHE")) setenv("WHOLESTEP_CACHE_DIR", kept, 1);
  return doctest::Context(argc, argv).run();
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
