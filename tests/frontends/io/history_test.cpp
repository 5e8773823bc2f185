#include "frontends/io/history.h"

#include <sys/stat.h>

#include <numeric>

#include <fmt/core.h>

#include "frontends/io/read_array.h"
#include "tests/frontends/io/support.h"

namespace wholestep::io {
namespace {

using namespace testing;
using Steps = std::vector<std::int64_t>;

std::vector<double> ramp(std::int64_t count, double first) {
  std::vector<double> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

ino_t inode(const std::filesystem::path& path) {
  struct stat status{};
  REQUIRE(stat(path.c_str(), &status) == 0);
  return status.st_ino;
}

/// A run on a grid of `nx` by 3 points, in which every value follows from the step.
struct Run {
  [[nodiscard]] HistoryLayout layout() const {
    return {.coordinates = {{"x", "radius", ramp(nx, 0)}, {"y", "angle", {0, 0.5, 1}}},
            .fields = {{"n", "density", {"x", "y"}, DType::float32}, {"profile", "", {"x"}, DType::float64}},
            .diagnostics = {{"energy", "total energy"}}};
  }

  [[nodiscard]] HistoryRecord record(std::int64_t step) const {
    const auto value = static_cast<double>(step);
    return {step, value / 4, {Array({nx, 3}, ramp(3 * nx, value)), Array({nx}, ramp(nx, -value))}, {value * value}};
  }

  void write(const Steps& steps) const {
    HistoryWriter writer = HistoryWriter::create(path, layout(), {{"deck", "steps = 6"}, {"version", "1"}});
    for (const std::int64_t step : steps) writer.append(record(step));
    writer.flush_to_disk();
  }

  [[nodiscard]] HistoryWriter resume(std::int64_t last_step, const Attributes& attributes = {}) const {
    return HistoryWriter::resume(path, layout(), attributes, last_step);
  }

  void check_holds(const Steps& steps) const {
    const HistoryReader reader(path);
    REQUIRE(reader.steps() == steps);
    const std::vector<double> times = reader.times();
    const std::vector<double> energies = reader.trace("energy");
    for (std::int64_t index = 0; index < reader.records(); ++index) {
      const HistoryRecord expected = record(steps[index]);
      CHECK(times[index] == expected.time);
      CHECK(energies[index] == expected.diagnostics[0]);
      CHECK(reader.frame("n", index) == expected.fields[0].astype(DType::float32).whole());
      CHECK(reader.frame("profile", index) == expected.fields[1].whole());
    }
  }

  [[nodiscard]] std::string dump(std::string_view options = "") const {
    return output_of(fmt::format("ncdump {} '{}'", options, path.string()));
  }

  std::int64_t nx = 2;
  ScratchFolder folder;
  std::filesystem::path path = folder / "history.nc";
};

TEST_CASE("history: ncdump shows the layout, the attributes and the records") {
  const Run run;
  run.write({0, 10});
  CHECK(run.dump("-k") == "64-bit offset\n");
  const doctest::String dump = run.dump().c_str();
  for (const char* line : {"time = UNLIMITED ; // (2 currently)", "float n(time, x, y) ;", "double profile(time, x) ;",
                           "double step(time) ;", R"(n:long_name = "density" ;)",
                           R"(energy:long_name = "total energy" ;)", R"(:deck = "steps = 6" ;)", "time = 0, 2.5 ;",
                           "step = 0, 10 ;", "y = 0, 0.5, 1 ;", "energy = 0, 100 ;", "10, 11, 12,\n  13, 14, 15 ;"}) {
    CHECK(dump == doctest::Contains(line));
  }
  CHECK(listing(run.folder) == "history.nc");
}

TEST_CASE("history: each record is readable while the writer is still open") {
  const Run run;
  HistoryWriter writer = HistoryWriter::create(run.path, run.layout(), {});
  run.check_holds({});
  writer.append(run.record(5));
  run.check_holds({5});
  CHECK(read_array(run.path, "profile", {{"x", run.nx}}) == run.record(5).fields[1].whole());
  CHECK_FAILS(run.resume(0), Error, "another run is still writing it");
  run.check_holds({5});
}

TEST_CASE("history: a resumed run gives the file of an unbroken one") {
  const Run unbroken;
  unbroken.write({0, 2, 4, 6, 8, 10});
  const Run run;
  run.write({0, 2, 4, 6, 7, 9});
  const ino_t before = inode(run.path);
  HistoryWriter writer = run.resume(6);
  CHECK(writer.records() == 4);
  CHECK(writer.last_step() == 6);
  CHECK(run.dump().find("step = 0, 2, 4, 6 ;") != std::string::npos);
  writer.append(run.record(8));
  writer.append(run.record(10));
  CHECK(read_text(run.path) == read_text(unbroken.path));
  CHECK(inode(run.path) == before);
}

TEST_CASE("history: resuming may keep all records or none") {
  const Run run;
  run.write({3, 5});
  CHECK(run.resume(100).last_step() == 5);
  run.check_holds({3, 5});
  CHECK(run.resume(2).last_step() == -1);
  run.check_holds({});
}

TEST_CASE("history: attributes change in place while they fit, and by a copy when they do not") {
  const Run run;
  run.write({0, 1, 2});
  const ino_t before = inode(run.path);
  for (const std::string deck : {"steps = 1000000", "short"}) {
    CHECK(run.resume(2, {{"deck", deck}}).records() == 3);
    CHECK(HistoryReader(run.path).attributes() == Attributes{{"deck", deck}, {"version", "1"}});
    CHECK(inode(run.path) == before);
  }
  const std::string long_deck(10'000, 'd');
  run.resume(1, {{"deck", long_deck}, {"note", "new"}}).append(run.record(7));
  CHECK(HistoryReader(run.path).attributes() == Attributes{{"deck", long_deck}, {"note", "new"}, {"version", "1"}});
  run.check_holds({0, 1, 7});
  CHECK(listing(run.folder) == "history.nc");
}

TEST_CASE("history: a half-written last record is dropped") {
  const Run run;
  run.write({0, 1, 2});
  const std::string bytes = read_text(run.path);
  const std::string cut = bytes.substr(0, bytes.size() - 20);
  for (const std::string& damaged : {cut, cut + std::string(20, '\0')}) {
    write_text(run.path, damaged);
    run.check_holds({0, 1});
    run.resume(1).append(run.record(2));
    CHECK(read_text(run.path) == bytes);
  }
}

TEST_CASE("history: one that is cut at any byte is neither read as whole nor continued") {
  const Run run;
  run.write({0, 1, 2});
  constexpr std::size_t record_bytes = 8 + 6 * 4 + 2 * 8 + 8 + 8;
  const std::size_t header_bytes = file_size(run.path) - 3 * record_bytes;
  for (std::size_t length = file_size(run.path); length-- > 0;) {
    CAPTURE(length);
    resize_file(run.path, length);
    CHECK_FAILS(run.resume(2), InputError, "cut short");
    CHECK(file_size(run.path) == length);
    if (length < header_bytes) continue;
    const HistoryReader reader(run.path);
    CHECK(reader.records() == (length - header_bytes) / record_bytes);
    CHECK(reader.records() + reader.lost_records() == 3);
  }
}

TEST_CASE("history: steps are exact up to 2^53") {
  const Run run;
  const Steps steps{0, (1LL << 31) + 1, (1LL << 53) - 1, 1LL << 53};
  run.write(steps);
  CHECK(HistoryReader(run.path).steps() == steps);
}

TEST_CASE("history: only a field too large for CDF-2 makes it CDF-5") {
  const Run run;
  HistoryLayout layout{.coordinates = {{"x", "", ramp(1 << 15, 0)}, {"y", "", ramp(1 << 14, 0)}},
                       .fields = {{"n", "", {"x", "y"}, DType::float32}}};
  (void)HistoryWriter::create(run.path, layout, {});
  CHECK(run.dump("-k") == "64-bit offset\n");
  layout.fields[0].dtype = DType::float64;
  (void)HistoryWriter::create(run.path, layout, {});
  CHECK(HistoryWriter::resume(run.path, layout, {{"note", "new"}}, 0).records() == 0);
  CHECK(run.dump("-k") == "cdf5\n");
}

TEST_CASE("history: a writer killed at any moment leaves only whole records") {
  const Run run{.nx = 3000};
  run.write({0});
  for (int round = 0; round < 8; ++round) {
    const std::uintmax_t enough = file_size(run.path) + 150'000;
    kill_when([&] { return file_size(run.path) > enough; },
              [&] {
                HistoryWriter writer = run.resume(1000, {{"deck", fmt::format("round = {}", round)}});
                for (int count = 0; count < 10; ++count) writer.append(run.record(writer.last_step() + 1));
              });
  }
  Steps steps(HistoryReader(run.path).records());
  std::iota(steps.begin(), steps.end(), 0);
  CHECK(steps.size() > 16);
  run.check_holds(steps);
}

TEST_CASE("history: a full disk is an error that spares the earlier records") {
  const Run run{.nx = 1000};
  run.write({0, 1});
  HistoryWriter writer = run.resume(1);
  const std::size_t size = file_size(run.path);
  // A disk that copies on write can fail the library in spite of the reservation.
  SUBCASE("when room is reserved") {}
  SUBCASE("when reserved room is written") { resize_file(run.path, 2 * size); }
  CHECK_FAILS(with_disk_full_at(size + 5000, [&] { writer.append(run.record(2)); }), Error,
              "history.nc: File too large");
  run.check_holds({0, 1});
  CHECK(run.dump("-v step").find("step = 0, 1 ;") != std::string::npos);
}

TEST_CASE("history: a full disk while creating or copying leaves the earlier history") {
  const Run run;
  run.write({0, 1});
  CHECK_FAILS(with_disk_full_at(100, [&] { run.write({}); }), Error, "history.nc: File too large");
  const auto grow = [&] { (void)run.resume(1, {{"deck", std::string(10'000, 'd')}}); };
  CHECK_FAILS(with_disk_full_at(5000, grow), Error, "history.nc: File too large");
  run.check_holds({0, 1});
  CHECK(listing(run.folder) == "history.nc");
}

TEST_CASE("history: another layout is refused, and the file left alone") {
  const Run run;
  run.write({0, 1});
  HistoryLayout layout = run.layout();
  const char* difference = nullptr;
  SUBCASE("grid size") {
    layout.coordinates[0].values = {0, 1, 2};
    difference = "it has float64 x(x = 2) where this run has float64 x(x = 3)";
  }
  SUBCASE("grid spacing") {
    layout.coordinates[0].values = {0, 2};
    difference = "its points along 'x' are not those of this run";
  }
  SUBCASE("precision") {
    layout.fields[0].dtype = DType::float64;
    difference = "it has float32 n(time, x = 2, y = 3) where this run has float64 n(time, x = 2, y = 3)";
  }
  SUBCASE("diagnostics") {
    layout.diagnostics.clear();
    difference = "it has float64 energy(time) where";
  }
  CHECK_FAILS(HistoryWriter::resume(run.path, layout, {}, 0), InputError, difference);
  run.check_holds({0, 1});
}

TEST_CASE("history: a file that is no history is refused") {
  const Run run;
  CHECK_FAILS(run.resume(0), InputError, "history.nc: No such file or directory");
  write_text(run.path, "text");
  CHECK_FAILS(run.resume(0), InputError, "it is not a history");
  run.write({});
  resize_file(run.path, file_size(run.path) - 8);
  CHECK_FAILS(run.resume(0), InputError, "cut short before its first record");
}

TEST_CASE("history: an unusable layout is refused before anything is written") {
  const Run run;
  const auto create = [&](const HistoryLayout& layout) { return HistoryWriter::create(run.path, layout, {}); };
  CHECK_FAILS(create({.coordinates = {{"x"}}}), InputError, "needs at least one point");
  CHECK_FAILS(create({.fields = {{"n", "", {"z"}}}}), InputError, "'z' is no coordinate");
  CHECK_FAILS(create({.fields = {{"n", "", {}, DType::complex64}}}), InputError, "not complex64");
  CHECK_FAILS(create({.diagnostics = {{"time"}}}), InputError, "cannot define 'time'");
  CHECK_FAILS(create({.diagnostics = {{"a/b"}}}), InputError, "illegal characters");
  CHECK(listing(run.folder).empty());
}

TEST_CASE("history: records and requests that do not fit are refused") {
  const Run run;
  run.write({4});
  HistoryWriter writer = run.resume(4);
  CHECK_FAILS(writer.append(run.record(4)), Error, "step 4 is out of order; the least allowed is 5");
  CHECK_FAILS(writer.append({.step = 5}), Error, "a record has 2 fields and 1 diagnostics, not 0 and 0");
  CHECK_FAILS(writer.append(Run{.nx = 3}.record(5)), Error, "'n' has the shape [2, 3], not [3, 3]");
  const HistoryReader reader(run.path);
  CHECK_FAILS(reader.frame("n", 1), InputError, "'n' has 1 records, so none is number 1");
  CHECK_FAILS(reader.frame("x", 0), InputError, "'x' does not vary");
  CHECK_FAILS(reader.trace("n"), InputError, "'n' is not one number for each time");
  CHECK_FAILS(reader.trace("flux"), InputError, "no array 'flux'; it holds time, x, y, n, profile, energy, step");
}

}  // namespace
}  // namespace wholestep::io
