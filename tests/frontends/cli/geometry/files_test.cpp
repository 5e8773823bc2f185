// What is read from each format, and what is refused.

#include <fmt/format.h>

#include <numbers>

#include "frontends/io/magnetic/device_file.h"
#include "frontends/plasma/fci/devices/meshes.h"
#include "tests/frontends/cli/geometry/known_devices.h"
#include "tests/frontends/cli/workspace.h"

namespace wholestep::testing {
namespace {

namespace fci = plasma::fci;
using std::numbers::pi;

fci::MagneticDevice device_in(const std::string& text) {
  const ScratchFolder folder;
  write_text(folder / "file", text);
  return io::read_device(folder / "file");
}

fci::Tokamak tokamak_in(const std::string& text) { return fci::Tokamak(std::get<fci::Geqdsk>(device_in(text))); }

std::string refusal_of(const std::function<void()>& action) try {
  action();
  return "no error";
} catch (const InputError& error) {
  return error.what();
}

std::string with_all_replaced(const std::string& text, const std::string& old_part, const std::string& new_part) {
  std::string result;
  std::size_t from = 0;
  for (std::size_t at = 0; (at = text.find(old_part, from)) != std::string::npos; from = at + old_part.size()) {
    result.append(text, from, at - from).append(new_part);
  }
  return result + text.substr(from);
}

/// In the core, in the scrape-off layer, and in a private flux region.
void check_solovev_field(const fci::Tokamak& tokamak, double poloidal_sign = 1, double toroidal_sign = 1) {
  for (const fci::Place at : {fci::Place(2.1, 0.2), {2.45, -0.5}, {1.42, 1.2}}) {
    const auto [radial, toroidal, vertical] = solovev::cylindrical_field(at.real(), at.imag());
    CHECK(std::abs(tokamak.field(at).poloidal - poloidal_sign * fci::Place(radial, vertical)) < 1e-5);
    CHECK(std::abs(tokamak.field(at).toroidal - toroidal_sign * toroidal) < 1e-7);
  }
}

TEST_CASE("every convention of G-EQDSK gives the same field") {
  for (const double psi : {1.0, -1.0, 2 * pi, -2 * pi}) {
    CAPTURE(psi);
    check_solovev_field(tokamak_in(solovev::geqdsk({.psi = psi})));
    check_solovev_field(tokamak_in(solovev::geqdsk({.psi = psi, .f = -1, .q = -1})));
  }
  check_solovev_field(tokamak_in(solovev::geqdsk({.psi = 2 * pi, .q = 0})));
  check_solovev_field(tokamak_in(solovev::geqdsk({.psi = 2 * pi, .current = 1e-6})));
  check_solovev_field(tokamak_in(solovev::geqdsk({.current = -1})), -1, 1);
  check_solovev_field(tokamak_in(solovev::geqdsk({.vacuum_field = -1})), 1, -1);
}

TEST_CASE("a convention that the file does not settle is named") {
  const auto refusal = [](const solovev::Convention& convention) {
    return refusal_of([&] { tokamak_in(solovev::geqdsk(convention)); });
  };
  check_mentions(refusal({.q = 2 * pi}), {"ambiguous", "Wb/rad", "6.28"});
  check_mentions(refusal({.psi = 2.5}), {"ambiguous", "2.5"});
  check_mentions(refusal({.current = 0}), {"ambiguous", "current"});
}

TEST_CASE("psi must have its axis where the header says") {
  auto file = std::get<fci::Geqdsk>(device_in(solovev::geqdsk()));
  file.axis += 0.15;
  check_mentions(refusal_of([&] { std::ignore = fci::Tokamak(file); }), {"where the header puts the axis"});
}

TEST_CASE("G-EQDSK is read as other codes write it") {
  const std::string text = solovev::geqdsk();
  const std::size_t body = text.find('\n');
  const auto respelt = [&](const std::string& old_part, const std::string& new_part) {
    return text.substr(0, body) + with_all_replaced(text.substr(body), old_part, new_part);
  };
  for (const std::string& variant :
       {respelt("E", "D"), respelt("\n", "\r\n"), respelt("\n", "  \n"), respelt(" ", "  "), respelt("\n ", "\n"),
        "CHEASE 65 97" + text.substr(body), text + " &OUT1\n ISHOT = 1\n", text.substr(0, text.size() - 1)}) {
    check_solovev_field(tokamak_in(variant));
  }
}

TEST_CASE("a G-EQDSK file that is cut short or damaged is refused") {
  const std::string text = solovev::geqdsk();
  for (const std::size_t length : {std::size_t{200}, text.size() / 2, text.rfind("    0    4"), text.size() - 6}) {
    check_mentions(refusal_of([&] { device_in(text.substr(0, length)); }), {"cut short"});
  }
  check_mentions(refusal_of([&] { device_in(""); }), {"empty"});
  check_mentions(refusal_of([&] { device_in("[model]\n"); }), {"G-EQDSK", "VMEC"});
  check_mentions(refusal_of([&] { device_in(with_all_replaced(text, "  65  97", "  65  96")); }), {"grid's size"});
  check_mentions(refusal_of([&] { device_in(with_all_replaced(text, "3.200000000E+00", "            NaN")); }),
                 {":6:", "'NaN' in fpol"});
}

TEST_CASE("a VMEC run that did not converge is refused, and so is a file that is cut short") {
  const ScratchFolder folder;
  const auto refusal = [&](const std::map<std::string, double>& changes) {
    ellipse::write_wout(folder / "wout.nc", changes);
    return refusal_of([&] { std::ignore = io::read_device(folder / "wout.nc"); });
  };
  check_mentions(refusal({{"ier_flag", 2}}), {"did not converge", "ier_flag is 2"});
  check_mentions(refusal({{"fsqr", 1e-5}}), {"did not converge", "fsqr is 1e-05"});
  check_mentions(refusal({{"ns", 12}}), {"'rmnc' has the shape"});
  CHECK(refusal({}) == "no error");
  check_mentions(refusal_of([&] { device_in(read_text(folder / "wout.nc").substr(0, 2000)); }), {"cut short"});
}

TEST_CASE("a VMEC file without stellarator symmetry has both parities") {
  const ScratchFolder folder;
  const auto surfaces = [&](double phase) {
    ellipse::write_wout(folder / "wout.nc", {}, phase);
    return fci::VmecSurfaces(std::get<fci::Vmec>(io::read_device(folder / "wout.nc")));
  };
  CHECK(std::abs(surfaces(0.3).contour(0.7, 0.8)(1) - surfaces(0).contour(0.7, 0.5)(1)) < 1e-12);
}

/// Circles of radius 0.5 about R = 2, as polygons with 1 MA.
std::string makegrid_circles(int count, int sides) {
  std::string text = "periods 2\nbegin filament\nmirror NIL\n";
  for (int row = 0; row < count * (sides + 1); ++row) {
    const auto [coil, corner] = std::div(row, sides + 1);
    const double phi = 2 * pi * coil / count;
    const double angle = 2 * pi * (corner % sides) / sides;
    const double r = 2 + 0.5 * std::cos(angle);
    text += fmt::format("{:.15E} {:.15E} {:.15E} {}\n", r * std::cos(phi), r * std::sin(phi), -0.5 * std::sin(angle),
                        corner < sides ? "1.0D+06" : "0.0 1 TF coil");
  }
  return text + "end\n";
}

/// The same circle, at this angle.
std::string essos_circle(int periods, bool is_symmetric, double phi) {
  return fmt::format(
      R"({{"nfp": {}, "stellsym": {}, "dofs_currents": [1e6], "dofs_curves": [[[{}, 0, {}], [{}, 0, {}], [0, -0.5, 0]]]}})",
      periods, is_symmetric, 2 * std::cos(phi), 0.5 * std::cos(phi), 2 * std::sin(phi), 0.5 * std::sin(phi));
}

fci::VacuumField field_in(const std::string& text) { return vacuum_field(std::get<fci::Coils>(device_in(text))); }

TEST_CASE("circular coils have the fields of Biot and Savart, and of Ampere") {
  const double at_centre = 4e-7 * pi * 1e6 / (2 * 0.5);
  CHECK(relative_error(field_in(essos_circle(1, false, 0)).field(2, 0).toroidal, at_centre) < 1e-13);
  const fci::VacuumField hexagon = field_in(makegrid_circles(1, 6));
  CHECK(relative_error(hexagon.field(2, 0).toroidal, at_centre * 6 / pi * std::tan(pi / 6)) < 1e-13);
  CHECK(hexagon.periods == 1);

  for (const fci::VacuumField& ring : {field_in(essos_circle(6, true, 0.2)), field_in(makegrid_circles(12, 20))}) {
    double circulation = 0;
    for (int k = 0; k < 360; ++k) circulation += ring.field({2.1, 0.1}, k * pi / 180).toroidal * 2.1 * pi / 180;
    CHECK(relative_error(circulation, 4e-7 * pi * 12e6) < 1e-9);
    CHECK(ring.periods > 1);
    check_mentions(refusal_of([&] { std::ignore = ring.find_axis(); }), {"no magnetic axis"});
  }
}

TEST_CASE("coils that are cut short or damaged are refused") {
  const std::string polygons = makegrid_circles(2, 6);
  const std::string curves = essos_circle(2, true, 0.2);
  for (const std::string& text :
       {polygons.substr(0, polygons.size() - 4), polygons.substr(0, 300), curves.substr(0, 90)}) {
    check_mentions(refusal_of([&] { device_in(text); }), {"cut short"});
  }
  check_mentions(refusal_of([&] { device_in(with_all_replaced(polygons, " 1 TF coil", "")); }),
                 {":10:", "current changes"});
  check_mentions(refusal_of([&] { device_in(with_all_replaced(curves, "[1e6]", "[1, 2]")); }),
                 {"1 curves and 2 currents"});
  check_mentions(refusal_of([&] { device_in(with_all_replaced(curves, "stellsym", "sym")); }), {"'stellsym'"});
}

TEST_CASE("the last of many curves is checked too") {
  const std::string series = fmt::format("[{}]", fmt::join(std::vector(513, 1), ","));
  const std::string curves = fmt::to_string(fmt::join(std::vector(99, fmt::format("[{0},{0},{0}]", series)), ","));
  const std::string text =
      fmt::format(R"({{"nfp": 1, "stellsym": true, "dofs_currents": [{}], "dofs_curves": [{}, [[1], [1], [1, 2]]]}})",
                  fmt::join(std::vector(100, 1), ","), curves);
  check_mentions(refusal_of([&] { device_in(text); }), {"dofs_curves[99]", "odd number of terms up to 513"});
}

TEST_CASE("the mode of an mgrid file is read however long it is said to be") {
  const ScratchFolder folder;
  write_text(folder / "source", R"(netcdf mgrid {
    dimensions: one = 1; side = 4; far = 2000000;
    variables: int ir, jz, kp, nfp, nextcur, rmin, rmax, zmin, zmax; char mgrid_mode(far, far);
      mgrid_mode:_ChunkSizes = 1, 1; int br_001(one, side, side), bp_001(one, side, side), bz_001(one, side, side);
    data: ir = 4; jz = 4; kp = 1; nfp = 3; nextcur = 1; rmin = 1; rmax = 2; zmin = -1; zmax = 1; })");
  REQUIRE(std::system(fmt::format("cd '{}' && ncgen -k nc4 -o file source", folder.path().string()).c_str()) == 0);
  CHECK(std::get<fci::FieldGrid>(io::read_device(folder / "file")).periods == 3);
}

}  // namespace
}  // namespace wholestep::testing
