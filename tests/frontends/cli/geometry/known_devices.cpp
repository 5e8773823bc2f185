#include "tests/frontends/cli/geometry/known_devices.h"

#include <fmt/core.h>

#include <cmath>
#include <complex>
#include <numbers>

#include "frontends/io/netcdf/encode.h"
#include "tests/support/scratch.h"

namespace wholestep::testing {
namespace {

using std::numbers::pi;

struct Stored {
  Shape shape;
  std::vector<double> values;
};

void write_netcdf(const std::filesystem::path& file, const std::map<std::string, Stored>& variables) {
  std::vector<io::netcdf::Definition> definitions;
  for (const auto& [name, stored] : variables) {
    io::netcdf::Variable variable{.name = name, .dtype = DType::float64, .shape = stored.shape};
    for (const std::int64_t extent : stored.shape) variable.axes.push_back(fmt::format("dim_{}", extent));
    definitions.push_back({variable, "", stored.values});
  }
  write_text(file, io::netcdf::encode(definitions, {}, file));
}

std::string in_five_columns(const std::vector<double>& values) {
  std::string text;
  for (std::size_t i = 0; i < values.size(); ++i) {
    text += fmt::format("{:16.9E}{}", values[i], i % 5 == 4 || i + 1 == values.size() ? "\n" : "");
  }
  return text;
}

}  // namespace

double scalar_product(const Triple& u, const Triple& v) { return u[0] * v[0] + u[1] * v[1] + u[2] * v[2]; }

Triple vector_product(const Triple& u, const Triple& v) {
  return {u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]};
}

Triple gradient_of(const Scalar& f, const Triple& at) {
  constexpr double step = 1e-4;
  Triple slopes{};
  for (int axis = 0; axis < 3; ++axis) {
    Triple ahead = at;
    Triple behind = at;
    ahead[axis] += step;
    behind[axis] -= step;
    slopes[axis] = (f(ahead) - f(behind)) / (2 * step);
  }
  return slopes;
}

namespace solovev {
namespace {

constexpr double amplitude = 0.3;
constexpr double psi_boundary = amplitude * 1.75 * 1.75 / 4;
constexpr int columns = 65;
constexpr int rows = 97;

double f_of(double level) { return 3 + 0.2 * std::pow(1 - level, 3); }

/// By Ampere's law, over the height of the separatrix at each R.
double plasma_current() {
  constexpr int strips = 2000;
  const double width = (std::sqrt(5.75) - 1.5) / strips;
  double total = 0;
  for (int strip = 0; strip < strips; ++strip) {
    const double r = 1.5 + (strip + 0.5) * width;
    total -= amplitude * (2 * r * r + 1.75 * (r * r - 2.25)) / r * 2 * std::sqrt((5.75 - r * r) / 3.5) * width;
  }
  return total / (4e-7 * pi);
}

std::vector<double> on_grid(const std::function<double(double r, double z)>& function, int planes = 1) {
  std::vector<double> values;
  for (int node = 0; node < planes * rows * columns; ++node) {
    const int row = node / columns % rows;
    values.push_back(function(1.2 + 1.5 * (node % columns) / (columns - 1), -1.4 + 2.8 * row / (rows - 1)));
  }
  return values;
}

}  // namespace

double flux(double r, double z) {
  return amplitude * (std::pow(r * r - 4, 2) / 4 + 0.875 * z * z * (r * r - 2.25)) / psi_boundary;
}

Triple cylindrical_field(double r, double z) {
  const bool is_in_core = flux(r, z) < 1 && r > 1.5;
  return {-amplitude * 1.75 * z * (r * r - 2.25) / r, f_of(is_in_core ? flux(r, z) : 1) / r,
          amplitude * (r * r - 4 + 1.75 * z * z)};
}

Triple field(const Triple& at) {
  const double r = std::hypot(at[0], at[1]);
  const auto [radial, toroidal, vertical] = cylindrical_field(r, at[2]);
  return {(radial * at[0] - toroidal * at[1]) / r, (radial * at[1] + toroidal * at[0]) / r, vertical};
}

// A surface is a circle in R² - 4 and 2 Z sqrt(0.875 (R² - 2.25)).
double q(double flux) {
  constexpr int points = 400;
  double total = 0;
  for (int j = 0; j < points; ++j) {
    const double r_squared = 4 + 1.75 * std::sqrt(flux) * std::cos(2 * pi * (j + 0.5) / points);
    total += 1 / (r_squared * std::sqrt(0.875 * (r_squared - 2.25)));
  }
  return f_of(flux) / (2 * amplitude) * total / points;
}

std::string geqdsk(const Convention& convention) {
  const double edge = convention.psi * psi_boundary;
  std::vector<double> fs;
  std::vector<double> qs;
  for (int i = 0; i < columns; ++i) {
    fs.push_back(convention.f * f_of(i / (columns - 1.0)));
    qs.push_back(convention.q * q(i / (columns - 1.0)));
  }
  std::vector<double> wall;
  for (const auto& [r, z] : {std::pair{1.3, -1.25}, {2.55, -1.25}, {2.55, 1.25}, {1.3, 1.25}}) {
    wall.insert(wall.end(), {2 + convention.wall * (r - 2), convention.wall * z});
  }
  const std::string unused = in_five_columns(std::vector<double>(columns));
  return fmt::format("{:48}{:4}{:4}{:4}\n", "  SOLOVEV 01/01/2000 #1 0ms", 3, columns, rows) +
         in_five_columns({1.5,
                          2.8,
                          2,
                          1.2,
                          0,
                          2,
                          0,
                          0,
                          edge,
                          1.5 * convention.vacuum_field,
                          convention.current * plasma_current(),
                          0,
                          0,
                          2,
                          0,
                          0,
                          0,
                          edge,
                          0,
                          0}) +
         in_five_columns(fs) + unused + unused + unused +
         in_five_columns(on_grid([&](double r, double z) { return edge * flux(r, z); })) + in_five_columns(qs) +
         "    0    4\n" + in_five_columns(wall);
}

void write_mgrid(const std::filesystem::path& file) {
  std::map<std::string, Stored> variables{{"raw_coil_cur", {{2}, {2, 4}}}};
  const std::map<std::string, double> scalars{{"ir", columns}, {"jz", rows},   {"kp", 4},
                                              {"nfp", 2},      {"nextcur", 2}, {"rmin", 1.2},
                                              {"rmax", 2.7},   {"zmin", -1.4}, {"zmax", 1.4}};
  for (const auto& [name, value] : scalars) variables[name] = {{}, {value}};
  for (int part = 0; part < 6; ++part) {
    const int component = part % 3;
    const int group = part / 3 + 1;
    const double factor = (component == 1) == (group == 1) ? 0.5 / group : 0;
    variables[fmt::format("b{}_00{}", "rpz"[component], group)] = {
        {4, rows, columns},
        on_grid([&](double r, double z) { return factor * cylindrical_field(r, z)[component]; }, 4)};
  }
  write_netcdf(file, variables);
}

}  // namespace solovev

