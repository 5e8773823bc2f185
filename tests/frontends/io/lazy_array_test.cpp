#include "frontends/io/lazy_array.h"

#include <numeric>

#include "frontends/io/history.h"
#include "frontends/io/npz.h"
#include "frontends/io/read_array.h"
#include "tests/frontends/io/support.h"

namespace wholestep::io {
namespace {

using namespace testing;

constexpr std::int64_t rows = 50;
constexpr std::int64_t columns = 4000;

Array ramp_rows(std::int64_t first, std::int64_t count) {
  Array values(DType::float64, {count, columns});
  std::iota(values.values<double>().begin(), values.values<double>().end(), first * columns);
  return values;
}

/// It fails the test if it is ever asked for half of itself.
LazyArray large_ramp() {
  return {DType::float64, {rows, columns}, [](std::int64_t first, std::int64_t count) {
            CHECK(count < rows / 2);
            return ramp_rows(first, count);
          }};
}

void check_rows_in_any_order(const LazyArray& array) {
  CHECK(array.shape() == Shape{rows, columns});
  for (const std::int64_t first : {30, 47, 2}) CHECK(array.rows(first, 3) == ramp_rows(first, 3));
  CHECK(array.whole() == ramp_rows(0, rows));
}

TEST_CASE("lazy arrays: slabs cover the rows that are asked for, in order") {
  std::int64_t next = 3;
  large_ramp().for_each_slab(next, 45, [&](std::int64_t first, const Array& slab) {
    CHECK(first == next);
    CHECK(slab == ramp_rows(first, row_count(slab)));
    next += row_count(slab);
  });
  CHECK(next == 45);
}

TEST_CASE("lazy arrays: a .npz file is written in slabs, with the bytes that it would have had") {
  const ScratchFolder folder;
  for (const Compression compression : {Compression::none, Compression::deflate}) {
    write_lazy_npz(folder / "lazy.npz", {{{"a", large_ramp()}, {"c", Array::scalar(7)}}, {{"b", "text"}}}, compression);
    write_npz(folder / "whole.npz", {{{"a", ramp_rows(0, rows)}, {"c", Array::scalar(7)}}, {{"b", "text"}}},
              compression);
    CHECK((read_text(folder / "lazy.npz") == read_text(folder / "whole.npz")));
    check_rows_in_any_order(open_array(folder / "lazy.npz", "a"));
  }
}

TEST_CASE("lazy arrays: a history is written in slabs") {
  const ScratchFolder folder;
  const HistoryLayout layout{
      .coordinates = {{"x", "", std::vector<double>(rows)}, {"y", "", std::vector<double>(columns)}},
      .fields = {{"n", "", {"x", "y"}}}};
  HistoryWriter::create(folder / "a.nc", layout, {}).append({.fields = {large_ramp()}});
  check_rows_in_any_order(HistoryReader(folder / "a.nc").open_frame("n", 0));
  check_rows_in_any_order(open_array(folder / "a.nc", "n", {{"x", rows}, {"y", columns}}));
}

TEST_CASE("lazy arrays: a .npy file stays readable when it is replaced") {
  const ScratchFolder folder;
  write_file(folder / "a.npy", encode_npy(ramp_rows(0, rows)));
  const LazyArray array = open_array(folder / "a.npy");
  write_file(folder / "a.npy", "");
  check_rows_in_any_order(array);
}

TEST_CASE("lazy arrays: damage to a .npz file is found by the time its last row is read") {
  const ScratchFolder folder;
  write_lazy_npz(folder / "a.npz", {.arrays = {{"a", large_ramp()}}});
  std::string bytes = read_text(folder / "a.npz");
  bytes[bytes.size() / 2] ^= 1;
  write_text(folder / "a.npz", bytes);
  CHECK_FAILS(open_array(folder / "a.npz").rows(rows - 1, 1), InputError, "it is damaged (CRC error)");
}

}  // namespace
}  // namespace wholestep::io
