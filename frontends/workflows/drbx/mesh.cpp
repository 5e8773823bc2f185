#include "frontends/workflows/drbx/mesh.h"

#include <fmt/core.h>

#include <numbers>

namespace wholestep::workflows::drbx {
namespace {

constexpr double two_pi = 2 * std::numbers::pi;
constexpr double elementary_charge = 1.602176634e-19;
/// The value of CODATA 2014, which is DRBX's.
constexpr double proton_mass = 1.672621898e-27;
/// Far more than any stencil reads.
constexpr std::int64_t most_guards = 64;

}  // namespace

Mesh::Mesh(Reader& reader, const std::set<std::string>& uniform_keys) {
  read_grid(reader);
  const Key model = reader.deck["model"];
  const Key mesh = reader.deck["mesh"];
  normalises_ = model["normalise_metric"].defaults_to(true).boolean();
  follows_drbx_ = model["scheme"].defaults_to("corrected").one_of({"corrected", "drbx"}) == "drbx";
  settings_["model.normalise_metric"] = to_toml(normalises_);

  const std::vector<std::pair<std::string, Value>> norms{{"Nnorm", 1e19}, {"Tnorm", 100.0}, {"Bnorm", 1.0}};
  const std::vector<std::pair<std::string, Value>> metric{
      {"dx", 1.0},  {"dy", 1.0},  {"dz", two_pi / cells(2)},         {"J", 1.0},  {"g11", 1.0},
      {"g22", 1.0}, {"g33", 1.0}, {"g_22", ExpressionText{"1/g22"}}, {"Bxy", 1.0}};
  // The defaults go in first, so that one key's expression may use another that the deck leaves out.
  for (const auto& [name, value] : norms) model[name].defaults_to(value);
  for (const auto& [name, value] : metric) mesh[name].defaults_to(value);
  for (const auto& [name, value] : norms) numbers_[name] = {model[name], uniform, Sign::positive};
  for (const auto& [name, value] : metric) {
    numbers_[name] = {mesh[name], uniform_keys.contains(name) ? uniform : in_space, Sign::positive};
  }
  reader.allow_only(mesh["g23"], 0.0);
  Reader::allow_only(model["recalculate_metric"], false);
  if (mesh["file"].given()) mesh["file"].refuse("cannot be read: give the metric as expressions in [mesh]");
}

void Mesh::read_grid(Reader& reader) {
  Config& deck = reader.deck;
  const Key mesh = deck["mesh"];
  x_guards_ = deck.root_key("MXG", {}).defaults_to(2).integer(0, most_guards);
  y_guards_ = deck.root_key("MYG", {}).defaults_to(2).integer(0, most_guards);
  const std::int64_t nx = mesh["nx"].integer(1);
  if (mesh["nx"].given() && nx <= 2 * x_guards_) {
    mesh["nx"].refuse(
        fmt::format("is {}, but counts MXG = {} guard cells on each side, which leave none inside", nx, x_guards_));
  }
  const bool centred_in_x = mesh["symmetricGlobalX"].defaults_to(true).boolean();
  const bool centred_in_y = mesh["symmetricGlobalY"].defaults_to(true).boolean();
  axes_ = {{.name = "x",
            .size = std::max<std::int64_t>(nx - 2 * x_guards_, 1),
            .shift = centred_in_x ? 0.5 : static_cast<double>(x_guards_)},
           {.name = "y", .size = mesh["ny"].integer(1), .length = two_pi, .shift = centred_in_y ? 0.5 : 0},
           {.name = "z", .size = mesh["nz"].integer(1), .length = two_pi}};
  reader.allow_only(deck.root_key("MZ", {}), static_cast<double>(cells(2)));
  reader.allow_only(deck.root_key("zperiod", {}), 1.0);
  settings_ = {{"MXG", to_toml(x_guards_)},
               {"MYG", to_toml(y_guards_)},
               {"mesh.nx", to_toml(nx)},
               {"mesh.ny", to_toml(cells(1))},
               {"mesh.nz", to_toml(cells(2))},
               {"mesh.symmetricGlobalX", to_toml(centred_in_x)},
               {"mesh.symmetricGlobalY", to_toml(centred_in_y)}};
}

Translation Mesh::outline(const std::string& title) const {
  Translation translation{.model = {{.title = title, .domain = {axes_}}}, .layout = {x_guards_, y_guards_}};
  for (const char* name : {"Nnorm", "Tnorm", "Bnorm"}) {
    translation.layout.normalisation.emplace_back(name, numbers_.at(name)({}, {}).item());
  }
  const auto [speed, frequency, radius] = units({});
  translation.layout.normalisation.insert(
      translation.layout.normalisation.end(),
      {{"Cs0", speed.item()}, {"Omega_ci", frequency.item()}, {"rho_s0", radius.item()}});
  return translation;
}

Variables Mesh::points(std::int64_t beyond) const {
  Variables coordinates = coordinates_of({axes_});
  if (beyond == 0) return coordinates;
  const Tensor cell = arange(cells(0) + 2 * beyond) + (axes_[0].shift - beyond);
  coordinates.at("x") = reshape(cell / cells(0), {-1, 1, 1});
  return coordinates;
}

Units Mesh::units(const Numbers& numbers) const {
  const Tensor speed = sqrt(elementary_charge * numbers_.at("Tnorm")({}, numbers) / proton_mass);
  const Tensor frequency = elementary_charge * numbers_.at("Bnorm")({}, numbers) / proton_mass;
  return {speed, frequency, speed / frequency};
}

Metric Mesh::metric(const Variables& points, const Numbers& numbers) const {
  const auto at = [&](const char* name) { return numbers_.at(name)(points, numbers); };
  if (!normalises_) return {at("dx"), at("dy"), at("dz"), at("J"), at("g11"), at("g33"), at("g_22"), at("Bxy")};
  const Tensor rho = units(numbers).gyroradius;
  const Tensor field = at("Bnorm");
  // x is a magnetic flux. DRBX leaves its unit out of J and g11, so that its results depend on the choice of Bnorm.
  const Tensor gradient_of_x = follows_drbx_ ? rho : rho * field;
  return {.dx = at("dx") / (square(rho) * field),
          .dy = at("dy"),
          .dz = at("dz"),
          .jacobian = at("J") * gradient_of_x / square(rho),
          .g11 = at("g11") / square(gradient_of_x),
          .g33 = at("g33") * square(rho),
          .g_22 = at("g_22") / square(rho),
          .field_strength = at("Bxy") / field};
}

Settings Mesh::check(const Variables& points) const {
  Settings settings = settings_;
  for (const auto& [name, number] : numbers_) number.check(points, settings);
  return settings;
}

}  // namespace wholestep::workflows::drbx
