#include "frontends/io/read_array.h"

#include <fmt/core.h>

#include "frontends/io/npz.h"
#include "tests/frontends/io/support.h"

namespace wholestep::io {
namespace {

using namespace testing;

constexpr std::string_view two_frames = R"(
  dimensions: time = UNLIMITED; x = 3;
  variables: double x(x); x:units = "m"; float scale; short count(time); double n(time, x); :title = "odd";
  data: x = 0, 1, 2; scale = 2.5; count = 7, 8; n = 1, 2, 3, 4, 5, 6;)";

/// A netCDF file made by the library's own tool. Its name has no extension that could give the format away.
std::filesystem::path generate(const ScratchFolder& folder, std::string_view description,
                               std::string_view kind = "nc3") {
  write_text(folder / "source.cdl", fmt::format("netcdf sample {{ {} }}", description));
  REQUIRE(output_of(fmt::format("cd '{}' && ncgen -k {} -o sample source.cdl", folder.path().string(), kind)).empty());
  return folder / "sample";
}

TEST_CASE("read_array: NumPy files are told by their content") {
  const ScratchFolder folder;
  const Array array({2}, std::vector{1.0, 2.0});
  write_text(folder / "single.nc", encode_npy(array));
  write_npz(folder / "one.npy", {.arrays = {{"n", array}}});
  write_npz(folder / "several", {.arrays = {{"m", Array()}, {"n", array}}, .texts = {{"note", "text"}}});
  CHECK(read_array(folder / "single.nc") == array);
  CHECK(read_array(folder / "one.npy") == array);
  CHECK(read_array(folder / "several", "n") == array);
  CHECK_FAILS(read_array(folder / "several"), InputError, "several arrays, so name one of m, n, note");
  CHECK_FAILS(read_array(folder / "several", "v"), InputError, "no array 'v'; it holds m, n, note");
  CHECK_FAILS(read_array(folder / "several", "note"), InputError, "'note' holds text, not numbers");
}

TEST_CASE("read_array: other files are refused") {
  const ScratchFolder folder;
  write_text(folder / "empty.npy", "");
  write_text(folder / "table.npy", "1, 2, 3");
  CHECK_FAILS(read_array(folder / "absent.npy"), InputError, "absent.npy: No such file or directory");
  CHECK_FAILS(read_array(folder / "empty.npy"), InputError, "empty.npy: it is empty");
  CHECK_FAILS(read_array(folder / "table.npy"), InputError, "not a .npy, .npz or netCDF file");
}

TEST_CASE("read_array: every kind of netCDF is read, whole or as its last frame") {
  const ScratchFolder folder;
  for (const std::string_view kind : {"nc3", "nc6", "nc5", "nc4"}) {
    CAPTURE(kind);
    const std::filesystem::path file = generate(folder, two_frames, kind);
    CHECK(read_array(file, "n") == Array({2, 3}, std::vector<double>{1, 2, 3, 4, 5, 6}));
    CHECK(read_array(file, "n", {{"x", 3}}) == Array({3}, std::vector<double>{4, 5, 6}));
    CHECK(read_array(file, "count") == Array({2}, std::vector<std::int32_t>{7, 8}));
    CHECK(read_array(file, "scale") == Array::scalar(2.5F));
    CHECK(read_array(file, "x", {{"x", 3}}) == Array({3}, std::vector<double>{0, 1, 2}));
    CHECK_FAILS(read_array(file, "v"), InputError, "no array 'v'; it holds x, scale, count, n");
    CHECK_FAILS(read_array(file), InputError, "name one of scale, count, n");
  }
}

TEST_CASE("read_array: a classic netCDF file is refused wherever it is cut") {
  const ScratchFolder folder;
  for (const std::string_view kind : {"nc3", "nc6", "nc5"}) {
    const std::filesystem::path file = generate(folder, two_frames, kind);
    for (std::size_t length = file_size(file) - 1; length >= 3; --length) {
      resize_file(file, length);
      CHECK_FAILS(read_array(file, "n"), InputError, "cut short");
    }
  }
}

TEST_CASE("read_array: a netCDF-4 file that is cut short is refused") {
  const ScratchFolder folder;
  const std::filesystem::path file = generate(folder, two_frames, "nc4");
  resize_file(file, file_size(file) / 2);
  CHECK_FAILS(read_array(file, "n"), InputError, "cut short");
}

TEST_CASE("read_array: the unpadded records of a lone short variable are not taken for a cut") {
  const ScratchFolder folder;
  const auto file = generate(folder, "dimensions: t = UNLIMITED; variables: short a(t); data: a = 1, 2, 3, 4, 5;");
  CHECK(read_array(file) == Array({5}, std::vector<std::int32_t>{1, 2, 3, 4, 5}));
}

TEST_CASE("read_array: packed values are unpacked, and missing ones and text refused") {
  const ScratchFolder folder;
  const auto file = generate(folder, R"(
    dimensions: x = 2;
    variables: short packed(x); packed:scale_factor = 0.5; packed:add_offset = 10.;
               int masked(x); masked:_FillValue = -1; float unwritten(x); char word(x);
    data: packed = 1, -4; masked = 3, _; word = "ab";)");
  CHECK(read_array(file, "packed") == Array({2}, std::vector{10.5, 8.0}));
  CHECK_FAILS(read_array(file, "masked"), InputError, "'masked' lacks 1 of its 2 values");
  CHECK_FAILS(read_array(file, "unwritten"), InputError, "'unwritten' lacks 2 of its 2 values");
  CHECK_FAILS(read_array(file, "word"), InputError, "'word' does not hold plain numbers");
}

TEST_CASE("read_array: every mark of an absent value is heeded") {
  const ScratchFolder folder;
  const auto file = generate(folder, R"(
    dimensions: x = 3;
    variables:
      double missing(x); missing:missing_value = -999.;
      float several(x); several:missing_value = 1e20, -9.9; several:_FillValue = -1.f;
      short packed(x); packed:missing_value = 5s; packed:scale_factor = 0.1;
      short unwritten_short(x); int unwritten_int(x);
      float range(x); range:valid_range = 0., 0.1;
      int least(x); least:valid_min = 0; int greatest(x); greatest:valid_max = 0;
      short in_units(x); in_units:scale_factor = 0.5; in_units:valid_range = 0., 100.;
      byte wrapped(x); wrapped:_Unsigned = "true"; wrapped:_FillValue = -1b; wrapped:valid_range = 1b, -2b;
      double whole(x); whole:missing_value = -999.; whole:valid_range = 1., 3.;
      double worded(x); worded:scale_factor = "2";
    data:
      missing = 1, -999, 3; several = 1e20, -9.9, 0; packed = 5, 50, 1; unwritten_short = 1, 2, _;
      unwritten_int = _, 2, 3; range = 0, 0.1, 0.2; least = -1, 0, 1; greatest = -1, 0, 1; in_units = 0, 200, 300;
      wrapped = -1, -2, 1; whole = 1, 2, 3;)");
  for (const char* name :
       {"missing", "packed", "unwritten_short", "unwritten_int", "range", "least", "greatest", "in_units", "wrapped"}) {
    CAPTURE(name);
    CHECK_FAILS(read_array(file, name), InputError, "lacks 1 of its 3 values");
  }
  CHECK_FAILS(read_array(file, "several"), InputError, "lacks 2 of its 3 values");
  CHECK(read_array(file, "whole") == Array({3}, std::vector<double>{1, 2, 3}));
  CHECK_FAILS(read_array(file, "worded"), InputError, "the scale_factor of 'worded' is not a number");
}

TEST_CASE("read_array: _Unsigned gives integers their sign, before they are unpacked") {
  const ScratchFolder folder;
  const auto file = generate(folder, R"(
    dimensions: x = 2;
    variables:
      byte a(x); a:_Unsigned = "true"; short b(x); string b:_Unsigned = "True"; b:scale_factor = 0.5;
      int c(x); c:_Unsigned = "true"; ubyte d(x); d:_Unsigned = "false";
    data: a = 100, -56; b = 2, -32767; c = 1, -1; d = 100, 200;)",
                             "nc4");
  CHECK(read_array(file, "a") == Array({2}, std::vector<double>{100, 200}));
  CHECK(read_array(file, "b") == Array({2}, std::vector<double>{1, 16384.5}));
  CHECK(read_array(file, "c") == Array({2}, std::vector<double>{1, 4294967295}));
  CHECK(read_array(file, "d") == Array({2}, std::vector<double>{100, -56}));
}

