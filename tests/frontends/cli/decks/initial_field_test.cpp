#include <wholestep/ops.h>

#include <cmath>
#include <numbers>

#include "frontends/workflows/case/setup.h"
#include "tests/frontends/cli/workspace.h"

namespace wholestep::testing {
namespace {

constexpr std::size_t vorticity = 0;
constexpr std::size_t density = 1;

Array field(const Workspace& workspace, std::size_t which, const Arguments& overrides = {}) {
  return prepared(workspace.path("case.toml"), overrides).initial_fields()[which].array();
}

Array ramp(const Shape& shape) { return reshape(arange(shape[0] * shape[1], DType::float64), shape).array(); }

TEST_CASE("a function is evaluated at the points of the grid") {
  Array expected(DType::float64, {16, 8});
  for (int i = 0; i < 16; ++i) {
    for (int j = 0; j < 8; ++j) expected.values<double>()[i * 8 + j] = std::numbers::pi * (i / 8.0 + 100 * j / 2.0);
  }
  const Workspace workspace;
  CHECK(relative_error(field(workspace, density, {"fields.density={function={expr='x + 100*y + t'}}"}), expected) <
        1e-15);
  CHECK((field(workspace, density, {"fields.density={function=2}"}) == full({16, 8}, 2.0).array()));
  CHECK((field(workspace, density, {"fields={}"}) == zeros({16, 8}).array()));
}

TEST_CASE("noise is fixed by its seed and its field") {
  const Workspace workspace;
  const Array noise = field(workspace, density);
  // Pinned, since a published deck must go on meaning the same run on every platform.
  CHECK(noise.values<double>().front() == 0.084057195274548913);
  CHECK(noise.values<double>().back() == -0.069677784096670095);
  CHECK((noise != field(workspace, density, {"fields.density.noise.seed=4"})));
  CHECK((noise != field(workspace, density, {"fields.density.noise.seed=4294967299"})));
  CHECK((noise != field(workspace, vorticity, {"fields.vorticity={noise={amplitude=0.1, seed=3}}"})));
}

TEST_CASE("noise is uniform within its amplitude") {
  const Array noise = field(Workspace(), density, {"mesh.nx=200", "mesh.ny=200"});
  CHECK(max(abs(noise)).item() <= 0.1);
  CHECK(std::abs(mean(noise).item()) < 1e-3);
  CHECK(mean(square(noise)).item() * 300 == doctest::Approx(1).epsilon(0.02));
}

TEST_CASE("a stored field is found beside the deck") {
  const Workspace workspace;
  const Array values = ramp({16, 8});
  io::write_npz(workspace.path("start.npz"), {.arrays = {{"density", values}, {"n0", values.astype(DType::int32)}}});
  write_text(workspace.path("start.npy"), io::encode_npy(values.astype(DType::float32)));
  CHECK((field(workspace, density, {"fields.density={file='start.npz'}"}) == values));
  CHECK((field(workspace, density, {"fields.density={file='start.npz', array='n0'}"}) == values));
  CHECK((field(workspace, density, {"fields.density={file='start.npy'}"}) == values));
}

TEST_CASE("the last frame of a history can start another run") {
  const Workspace workspace;
  workspace.run();
  const Array last = workspace.final_fields().arrays.at("density");
  CHECK((field(workspace, density, {"fields.density={file='output/case_history.nc'}"}) == last));
}

TEST_CASE("a netCDF field is put in the order of the mesh") {
  const Workspace workspace;
  const io::HistoryLayout layout{.coordinates = {{"y", "", {3, 2, 1, 0}}, {"x", "", {0, 1, 2, 3}}},
                                 .fields = {{"density", "", {"y", "x"}}}};
  const Array stored({4, 4}, std::vector<double>{3, 7, 11, 15, 2, 6, 10, 14, 1, 5, 9, 13, 0, 4, 8, 12});
  io::HistoryWriter::create(workspace.path("a.nc"), layout, {}).append({.fields = {stored}});
  CHECK((field(workspace, density, {"mesh.nx=4", "mesh.ny=4", "fields.density={file='a.nc'}"}) == ramp({4, 4})));
}

TEST_CASE("a field that cannot be used is refused") {
  const Workspace workspace;
  Array holed = ramp({16, 8});
  holed.values<double>()[19] = std::nan("");
  const Array complex(DType::complex128, {16, 8});
  io::write_npz(workspace.path("a.npz"), {.arrays = {{"turned", ramp({8, 16})}, {"holed", holed}, {"z", complex}}});
  const auto with = [&](const std::string& table) { return workspace.try_run({"--set", "fields.density=" + table}); };

  check_refusal(with("{file='a.npz', array='turned'}"), {"fields.density.file", "[8, 16]", "the mesh is [16, 8]"});
  check_refusal(with("{file='a.npz', array='holed'}"), {"not finite", "cell [2, 3]"});
  check_refusal(with("{file='a.npz', array='z'}"), {"complex"});
  check_refusal(with("{file='a.npz'}"), {"a.npz", "density", "turned"});
  check_refusal(with("{file='absent.npz'}"), {"fields.density.file", "absent.npz"});
  check_refusal(with("{array='a'}"), {"fields.density.file is missing"});
  check_refusal(with("{function=1, file='a.npz'}"), {"either a file, or a function and noise"});
  check_refusal(with("{function={expr='log(x)'}}"), {"fields.density.function is not finite", "cell [0, 0]"});
  check_refusal(with("{function={expr='z'}}"), {"coordinate z", "only on x, y and t"});
  check_refusal(workspace.try_run({"--set", "fields.vorticity.function=1e100", "--precision", "float32"}),
                {"not finite in float32"});
  CHECK_FALSE(std::filesystem::exists(workspace.path("output")));
}

TEST_CASE("a field that is mostly outside the band draws a warning") {
  const Workspace workspace;
  CHECK(workspace.run({"--quiet"}).err.empty());
  const Arguments fine{"--set", "fields.vorticity.function={expr='3*cos(x) + 4*cos(6*x)'}", "--quiet", "--overwrite"};
  check_mentions(workspace.run(fine).err, {"warning", "fields.vorticity.function", "80%"});
}

}  // namespace
}  // namespace wholestep::testing
