#include "frontends/io/spelling.h"

#include <doctest/doctest.h>
#include <wholestep/error.h>

#include <tuple>

namespace wholestep::testing {
namespace {

TEST_CASE("sizes are in powers of 1024") {
  CHECK(io::parse_byte_count("--memory", "4096") == 4096);
  CHECK(io::parse_byte_count("--memory", "3k") == 3 << 10);
  CHECK(io::parse_byte_count("--memory", "256M") == 256 << 20);
  CHECK(io::parse_byte_count("--memory", "256 MB") == 256 << 20);
  CHECK(io::parse_byte_count("--memory", "1.5GiB") == 3 << 29);
  for (const char* text : {"1T", "1tb", "1Ti", "+1024G", "0.0009765625P"})
    CHECK(io::parse_byte_count("--memory", text) == std::int64_t{1} << 40);
}

TEST_CASE("what is not a positive size is refused") {
  for (const char* text : {"", "M", "0", "0.5", "-1M", "1,5G", "12X", "1MM", "nan", "inf", "1e30G", "1e999"}) {
    CAPTURE(text);
    CHECK_THROWS_AS(std::ignore = io::parse_byte_count("--memory", text), InputError);
  }
}

}  // namespace
}  // namespace wholestep::testing