TEST_CASE("read_array: a variable comes in the order of the grid, however it is stored") {
  const ScratchFolder folder;
  // The digits of each value are its indices on the grid, from one.
  const auto file = generate(folder, R"(
    dimensions: x = 2; y = 2; X = 2; Y = 2; nx = 2; y_dim = 2; row = 2; column = 2; a = 2; b = 2; one = 1; time = 2;
                frame = UNLIMITED;
    variables:
      double Y(Y); short X(X); X:scale_factor = -1.; double row(row); row:axis = "Y"; double x(column); double b(b);
      int plain(x, y); int turned(y, x); int descending(x, Y); int both(Y, X); int counted(y_dim, nx);
      int by_coordinates(row, column); int unnamed(a, b); int half_named(a, X); int in_time(y, one, x, time);
      int in_records(frame, y, x);
    data:
      Y = 5, 4; X = 0, 1; row = 0, 1; x = 1, 0;
      plain = 11, 12, 21, 22; turned = 11, 21, 12, 22; descending = 12, 11, 22, 21; both = 22, 12, 21, 11;
      counted = 11, 21, 12, 22; by_coordinates = 21, 11, 22, 12; unnamed = 11, 12, 21, 22;
      half_named = 21, 11, 22, 12; in_time = 0, 11, 0, 21, 0, 12, 0, 22; in_records = 0, 0, 0, 0, 11, 21, 12, 22;)");
  for (const char* name : {"plain", "turned", "descending", "both", "counted", "by_coordinates", "unnamed",
                           "half_named", "in_time", "in_records"}) {
    CAPTURE(name);
    const LazyArray values = open_array(file, name, {{"x", 2}, {"y", 2}});
    CHECK(values.whole() == Array({2, 2}, std::vector<std::int32_t>{11, 12, 21, 22}));
    CHECK(values.rows(1, 1) == Array({1, 2}, std::vector<std::int32_t>{21, 22}));
  }
}

