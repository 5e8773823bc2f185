// The geometry command, and decks whose geometry is a file.

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <numbers>

#include "frontends/io/magnetic/device_file.h"
#include "frontends/io/read_array.h"
#include "frontends/plasma/fci/devices/vacuum_field.h"
#include "tests/frontends/cli/geometry/known_devices.h"
#include "tests/frontends/cli/workspace.h"

namespace wholestep::testing {
namespace {

constexpr std::string_view device_deck = R"toml([model]
kind = "two-field"
[geometry]
kind = "geqdsk"
file = "g1.00100"
[mesh]
nx = 8
ny = 32
nz = 4
[time]
dt = 1e-3
steps = 2
[fields.v]
function = { expr = "0.1*x*sin(y + 2*z)" }
)toml";

class DeviceWorkspace : public Workspace {
 public:
  DeviceWorkspace() : Workspace(device_deck) {
    write_text(path("g1.00100"), solovev::geqdsk());
    ellipse::write_wout(path("wout.nc"));
  }

  [[nodiscard]] nlohmann::json describe(const std::filesystem::path& file, const Arguments& flags = {}) const {
    const Outcome outcome = command(Arguments{"geometry", file} + flags);
    REQUIRE_MESSAGE(outcome.status == 0, outcome.err);
    const std::string stem = "output/" + file.stem().string();
    CHECK(exists(path(stem + "_geometry_poincare.png")));
    return nlohmann::json::parse(read_text(path(stem + "_geometry.json")));
  }
};

double distance(const nlohmann::json& place, double r, double z) {
  return std::hypot(place[0].get<double>() - r, place[1].get<double>() - z);
}

/// Linearly, from one list of a record to another.
double interpolated(const nlohmann::json& record, const char* from, double at, const char* to) {
  const std::vector<double> x = record[from];
  const std::vector<double> y = record[to];
  const std::size_t i = std::lower_bound(x.begin() + 1, x.end() - 1, at) - x.begin();
  return std::lerp(y[i - 1], y[i], (at - x[i - 1]) / (x[i] - x[i - 1]));
}

/// By the midpoint rule in the length, from the midplane to the wall. The other half is its mirror image.
double solovev_connection_length(double r) {
  constexpr double step = 1e-3;
  const auto slope = [](double at_r, double at_z) {
    const Triple b = solovev::cylindrical_field(at_r, at_z);
    return std::complex(b[0], b[2]) * (step / std::sqrt(scalar_product(b, b)));
  };
  int steps = 0;
  for (std::complex<double> at = r; at.real() > 1.3 && std::abs(at.imag()) < 1.25; ++steps) {
    const std::complex<double> middle = at + 0.5 * slope(at.real(), at.imag());
    at += slope(middle.real(), middle.imag());
  }
  return 2 * step * steps;
}

TEST_CASE("geometry finds a tokamak's axis, X-points, volume, q and connection lengths") {
  const nlohmann::json found = DeviceWorkspace().describe("g1.00100");
  CHECK(distance(found["axis"], 2, 0) < 1e-6);
  REQUIRE(found["x_points"].size() == 2);
  CHECK(distance(found["x_points"][0], 1.5, std::copysign(1, found["x_points"][0][1].get<double>())) < 1e-5);
  CHECK(relative_error(found["volume"], 2 * std::numbers::pi * 7 / 3) < 1e-4);
  CHECK(found["helicity"] == 1);
  REQUIRE(found["flux"].size() == 39);
  for (std::size_t i = 0; i < 39; ++i) CHECK(relative_error(found["iota"][i], 1 / solovev::q(found["flux"][i])) < 1e-4);
  REQUIRE(found["open_radius"].size() == 12);
  for (const int i : {0, 5, 11}) {
    CHECK(relative_error(found["connection_length"][i], solovev_connection_length(found["open_radius"][i])) < 1e-3);
  }
}

TEST_CASE("geometry traces an mgrid file, with its own currents or with others") {
  const DeviceWorkspace workspace;
  solovev::write_mgrid(workspace.path("mgrid.nc"));
  for (const double share : {1.0, 0.5}) {
    const nlohmann::json found =
        workspace.describe("mgrid.nc", share == 1 ? Arguments{} : Arguments{"--overwrite", "--currents", "2,2"});
    CHECK(distance(found["axis"], 2, 0) < 1e-6);
    CHECK(relative_error(found["iota"][5], share / solovev::q(solovev::flux(found["radius"][5], 0))) < 1e-4);
  }
  check_refusal(workspace.command({"geometry", "mgrid.nc", "--currents", "1"}), {"each group", "2 and not 1"});
}

TEST_CASE("geometry replaces neither its input nor the results of another file") {
  const DeviceWorkspace workspace;
  const nlohmann::json found = workspace.describe("wout.nc");
  CHECK(relative_error(found["volume"], ellipse::volume()) < 1e-5);
  CHECK(std::abs(interpolated(found, "flux", 0.5, "iota") - 0.5) < 1e-12);
  CHECK(workspace.describe("wout.nc") == found);

  const auto before = workspace.all_output();
  ellipse::write_wout(workspace.path("wout.nc"), {}, 0.3);
  check_refusal(workspace.command({"geometry", "wout.nc"}), {"another field", "--overwrite"});
  CHECK((workspace.all_output() == before));
  CHECK(workspace.describe("wout.nc", {"--overwrite"}) != found);

  std::filesystem::copy(workspace.path("wout.nc"), workspace.path("output/a_geometry.json"));
  check_refusal(workspace.command({"geometry", "output/a_geometry.json", "--case-name", "a", "--overwrite"}),
                {"replace the input"});
}

TEST_CASE("a history holds the cells, the field and the wall in metres and teslas") {
  const DeviceWorkspace workspace;
  workspace.run(set({"geometry.length_unit=0.5", "geometry.wedge=2"}));
  const auto stored = [&](const char* name) { return io::open_array(workspace.output("history.nc"), name).whole(); };
  const std::array arrays{stored("R"), stored("Z"), stored("B"), stored("J"), stored("wall_R"), stored("psi_n")};
  const auto at = [&](int which, int i) { return arrays[which].values<double>()[i]; };
  REQUIRE(arrays[0].shape() == Shape{8, 32});
  double volume = 0;
  for (int cell = 0; cell < 8 * 32; ++cell) {
    const Triple b = solovev::cylindrical_field(at(0, cell), at(1, cell));
    CHECK(relative_error(at(2, cell), std::sqrt(scalar_product(b, b))) < 1e-4);
    CHECK(std::abs(at(5, cell) - solovev::flux(at(0, cell), at(1, cell))) < 1e-3);
    volume += at(3, cell) * std::pow(std::numbers::pi, 2) * 2 / (8 * 32);
  }
  CHECK(relative_error(workspace.history().trace("content").front(), volume / std::pow(0.5, 3)) < 1e-12);
  CHECK(std::abs(at(4, 0) - 2.55) < 1e-6);
  CHECK(workspace.history().attributes().at("coordinates") == "R Z");
}

TEST_CASE("a case is known by its geometry's content, and its maps come back from the cache") {
  const FreshCache cache;
  const Arguments vmec =
      set({"geometry.kind=vmec", "geometry.wedge=2", "model.parallel=traced", "geometry.file=wout.nc"});
  const DeviceWorkspace whole;
  whole.run(vmec + steps(4));
  const DeviceWorkspace broken;
  broken.run(vmec);
  std::filesystem::rename(broken.path("wout.nc"), broken.path("moved.nc"));
  ellipse::write_wout(broken.path("wout.nc"), {}, 0.3);
  check_refusal(broken.try_run(vmec + resume + steps(4)), {"geometry.file is checksum"});
  broken.run(vmec + set({"geometry.file=moved.nc"}) + resume + steps(4));
  CHECK((broken.final_fields() == whole.final_fields()));

  std::filesystem::copy(whole.path("wout.nc"), whole.path("output/a_final.npz"));
  check_refusal(
      whole.try_run(vmec + set({"geometry.file=output/a_final.npz"}) + Arguments{"--case-name", "a", "--overwrite"}),
      {"replace the input", "the geometry"});
}

TEST_CASE("a mesh that its file cannot give is refused before any work") {
  const DeviceWorkspace workspace;
  write_text(workspace.path("wide"), solovev::geqdsk({.wall = 1.3}));
  write_text(workspace.path("tight"), solovev::geqdsk({.wall = 0.5}));
  solovev::write_mgrid(workspace.path("mgrid.nc"));
  const auto refuses = [&](const Arguments& keys, const std::vector<std::string>& phrases) {
    check_refusal(workspace.try_run(set(keys)), phrases);
  };
  const Arguments vmec{"geometry.kind=vmec", "geometry.file=wout.nc"};
  refuses({"geometry.file=wide"}, {"outside the file's domain", "psi covers"});
  refuses({"geometry.file=tight"}, {"cuts the inner surface"});
  refuses({"geometry.file=absent"}, {"geometry.file", "absent"});
  refuses({"geometry.file=wout.nc"}, {"of the kind vmec, and not geqdsk"});
  refuses({"geometry.flux_max=1.05"}, {"geometry.flux_max", "separatrix"});
  refuses({"geometry.flux_max=0.5"}, {"geometry.flux_min", "below 0.5"});
  refuses(vmec + Arguments{"geometry.flux_max=1.2"}, {"outside the file's domain"});
  refuses(vmec + Arguments{"geometry.wedge=3"}, {"geometry.wedge", "field periods, which is 2"});
  refuses({"geometry.kind=coils", "geometry.file=mgrid.nc", "geometry.surfaces=wout.nc"},
          {"outside the file's domain"});
  CHECK(!exists(workspace.path("output")));
}

TEST_CASE("coils refuse the surfaces of another device") {
  const auto folder = shared_file("data/geometry");
  if (!folder) return;
  const Arguments keys{"geometry.kind=coils",
                       "geometry.file=" + (*folder / "ESSOS_biot_savart_LandremanPaulQA.json").string(),
                       "geometry.surfaces=" + (*folder / "wout_li383_low_res_reference.nc").string()};
  check_refusal(DeviceWorkspace().try_run(set(keys)), {"not those of these coils"});
}

TEST_CASE("DIII-D's equilibrium has its published axis, X-point and q") {
  const auto file = shared_file("data/geometry/g145419.02100");
  if (!file) return;
  const nlohmann::json found = DeviceWorkspace().describe(*file);
  CHECK(distance(found["axis"], 1.74609, -0.00882) < 1e-5);
  CHECK(distance(found["x_points"][0], 1.30444, -1.22246) < 1e-5);
  for (const auto& [flux, radius, q] : std::vector<Triple>{{0.25, 1.9889, 1.3034},
                                                           {0.5, 2.0954, 1.8826},
                                                           {0.75, 2.1853, 2.4783},
                                                           {0.9, 2.2349, 3.1398},
                                                           {0.95, 2.2509, 3.5483}}) {
    CHECK(std::abs(interpolated(found, "flux", flux, "radius") - radius) < 1e-4);
    CHECK(relative_error(1 / interpolated(found, "flux", flux, "iota"), q) < 1e-3);
  }
}

TEST_CASE("three VMEC equilibria have their own transforms and volumes") {
  const std::map<std::string, std::array<double, 5>> expected{
      {"circular_tokamak_reference", {0.9, 0.5, 0.575, 0.25, 473.741}},
      {"li383_low_res_reference", {0.40542, 8. / 15, 0.56661, 0.65565, 2.98139}},
      {"LandremanPaul2021_QA_reactorScale_lowres", {0.42276, 25. / 49, 0.41908, 0.41588, 586.430}}};
  for (const auto& [name, numbers] : expected) {
    const auto file = shared_file("data/geometry/wout_" + name + ".nc");
    if (!file) return;
    const auto [on_axis, middle, at_middle, at_edge, volume] = numbers;
    const nlohmann::json found = DeviceWorkspace().describe(*file);
    for (const auto& [flux, iota] : {std::pair{0.0, on_axis}, {middle, at_middle}, {1.0, at_edge}}) {
      CHECK(std::abs(interpolated(found, "flux", flux, "iota") - iota) < 1e-5);
    }
    CHECK(relative_error(found["volume"], volume) < 1e-5);
  }
}

TEST_CASE("ESSOS's coils have their axis, field and transform") {
  const auto file = shared_file("data/geometry/ESSOS_biot_savart_LandremanPaulQA.json");
  if (!file) return;
  const auto field = vacuum_field(std::get<plasma::fci::Coils>(io::read_device(*file))).field(1.212509, 0);
  CHECK(std::abs(field.toroidal + 0.284683) < 1e-6);
  CHECK(std::abs(field.poloidal.imag() + 0.097930) < 1e-6);
  const nlohmann::json found = DeviceWorkspace().describe(*file);
  CHECK(distance(found["axis"], 1.212509, 0) < 1e-6);
  CHECK(std::abs(interpolated(found, "radius", 1.232509, "iota") - 0.423) < 5e-4);
}

}  // namespace
}  // namespace wholestep::testing
