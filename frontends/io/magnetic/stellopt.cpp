// The netCDF files of VMEC and MAKEGRID.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "frontends/io/failure.h"
#include "frontends/io/magnetic/formats.h"

namespace wholestep::io::magnetic {
namespace {

using netcdf::Dataset;

constexpr int largest_mode = 10'000;
constexpr double most_numbers = 0x1p27;

std::vector<double> numbers_in(const Dataset& file, const std::string& name, const Shape& shape) {
  const netcdf::Variable& variable = file.variable(name);
  if (variable.shape != shape) {
    fail_to_read(file.path(),
                 fmt::format("'{}' has the shape {}, not {}", name, to_string(variable.shape), to_string(shape)));
  }
  double count = 1;
  for (const std::int64_t extent : shape) count *= extent;
  if (count > most_numbers)
    fail_to_read(file.path(), fmt::format("'{}' has more than {:.0f} numbers", name, most_numbers));
  const Array array = file.open(variable).whole().astype(DType::float64);
  const auto values = array.values<double>();
  // The library gives about 1e37 for what was never written.
  if (std::ranges::all_of(values, [](double value) { return std::abs(value) < 1e36; }))
    return {values.begin(), values.end()};
  fail_to_read(file.path(), fmt::format("'{}' has values that are missing or not finite", name));
}

double number_in(const Dataset& file, const std::string& name) { return numbers_in(file, name, {}).front(); }

int whole_between(const Dataset& file, const std::string& name, double value, int least, int most) {
  if (value >= least && value <= most && value == std::round(value)) return static_cast<int>(value);
  fail_to_read(file.path(), fmt::format("'{}' must be whole, and from {} to {}, not {}", name, least, most, value));
}

int count_in(const Dataset& file, const std::string& name, int least, int most) {
  return whole_between(file, name, number_in(file, name), least, most);
}

void expect_convergence(const Dataset& file) {
  // A run that reaches its limit of iterations may still have the flag of success.
  constexpr double always_enough = 1e-10;
  const std::map<double, std::string> causes{{1, ": its initial Jacobian changed sign"},
                                             {2, ": it needed more iterations"},
                                             {4, ": its Jacobian kept changing sign"}};
  if (const double flag = number_in(file, "ier_flag"); flag != 0 && flag != 11) {
    fail_to_read(file.path(), fmt::format("VMEC did not converge, since ier_flag is {}{}", flag,
                                          causes.contains(flag) ? causes.at(flag) : ""));
  }
  if (!has_variable(file, "ftolv")) return;
  const double tolerance = number_in(file, "ftolv");
  for (const char* name : {"fsqr", "fsqz", "fsql"}) {
    const double residual = has_variable(file, name) ? number_in(file, name) : 0;
    if (residual <= std::max(tolerance, always_enough)) continue;
    fail_to_read(
        file.path(),
        fmt::format("VMEC did not converge: the force residual {} is {:.3g}, and its tolerance ftolv is {:.3g}", name,
                    residual, tolerance));
  }
}

std::vector<int> mode_numbers(const Dataset& file, const std::string& name, int count, int least) {
  std::vector<int> numbers;
  for (const double value : numbers_in(file, name, {count}))
    numbers.push_back(whole_between(file, name, value, least, largest_mode));
  return numbers;
}

/// Stellarator symmetry leaves only one of the two parities, whose names end in c and s.
Vmec::Harmonics harmonics_in(const Dataset& file, const std::string& stem, char symmetric, const Shape& shape) {
  const bool has_both = has_variable(file, "lasym__logical__") && number_in(file, "lasym__logical__") != 0;
  Vmec::Harmonics harmonics(shape[0]);
  for (const auto& [parity, factor] : {std::pair{'c', Place(1)}, {'s', Place(0, -1)}}) {
    if (parity != symmetric && !has_both) continue;
    const std::vector<double> values = numbers_in(file, stem + parity, shape);
    for (auto& row : harmonics) row.resize(shape[1]);
    for (std::size_t i = 0; i < values.size(); ++i) harmonics[i / shape[1]][i % shape[1]] += factor * values[i];
  }
  return harmonics;
}

/// The mean on the first surface of the half mesh.
double axis_field_in(const Dataset& file, int surfaces) {
  const int modes = count_in(file, "mnmax_nyq", 1, largest_mode);
  return numbers_in(file, "bmnc", {surfaces, modes})[modes];
}

/// A scaled file has the field of unit currents.
std::vector<double> default_currents(const Dataset& file, int groups) {
  const bool is_scaled = !has_variable(file, "mgrid_mode") || file.first_letter(file.variable("mgrid_mode")) == 'S';
  if (!is_scaled) return std::vector<double>(groups, 1);
  if (!has_variable(file, "raw_coil_cur"))
    fail_to_read(file.path(), "it has the field of unit currents, so it needs currents");
  return numbers_in(file, "raw_coil_cur", {groups});
}

}  // namespace

bool has_variable(const Dataset& file, const std::string& name) {
  return std::ranges::count(file.variables(), name, &netcdf::Variable::name) > 0;
}

Vmec read_wout(const Dataset& file) {
  expect_convergence(file);
  const int surfaces = count_in(file, "ns", 5, largest_mode);
  const int modes = count_in(file, "mnmax", 2, largest_mode);
  Vmec vmec{.periods = count_in(file, "nfp", 1, most_periods),
            .m = mode_numbers(file, "xm", modes, 0),
            .n = mode_numbers(file, "xn", modes, -largest_mode),
            .radius = harmonics_in(file, "rmn", 'c', {surfaces, modes}),
            .height = harmonics_in(file, "zmn", 's', {surfaces, modes}),
            .lambda = harmonics_in(file, "lmn", 's', {surfaces, modes}),
            .iota = numbers_in(file, "iotaf", {surfaces}),
            .flux_slope = numbers_in(file, "phipf", {surfaces}),
            .axis_field = axis_field_in(file, surfaces)};
  vmec.lambda.erase(vmec.lambda.begin());
  if (std::ranges::any_of(vmec.n, [&](int n) { return n % vmec.periods != 0; })) {
    fail_to_read(file.path(), fmt::format("'xn' must hold multiples of nfp, which is {}", vmec.periods));
  }
  return vmec;
}

FieldGrid read_mgrid(const Dataset& file, std::vector<double> currents) {
  FieldGrid samples{.periods = count_in(file, "nfp", 1, most_periods),
                    .planes = count_in(file, "kp", 1, largest_mode),
                    .grid = {{number_in(file, "rmin"), number_in(file, "zmin")},
                             {number_in(file, "rmax"), number_in(file, "zmax")},
                             count_in(file, "ir", 4, largest_mode),
                             count_in(file, "jz", 4, largest_mode)}};
  if (const Place spacing = samples.grid.spacing(); spacing.real() <= 0 || spacing.imag() <= 0) {
    fail_to_read(file.path(), "rmax and zmax must be above rmin and zmin");
  }
  const int groups = count_in(file, "nextcur", 1, 999);
  if (currents.empty()) currents = default_currents(file, groups);
  if (std::ssize(currents) != groups) {
    fail_to_read(file.path(), fmt::format("it needs a current for each group of coils, which is {} and not {}", groups,
                                          currents.size()));
  }
  for (int part = 0; part < 3 * groups; ++part) {
    const std::vector<double> values = numbers_in(file, fmt::format("b{}_{:03}", "rpz"[part % 3], part / 3 + 1),
                                                  {samples.planes, samples.grid.rows, samples.grid.columns});
    std::vector<double>& total = samples.components[part % 3];
    total.resize(values.size());
    for (std::size_t i = 0; i < values.size(); ++i) total[i] += currents[part / 3] * values[i];
  }
  return samples;
}

}  // namespace wholestep::io::magnetic