TEST_CASE("read_array: three axes are put in order, and one of a single point may be left out") {
  const ScratchFolder folder;
  const auto file = generate(folder, R"(
    dimensions: z = UNLIMITED; x = 2; y = 3;
    variables: double y(y); int n(z, x, y); int plane(z, x);
    data: y = 0.3, 0.2, 0.1; n = 131, 121, 111, 231, 221, 211, 132, 122, 112, 232, 222, 212; plane = 11, 21, 12, 22;)");
  CHECK(read_array(file, "n", {{"x", 2}, {"y", 3}, {"z", 2}}) ==
        Array({2, 3, 2}, std::vector<std::int32_t>{111, 112, 121, 122, 131, 132, 211, 212, 221, 222, 231, 232}));
  CHECK(read_array(file, "plane", {{"x", 2}, {"y", 1}, {"z", 2}}) ==
        Array({2, 1, 2}, std::vector<std::int32_t>{11, 12, 21, 22}));
}

TEST_CASE("read_array: a variable that does not fit the grid, or may fit in two ways, is refused") {
  const ScratchFolder folder;
  const auto file = generate(folder, R"(
    dimensions: x = 3; y = 3; z = 3; a = 3; b = 3; X = 3; Y = 3; Z = 2; time = UNLIMITED;
    variables: double X(X); double Y(Y); int doubtful(z, a, b); int twice(x, X, y, z); int flat(x, y);
               int small(x, y, Z); int shuffled(X, y, z); int stretched(x, Y, z); int empty(time, x, y, z);
    data: X = 1, 2, 0; Y = 0, 1, 10;)");
  const auto open = [&](const char* name) { return open_array(file, name, {{"x", 3}, {"y", 3}, {"z", 3}}); };
  CHECK_FAILS(open("doubtful"), InputError, "the order of its dimensions is in doubt");
  CHECK_FAILS(open("twice"), InputError, "two of its dimensions stand for one axis");
  CHECK_FAILS(open("flat"), InputError, "flat(x = 3, y = 3) does not fit the mesh (x = 3, y = 3, z = 3)");
  CHECK_FAILS(open("small"), InputError, "their lengths along z differ");
  CHECK_FAILS(open("shuffled"), InputError, "the points of 'X' are out of order or unevenly spaced");
  CHECK_FAILS(open("stretched"), InputError, "the points of 'Y' are out of order or unevenly spaced");
  CHECK_FAILS(open("empty"), InputError, "it has no values");
}

}  // namespace
}  // namespace wholestep::io
