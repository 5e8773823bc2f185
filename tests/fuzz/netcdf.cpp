// What we make of netCDF files. They are of the classic kinds, since HDF5 is another library's to parse.

#include <fmt/core.h>

#include <sstream>

#include "frontends/io/history.h"
#include "frontends/io/magnetic/device_file.h"
#include "frontends/io/netcdf/classic.h"
#include "frontends/io/read_array.h"
#include "frontends/plasma/fci/devices/vmec_surfaces.h"
#include "tests/fuzz/target.h"

namespace wholestep::fuzz {
namespace {

/// A file of each classic kind, from ncgen.
Seeds generated(const std::vector<std::string_view>& descriptions) {
  Seeds seeds;
  for (const std::string_view description : descriptions) {
    for (const char* kind : {"nc3", "nc6", "nc5"}) {
      const std::string source = file_with(fmt::format("netcdf seed {{ {} }}", description));
      const std::string command = fmt::format("ncgen -k {} -o '{}' '{}'", kind, scratch_file("seed").string(), source);
      require(std::system(command.c_str()) == 0);  // NOLINT(bugprone-command-processor)
      seeds.push_back(contents_of({scratch_file("seed")}).front());
    }
  }
  return seeds;
}

void parse_header(std::string_view bytes) {
  std::istringstream stream{std::string(bytes)};
  const io::netcdf::ClassicLayout layout = io::netcdf::read_classic_layout(stream, "input");
  require(layout.records >= 0 && layout.record_bytes >= 0 && layout.needed_bytes >= 0);
}

Seeds history_seeds() { return contents_of(samples_in("tests/frontends/cli/released", ".nc")); }

void parse_history(std::string_view bytes) {
  const io::HistoryReader history(file_with(bytes));
  std::ignore = history.attributes();
  require(history.lost_records() >= 0 && std::ssize(history.times()) == history.records());
  std::ignore = history.frame("n", -1);
}

Seeds small_history_seeds() {
  return generated({R"(
    dimensions: time = UNLIMITED; x = 3;
    variables: double x(x), time(time), step(time), energy(time); float n(time, x); :deck = "a = 1";
    data: x = 0, 1, 2; time = 0, 0.5; step = 0, 5; energy = 1, 2; n = 1, 2, 3, 4, 5, 6;)"});
}

void parse_field(std::string_view bytes) {
  if (!bytes.starts_with(io::netcdf::classic_magic)) return;
  require(io::read_array(file_with(bytes), "n", {{"x", 3}, {"y", 2}}).shape() == Shape{3, 2});
}

Seeds field_seeds() {
  return generated({R"(
    dimensions: time = UNLIMITED; lat = 2; column = 3; one = 1;
    variables: float lat(lat); double c(column); c:axis = "X"; int time(time);
      short n(time, one, lat, column); n:scale_factor = 0.5; n:add_offset = 1.f; n:_Unsigned = "true";
      n:valid_range = 0., 9.; n:_FillValue = 99s;
    data: lat = 1, 0; c = 0, 1, 2; time = 1, 2; n = 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12;)",
                    R"(
    dimensions: a = 3; b = 2;
    variables: float n(a, b); n:missing_value = 1e20; n:valid_min = 0; n:valid_max = 7.f;
    data: n = 1, 2, 3, 4, 5, 6;)"});
}

void parse_stellopt(std::string_view bytes) {
  if (!bytes.starts_with(io::netcdf::classic_magic)) return;
  const plasma::fci::MagneticDevice device = io::read_device(file_with(bytes));
  if (const auto* wout = std::get_if<plasma::fci::Vmec>(&device)) std::ignore = plasma::fci::VmecSurfaces(*wout);
}

Seeds stellopt_seeds() {
  return generated({R"(
    dimensions: s = 5; m = 2;
    variables: int ier_flag, ns, mnmax, mnmax_nyq, nfp, lasym__logical__; float ftolv, fsqr;
      float xm(m), xn(m), rmnc(s, m), zmns(s, m), lmns(s, m), bmnc(s, m), iotaf(s), phipf(s);
    data: ier_flag = 0; ns = 5; mnmax = 2; mnmax_nyq = 2; nfp = 2; lasym__logical__ = 0; ftolv = 1e-9; fsqr = 0;
      xm = 0, 1; xn = 0, 2; rmnc = 3, 0, 3, .5, 3, .7, 3, .9, 3, 1; zmns = 0, 0, 0, .5, 0, .7, 0, .9, 0, 1;
      lmns = 0, 0, 0, 0, 0, 0, 0, 0, 0, 0; bmnc = 1, 0, 1, 0, 1, 0, 1, 0, 1, 0;
      iotaf = 1, 1, 1, 1, 1; phipf = 1, 1, 1, 1, 1;)",
                    R"(
    dimensions: one = 1; side = 4;
    variables: int ir, jz, kp, nfp, nextcur; float rmin, rmax, zmin, zmax, raw_coil_cur(one); char mgrid_mode(one);
      byte br_001(one, side, side), bp_001(one, side, side), bz_001(one, side, side);
    data: ir = 4; jz = 4; kp = 1; nfp = 2; nextcur = 1; rmin = 1; rmax = 2; zmin = -1; zmax = 1; raw_coil_cur = 2;
      mgrid_mode = "S"; br_001 = 0; bp_001 = 1; bz_001 = 0;)"});
}

}  // namespace

std::vector<Target> netcdf_targets() {
  return {{"netcdf", parse_header, history_seeds},
          {"history", parse_history, small_history_seeds},
          {"field", parse_field, field_seeds},
          {"stellopt", parse_stellopt, stellopt_seeds}};
}

}  // namespace wholestep::fuzz
