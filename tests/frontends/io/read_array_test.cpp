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

TEST_CASE("read_array: every kind of netCDF is read, whole or by record") {
  const ScratchFolder folder;
  for (const std::string_view kind : {"nc3", "nc6", "nc5", "nc4"}) {
    CAPTURE(kind);
    const std::filesystem::path file = generate(folder, two_frames, kind);
    CHECK(read_array(file, "n") == Array({2, 3}, std::vector<double>{1, 2, 3, 4, 5, 6}));
    CHECK(read_array(file, "n", 0) == Array({3}, std::vector<double>{1, 2, 3}));
    CHECK(read_array(file, "n", -1) == Array({3}, std::vector<double>{4, 5, 6}));
    CHECK(read_array(file, "count") == Array({2}, std::vector<std::int32_t>{7, 8}));
    CHECK(read_array(file, "scale") == Array::scalar(2.5F));
    CHECK(read_array(file, "x", -1) == Array({3}, std::vector<double>{0, 1, 2}));
    CHECK_FAILS(read_array(file, "n", 2), InputError, "'n' has 2 records, so none is number 2");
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

}  // namespace
}  // namespace wholestep::io