namespace ellipse {
namespace {

constexpr double major = 3;
constexpr double mean_radius = 0.6;
constexpr double deviation = 0.15;
constexpr double lambda = 0.2;
constexpr double toroidal_flux = 2;

/// sqrt(s) exp(i theta).
std::complex<double> label(const Triple& at) {
  const std::complex<double> w(std::hypot(at[0], at[1]) - major, at[2]);
  return (mean_radius * w - deviation * std::polar(1.0, 2 * std::atan2(at[1], at[0])) * std::conj(w)) /
         (mean_radius * mean_radius - deviation * deviation);
}

}  // namespace

// Clebsch's form, with each angle measured from its value here.
Triple field(const Triple& at) {
  const std::complex<double> here = label(at);
  const Scalar line = [&](const Triple& p) {
    const double phi = std::atan2(at[0] * p[1] - at[1] * p[0], at[0] * p[0] + at[1] * p[1]);
    const std::complex<double> there = label(p);
    return std::arg(there / here) + lambda * there.imag() - (0.4 + 0.2 * std::norm(here)) * phi;
  };
  const Scalar enclosed = [](const Triple& p) { return toroidal_flux / (2 * pi) * std::norm(label(p)); };
  return vector_product(gradient_of(line, at), gradient_of(enclosed, at));
}

double volume() { return 2 * pi * major * pi * (mean_radius * mean_radius - deviation * deviation); }

void write_wout(const std::filesystem::path& file, const std::map<std::string, double>& changes, double phase) {
  constexpr int surfaces = 11;
  std::map<std::string, double> scalars{
      {"ier_flag", 0}, {"ftolv", 1e-12}, {"fsqr", 9e-13}, {"ns", surfaces},
      {"mnmax", 3},    {"mnmax_nyq", 1}, {"nfp", 2},      {"lasym__logical__", phase != 0 ? 1 : 0}};
  for (const auto& [name, value] : changes) scalars[name] = value;
  std::map<std::string, Stored> variables{{"xm", {{3}, {0, 1, 1}}}, {"xn", {{3}, {0, 0, 2}}}};
  for (const auto& [name, value] : scalars) variables[name] = {{}, {value}};
  const auto add_row = [&](const std::string& name, const Shape& shape, const std::vector<double>& row) {
    variables[name].shape = shape;
    variables[name].values.insert(variables[name].values.end(), row.begin(), row.end());
  };
  const std::complex<double> turned = std::polar(deviation, 2 * phase);
  for (int row = 0; row < surfaces; ++row) {
    const double s = row / (surfaces - 1.0);
    const double root = std::sqrt(s);
    add_row("rmnc", {surfaces, 3}, {major, mean_radius * root, turned.real() * root});
    add_row("rmns", {surfaces, 3}, {0, 0, -turned.imag() * root});
    add_row("zmns", {surfaces, 3}, {0, mean_radius * root, -turned.real() * root});
    add_row("zmnc", {surfaces, 3}, {0, 0, -turned.imag() * root});
    add_row("lmns", {surfaces, 3}, {0, row == 0 ? 0 : lambda * std::sqrt(s - 0.5 / (surfaces - 1)), 0});
    add_row("lmnc", {surfaces, 3}, {0, 0, 0});
    add_row("bmnc", {surfaces, 1}, {2});
    add_row("iotaf", {surfaces}, {0.4 + 0.2 * s});
    add_row("phipf", {surfaces}, {toroidal_flux});
  }
  write_netcdf(file, variables);
}

}  // namespace ellipse
}  // namespace wholestep::testing
